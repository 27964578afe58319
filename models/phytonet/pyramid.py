"""Ever coarser neighbour graphs of a cloud. Each has about a quarter of the points, however the density varies."""

from typing import NamedTuple

import numpy as np
from numba import njit

import kdss
from models.phytonet.shape import POINT_CHANNELS, edge_shapes, local_frames

NEIGHBOURS = 16
LEVEL_CHANNELS = POINT_CHANNELS + 2
_COVERED = 7


class Level(NamedTuple):
    """One graph of N nodes, and how it folds into the next one of M.

    Attributes:
        neighbours: (N, NEIGHBOURS) int32, the node itself first.
        edges: (N, NEIGHBOURS, EDGE_CHANNELS) float32.
        shapes: (N, LEVEL_CHANNELS) float32.
        parents: (N,) the next level's node that each belongs to.
        seeds: (M,) the node that each of the next level's grew from.
    """

    neighbours: np.ndarray
    edges: np.ndarray
    shapes: np.ndarray
    parents: np.ndarray
    seeds: np.ndarray


def build_pyramid(xyz: np.ndarray, depth: int) -> tuple[list[Level], np.ndarray]:
    """The levels of (N, 3) float64 points, finest first, and the finest level's (N, 3, 3) local frames."""
    levels, all_frames = [], []
    mass: np.ndarray = np.ones(len(xyz))
    finer_radii = None
    for index in range(depth):
        neighbours = kdss.nearest(xyz, xyz, NEIGHBOURS)
        frames, radii, shapes = local_frames(xyz, neighbours)
        # A line's radius grows faster from level to level than a surface's.
        growth = np.zeros(len(xyz)) if finer_radii is None else np.log(radii / finer_radii / 2).clip(-3, 3)
        shapes = np.concatenate([shapes, growth[:, None], np.log(mass / 4**index)[:, None]], axis=1, dtype=np.float32)
        parents, seeds = _cluster(neighbours)
        levels.append(Level(neighbours, edge_shapes(xyz, neighbours, frames, radii), shapes, parents, seeds))
        all_frames.append(frames)
        sums = np.stack([np.bincount(parents, mass * column) for column in xyz.T], axis=1)
        mass, finer_radii = np.bincount(parents, mass), radii[seeds]
        xyz = sums / mass[:, None]
    return levels, all_frames[0]


def join_pyramids(pyramids: list[list[Level]]) -> list[Level]:
    """One pyramid that holds several side by side, with no edge between them."""
    levels = []
    for parts in zip(*pyramids, strict=True):
        firsts = np.cumsum([0, *(len(part.parents) for part in parts)]).tolist()
        next_firsts = np.cumsum([0, *(len(part.seeds) for part in parts)]).tolist()
        shifted = [
            part._replace(neighbours=part.neighbours + first, seeds=part.seeds + first, parents=part.parents + above)
            for part, first, above in zip(parts, firsts, next_firsts, strict=False)
        ]
        levels.append(Level(*(np.concatenate(arrays) for arrays in zip(*shifted, strict=True))))
    return levels


def padded(values: np.ndarray, step: int) -> np.ndarray:
    """`values` with its first rows repeated, up to a multiple of `step`.

    Half-precision products on a CPU are compiled anew for each shape, so training keeps to a few.
    """
    return np.concatenate([values, values[np.arange(-len(values) % step) % max(len(values), 1)]])


def pad_pyramid(levels: list[Level], step: int) -> list[Level]:
    """The pyramid with copies of nodes that no other node refers to, up to a multiple of `step` on the finest level."""
    steps = [max(step >> 2 * index, 32) for index in range(len(levels) + 1)]
    return [
        Level._make([*(padded(values, own) for values in level[:-1]), padded(level.seeds, above)])
        for level, own, above in zip(levels, steps, steps[1:], strict=False)
    ]


@njit(cache=True, nogil=True)
def _cluster(neighbours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each node that no earlier seed covers becomes a seed. Then every node joins its nearest seed."""
    count = len(neighbours)
    parents, own_cluster = np.full(count, -1, np.int64), np.full(count, -1, np.int64)
    seeds, clusters = np.empty(count, np.int64), 0
    for node in range(count):
        if parents[node] < 0:
            for slot in range(_COVERED):
                parents[neighbours[node, slot]] = clusters
            parents[node] = own_cluster[node] = clusters
            seeds[clusters] = node
            clusters += 1
    for node in range(count):
        for slot in range(_COVERED - 1, -1, -1):
            if own_cluster[neighbours[node, slot]] >= 0:
                parents[node] = own_cluster[neighbours[node, slot]]
        if own_cluster[node] >= 0:
            parents[node] = own_cluster[node]
    return parents, seeds[:clusters]
