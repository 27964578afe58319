"""Makes the results that come with the package: every shipped model, and the random forest, on the five real datasets.

    PHYTOSEG_DATA=../shared/data python -m benchmarks.shipped_results [NAME...]

Speeds are recorded too, so run it on a quiet machine.
"""

import argparse
import os
import tempfile
from pathlib import Path

import hub
import loaders
import models
from benchmarks import random_forest
from leaderboard import Result, store
from leaderboard.ranking import SUITE
from models.registry import MODELS
from models.remote import ZOO_SETTING


def ship(result: Result) -> None:
    """Put the record in the package, in place of the method's earlier one on that dataset."""
    benchmark = result.benchmark
    if benchmark.fingerprint != SUITE[benchmark.dataset]:
        raise SystemExit(
            f"{result.method.name} on {benchmark.dataset} has the fingerprint {benchmark.fingerprint}, which is not "
            "the suite's. If the benchmark was changed on purpose, update SUITE and remake every result."
        )
    new = store.save_result(result, folder=store.SHIPPED)
    for path in set(store.SHIPPED.glob("*.json")) - {new}:
        old = store.read_result(path)
        if (old.method.name, old.benchmark.dataset) == (result.method.name, benchmark.dataset):
            path.unlink()
    leaves = f", leaf mCov {result.leaves.mcov:.1f}" if result.leaves else ""
    print(f"{result.method.name} on {benchmark.dataset}: mIoU {result.miou:.1f}{leaves}", flush=True)


def forest_result(dataset: str, work: Path) -> Result:
    random_forest.enter(dataset, random_forest.TRAINED_ON[dataset], work)
    [path] = store.results_folder().glob(f"{dataset}-{random_forest.NAME}-*.json")
    return store.read_result(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    everything = [*MODELS, random_forest.NAME]
    parser.add_argument("names", nargs="*", default=everything, help=f"default: {' '.join(everything)}")
    names = parser.parse_args().names
    os.environ.pop(ZOO_SETTING, None)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PHYTOSEG_HOME"] = scratch  # The maintainer's own board stays as it is.
        datasets = [loaders.load_dataset(name) for name in SUITE]
        for name in names:
            model = None if name == random_forest.NAME else models.load(name)
            for dataset in datasets:
                ship(hub.evaluate(model, dataset) if model else forest_result(dataset.name, Path(scratch) / "forest"))


if __name__ == "__main__":
    main()
