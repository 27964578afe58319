"""Real scans of any size for the benchmarks. They need `PHYTOSEG_DATA`, or a network to fetch `fieldmaize`."""

import numpy as np

from loaders import Scan, load_dataset


def real_scan(points: int) -> Scan:
    """`points` LiDAR points of mature maize: the six plants of `fieldmaize` a metre apart, repeated as needed."""
    plants = sorted(load_dataset("fieldmaize").split("test"), key=len, reverse=True)
    xyz, filled, count = np.empty((points, 3)), 0, 0
    while filled < points:
        plant = plants[count % len(plants)].xyz[: points - filled]
        xyz[filled : filled + len(plant)] = plant - plant.mean(axis=0) + [count % 20, count // 20, 0]
        filled, count = filled + len(plant), count + 1
    return Scan(xyz)
