"""phytonet on a species that it never saw: what generated plants add, and what five labelled scans add.

Short runs without `soybean` stand in for the shipped weights, which have seen every species that may be trained on.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import hub
import models
from loaders import Scan, load_dataset, write_scan
from loaders.datasets import import_dataset

REAL = "--dataset conn maize pottedmaize --share conn=3.5 --share maize=1.6 --share pottedmaize=1"
MIXES = {
    "none": "",
    "28%": "--dataset generated --share generated=2.4",
    "60%": "--dataset generated --share generated=9",
}
STEPS, ADAPTING_STEPS = 800, 400


def trained(folder: str | Path, options: str, *more: str) -> models.Model:
    subprocess.run([sys.executable, "-m", "hub.train", *options.split(), *more, "--out", str(folder)], check=True)
    return models.load(weights=folder)


def scores(model: models.Model, dataset: str, split: str) -> str:
    result = hub.evaluate(model, dataset, split=split)
    return f"{dataset} {split} mIoU {result.miou:.1f}, mCov {result.leaves.mcov:.1f}"


def main(folder: Path) -> None:
    for name, mix in MIXES.items():
        model = trained(folder / name, f"--model phytonet {REAL} {mix} --steps {STEPS}")
        found = [scores(model, *where) for where in (("soybean", "val"), ("fieldmaize", "test"), ("conn", "val"))]
        print(f"generated plants {name}: {'; '.join(found)}", flush=True)

    scans = load_dataset("soybean").split("train")
    # As a lab would label them: organs, but no leaf numbers. The importer wants a test plant, which goes unused.
    for number, scan in enumerate(scans[:: len(scans) // 6][:6]):
        write_scan(folder / "scans" / f"plant{number}.ply", Scan(scan.xyz, labels=scan.labels))
    import_dataset(folder / "scans", "five", labels="0=stem,1=leaf", test=["plant0"], val=[])
    start = folder / "28%"
    adapted = trained(folder / "adapted", f"--dataset five --steps {ADAPTING_STEPS}", "--weights", str(start))
    print(f"before: {scores(models.load(weights=start), 'soybean', 'test')}")
    print(f"after {adapted.info.config.runs[-1].minutes:.1f} minutes: {scores(adapted, 'soybean', 'test')}")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        os.environ["PHYTOSEG_HOME"] = scratch
        main(Path(scratch))
