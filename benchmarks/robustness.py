"""How much phytonet's mIoU on real test plants changes when the scans are disturbed. The tests use these too."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

import models
from leaderboard.classes import match_classes
from leaderboard.metrics import confusion_matrix, mean_iou
from loaders import Scan, load_dataset
from loaders.datasets import Dataset
from models.augment import join, upsample
from models.features import upright

Change = Callable[[Scan, np.random.Generator], Scan]


def with_strays(scan: Scan, rng: np.random.Generator) -> Scan:
    """0.2% more points, unlabelled, anywhere in a box twenty times the plant's size."""
    count = len(scan) // 500
    strays = scan.xyz.mean(axis=0) + rng.uniform(-10, 10, (count, 3)) * np.ptp(scan.xyz, axis=0).max()
    return join([scan, Scan(strays, labels=np.full(count, -1))])


CHANGES: dict[str, Change] = {
    "as scanned": lambda scan, rng: scan,
    "rotated": lambda scan, rng: replace(scan, xyz=Rotation.random(rng=rng).apply(scan.xyz)),
    "another unit": lambda scan, rng: replace(scan, xyz=scan.xyz * rng.choice([1e-3, 1 / 25.4, 1e3])),
    "UTM offset": lambda scan, rng: replace(scan, xyz=scan.xyz + np.array([665187, 5648349, 241])),
    "shuffled": lambda scan, rng: scan.select(rng.permutation(len(scan))),
    "doubled": lambda scan, rng: scan.select(np.tile(np.arange(len(scan)), 2)),
    "0.2% strays": with_strays,
}


def trays(scans: Sequence[Scan], plants: int = 9) -> list[Scan]:
    """The scans in groups, at their own sizes, on a grid so close that the larger plants reach into one another."""
    scenes = []
    for first in range(0, len(scans), plants):
        standing = [replace(scan, xyz=scan.xyz @ upright(scan.up or "z")) for scan in scans[first : first + plants]]
        gap = 0.8 * max(np.ptp(scan.xyz[:, :2], axis=0).max() for scan in standing)
        for index, scan in enumerate(standing):
            foot = [*scan.xyz[:, :2].mean(axis=0), scan.xyz[:, 2].min()]
            scan.xyz = scan.xyz - foot + [gap * (index % 3), gap * (index // 3), 0]
        scenes.append(join(standing))
    return scenes


def miou(model: models.Model, dataset: Dataset, scans: Sequence[Scan], change: str = "as scanned") -> float:
    """The pooled mIoU on the dataset's `scans` after one of `CHANGES`."""
    classes, rng = match_classes(dataset.class_organs, model.info.config.classes), np.random.default_rng(0)
    changed = (CHANGES[change](scan, rng) for scan in scans)
    labels = ((classes.truth(scan.labels), classes.predicted(model.predict(scan).labels)) for scan in changed)
    return mean_iou(sum(confusion_matrix(*pair, len(classes.classes)) for pair in labels))


def agreement_across_density(model: models.Model, scan: Scan) -> float:
    """The percentage of 2,000 points that get the same organ alone as among 500,000.

    A scan with fewer is filled in along its surfaces, without looking at its labels.
    """
    rng = np.random.default_rng(0)
    xyz = rng.permutation(scan.xyz)[:500_000]
    dense = np.concatenate([xyz, upsample(Scan(xyz), 500_000 - len(xyz), rng).xyz])
    return 100 * float((model.predict(Scan(xyz[:2000])).labels == model.predict(Scan(dense)).labels[:2000]).mean())


if __name__ == "__main__":
    phytonet = models.load("phytonet")
    for name in ("conn", "soybean", "maize", "pottedmaize", "fieldmaize"):
        data = load_dataset(name)
        test = list(data.split("test"))
        figures = {change: miou(phytonet, data, test, change) for change in CHANGES}
        # Each scan of maize has a scale of its own, up to sixty times another's.
        in_one_unit = [replace(s, xyz=s.xyz / s.xyz.std(axis=0).max()) for s in test] if name == "maize" else test
        figures["in trays"] = miou(phytonet, data, trays(in_one_unit))
        sample = test[:: len(test) // 6 or 1]
        figures["same organ at 2,000 and 500,000 points"] = np.mean(
            [agreement_across_density(phytonet, s) for s in sample]
        )
        print(f"{name}: " + "; ".join(f"{change} {figure:.1f}" for change, figure in figures.items()), flush=True)
