"""An outside method enters the board: a scikit-learn random forest on shape features at five scales.

It uses phytoseg as any other framework would, through two commands: `data export` and `eval --predictions`.

    PHYTOSEG_DATA=../shared/data python -m benchmarks.random_forest [DATASET...] [--keep DIR]
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.spatial import cKDTree
from sklearn.ensemble import RandomForestClassifier

NAME = "random-forest"

# One forest for each dataset. fieldmaize has no training plants, so its forest learns from the other maize.
TRAINED_ON = {
    "conn": ["conn"],
    "soybean": ["soybean"],
    "maize": ["maize"],
    "pottedmaize": ["pottedmaize"],
    "fieldmaize": ["maize", "pottedmaize"],
}
SYNONYMS = {"stem": "stalk"}

THINNED_POINTS = 4096
NEIGHBOURS = (8, 16, 32, 64, 128)
TRAINING_POINTS = 30_000


def shape_features(cloud: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """(Q, 36) features of the points `queries` in `cloud`, which change with neither pose nor scale."""
    centre = cloud.mean(axis=0)
    size = np.linalg.norm(cloud - centre, axis=1).mean()
    distances, nearest = cKDTree(cloud).query(queries, min(NEIGHBOURS[-1], len(cloud)))
    features = [np.linalg.norm(queries - centre, axis=1) / size]
    for count in NEIGHBOURS:
        patch = cloud[nearest[:, :count]] - queries[:, None]
        radius = distances[:, :count].max(axis=1) + 1e-12 * size
        shift = patch.mean(axis=1)
        patch -= shift[:, None]
        values, axes = np.linalg.eigh(patch.transpose(0, 2, 1) @ patch)
        small, middle, large = (values / (values.sum(axis=1, keepdims=True) + 1e-30)).T
        outward = (queries - centre) / size
        features += [small, middle, large, radius / size, np.linalg.norm(shift, axis=1) / radius]
        features += [np.abs((axes[:, :, axis] * outward).sum(axis=1)) for axis in (0, 2)]
    return np.column_stack(features).astype(np.float32)


def some_rows(count: int, wanted: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)[:wanted]


def classes_of(export: Path) -> list[str]:
    return (export / "classes.txt").read_text(encoding="utf-8").splitlines()


def train(exports: list[Path], classes: list[str]) -> RandomForestClassifier:
    """Fit a forest to the training scans of the exports. Points of a class that is not in `classes` are left out."""
    features, labels = [], []
    for export in exports:
        names = [name if name in classes else SYNONYMS.get(name) for name in classes_of(export)]
        renumber = np.array([classes.index(name) if name in classes else -1 for name in [*names, None]])
        files = sorted((export / "train").glob("*.npz"))
        for file in files:
            with np.load(file) as scan:
                xyz, truth = scan["xyz"], renumber[scan["labels"]]
            rows = some_rows(len(xyz), TRAINING_POINTS // (len(files) * len(exports)))
            rows = rows[truth[rows] >= 0]
            features.append(shape_features(xyz[some_rows(len(xyz), THINNED_POINTS)], xyz[rows]))
            labels.append(truth[rows])
    forest = RandomForestClassifier(n_estimators=50, min_samples_leaf=3, random_state=0)
    return forest.fit(np.concatenate(features), np.concatenate(labels))


def predict(forest: RandomForestClassifier, xyz: np.ndarray) -> np.ndarray:
    """Label a thinned copy of the scan, and give each point the label of the nearest thinned one."""
    thinned = xyz[some_rows(len(xyz), THINNED_POINTS)]
    return forest.predict(shape_features(thinned, thinned))[cKDTree(thinned).query(xyz)[1]].astype(np.int8)


def phytoseg(command: str, *arguments: object) -> None:
    subprocess.run([sys.executable, "-P", "-m", f"hub.{command}", *map(str, arguments)], check=True)


def enter(dataset: str, trained_on: list[str], work: Path) -> None:
    """Export, train, predict and submit."""
    for name in {dataset, *trained_on}:
        if not (work / name).exists():
            phytoseg("data", "export", name, "-o", work / name, "--only", "arrays")
    forest = train([work / name for name in trained_on], classes_of(work / dataset))
    predictions = work / f"{dataset}-predictions"
    predictions.mkdir(exist_ok=True)
    for file in (work / dataset / "test").glob("*.npz"):
        with np.load(file) as scan:
            np.save(predictions / f"{file.stem}.npy", predict(forest, scan["xyz"]))
    declared = ",".join(trained_on)
    phytoseg("eval", "--predictions", predictions, "--name", NAME, "--dataset", dataset, "--trained-on", declared)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("datasets", nargs="*", default=list(TRAINED_ON))
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the exports and predictions")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for dataset in options.datasets:
            enter(dataset, TRAINED_ON.get(dataset, [dataset]), options.keep or Path(scratch))


if __name__ == "__main__":
    main()
