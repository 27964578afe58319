"""Plain shapes of known size, and scans put together from parts."""

import numpy as np

from loaders import ORGANS, Scan
from loaders.organs import LEAF, STEM


def sheet(length, width, points=4000, *, oval=False, grid=False, seed=0):
    """A flat blade that runs from the origin along +x."""
    if grid:
        step = np.sqrt(length * width / points)
        x, y = np.meshgrid(np.linspace(0, 1, round(length / step)), np.linspace(0, 1, round(width / step)))
        x, y = x.ravel(), y.ravel()
    else:
        x, y = np.random.default_rng(seed).random((2, points))
    inside = np.hypot(x - 0.5, y - 0.5) <= (0.5 if oval else 1)
    return np.column_stack([x * length, (y - 0.5) * width, 0 * x])[inside]


def cylinder(height, diameter, points=3000, *, arc=2 * np.pi):
    """An upright tube on the origin, seen over `arc` radians."""
    z, turn = np.random.default_rng(1).random((2, points))
    return np.column_stack([diameter / 2 * np.cos(arc * turn), diameter / 2 * np.sin(arc * turn), z * height])


def scan_of(*leaves, stem=None, up="z"):
    parts = [np.empty((0, 3)) if stem is None else stem, *leaves]
    instances = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    labels = np.where(instances > 0, LEAF, STEM)
    return Scan(np.concatenate(parts), labels=labels, classes=ORGANS, instances=instances, up=up)


def side_by_side(scans, offsets):
    """One scan of several, with the leaves of the k-th numbered from 1000 k + 1."""
    return Scan(
        np.concatenate([scan.xyz + offset for scan, offset in zip(scans, offsets, strict=True)]),
        labels=np.concatenate([scan.labels for scan in scans]),
        classes=ORGANS,
        instances=np.concatenate([(scan.instances + 1000 * k) * (scan.instances > 0) for k, scan in enumerate(scans)]),
    )
