"""Real scans of any size for the benchmarks. They need `PHYTOSEG_DATA`, or a network to fetch `fieldmaize`."""

import numpy as np

from loaders import Scan, load_dataset


def real_scan(points: int) -> Scan:
    """`points` labelled LiDAR points of mature maize: the plants of `fieldmaize` a metre apart, repeated as needed.

    The last plant is thinned to fit.
    """
    plants = sorted(load_dataset("fieldmaize").split("test"), key=len, reverse=True)
    xyz, labels, filled, count = np.empty((points, 3)), np.empty(points, np.int8), 0, 0
    while filled < points:
        plant = plants[count % len(plants)]
        rows = np.sort(np.random.default_rng(0).permutation(len(plant))[: points - filled])
        place = slice(filled, filled + len(rows))
        xyz[place] = plant.xyz[rows] - plant.xyz.mean(axis=0) + [count % 20, count // 20, 0]
        labels[place], filled, count = plant.labels[rows], place.stop, count + 1
    return Scan(xyz, labels=labels)
