"""Cubic blocks, the other way to cut a cloud for a network of fixed input size."""

import numpy as np

from kdss.voxels import voxel_size_for, voxelise


def cubic_blocks(xyz: np.ndarray, size: int = 2048, seed: int = 0) -> list[np.ndarray]:
    """Split (N, 3) finite points into index arrays of at most `size`, each within one cube of a regular grid.

    The cubes are as large as holds `size` points on average. A fuller cube is dealt at random into several blocks.
    """
    if len(xyz) <= size:
        return [np.arange(len(xyz))] if len(xyz) else []
    cubes = voxelise(xyz, voxel_size_for(xyz, len(xyz) / size))
    shuffled = np.random.default_rng(seed).permutation(len(xyz))
    by_cube = np.split(shuffled[np.argsort(cubes.of_point[shuffled], kind="stable")], np.cumsum(cubes.counts)[:-1])
    return [block for rows in by_cube for block in np.array_split(rows, -(-len(rows) // size))]
