"""Thins a scan to the nodes that the network sees, and carries their answers back to every point."""

from typing import NamedTuple

import numpy as np
from numba import njit

import kdss
from kdss.parallel import in_parallel
from kdss.tree import morton_order

_NEAR = 8
_WORTH_THINNING = 1.8
_SIZE_STEP = 1.04
_SKEW_AXIS = np.sqrt([2, 3, 5])  # No two points of a grid are level along it.


class Nodes(NamedTuple):
    """N points as V voxels, of which M are nodes.

    Attributes:
        xyz: (M, 3) float64 in Morton order, so the order of the scan's rows does not matter.
        voxels: (M,) each node's voxel.
        of_point: (N,) each point's voxel.
        near: (V, 8) the nodes around each voxel.
        complete: Whether the scan has no finer detail to give.
    """

    xyz: np.ndarray
    voxels: np.ndarray
    of_point: np.ndarray
    near: np.ndarray
    complete: bool

    def rows(self) -> np.ndarray:
        """(M,) one row of the scan for each node."""
        rows = np.empty(len(self.near), np.int64)
        rows[self.of_point] = np.arange(len(self.of_point))
        return rows[self.voxels]


def steady_grid(xyz: np.ndarray, nodes: int) -> tuple[float, np.ndarray]:
    """The side and (3,) anchor of a grid that thins (N, 3) points to about `nodes`.

    The side is estimated from a sample of rows. Rounding it to a step of the bounding box, and anchoring the grid
    there, nearly always gives the same grid when rows are shuffled or repeated.
    """
    size, (low, high) = kdss.voxel_size_for(xyz, nodes), kdss.bounds(xyz)
    extent = float((high - low).max()) or size
    return extent * _SIZE_STEP ** round(np.log(size / extent) / np.log(_SIZE_STEP)), low


def thin(xyz: np.ndarray, size: float, anchor: np.ndarray | None = None) -> Nodes:
    """The means of (N, 3) points in voxels of side `size`, without strays. A sparser scan keeps its own points."""
    voxels, complete = kdss.voxelise(xyz, size, anchor), False
    if len(voxels.counts) > len(xyz) / 16:
        finest = kdss.voxelise(xyz, size / 64, anchor)  # Only merges points that are there twice.
        if complete := len(finest.counts) < _WORTH_THINNING * len(voxels.counts):
            voxels = finest
    centroids, counts = voxels.centroids, voxels.counts
    near = kdss.nearest(centroids, centroids, _NEAR)

    reach = np.linalg.norm(centroids[near[:, -1]] - centroids, axis=1)
    is_stray = reach > 3 * np.quantile(reach, 0.97, weights=counts, method="inverted_cdf")
    is_haze = counts < 0.12 * counts[near].mean(axis=1)
    kept = np.flatnonzero(~(is_stray | is_haze))
    kept = kept[np.argsort(centroids[kept] @ _SKEW_AXIS)]  # Morton order samples rows, and breaks ties by them.
    kept = kept[morton_order(centroids[kept])] if len(kept) else np.arange(len(counts))

    node_of = np.full(len(counts), -1, np.int32)
    node_of[kept] = np.arange(len(kept))
    if (dropped := node_of < 0).any():
        node_of[dropped] = kdss.nearest(centroids[kept], centroids[dropped], 1)[:, 0]
    return Nodes(centroids[kept], kept, voxels.of_point, node_of[near], complete)


def spread(
    xyz: np.ndarray, nodes: Nodes, probabilities: np.ndarray, leaves: np.ndarray, is_leaf: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each of (N, 3) points' label, confidence and leaf, from the nodes around it, the nearer counting more.

    Shapes: probabilities (M, C) and leaves (M,) of the nodes; is_leaf (C,) of the classes.
    """
    answers = np.empty(len(xyz), np.int8), np.empty(len(xyz), np.float32), np.empty(len(xyz), np.int32)
    inputs = np.ascontiguousarray(xyz), nodes.xyz, nodes.of_point, nodes.near, probabilities, leaves, is_leaf
    in_parallel(_blend, len(xyz), inputs, answers, grain=20_000)
    return answers


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _blend(start: int, stop: int, inputs: tuple, answers: tuple) -> None:
    xyz, node_xyz, of_point, near, probabilities, leaves, is_leaf = inputs
    labels, confidence, leaf_of_point = answers
    distances, sums = np.empty(_NEAR), np.empty(probabilities.shape[1])
    for point in range(start, stop):
        voxel, total, leaf, leaf_distance = of_point[point], 0.0, 0, 1e300
        for slot in range(_NEAR):
            node = near[voxel, slot]
            distances[slot] = (
                (xyz[point, 0] - node_xyz[node, 0]) ** 2
                + (xyz[point, 1] - node_xyz[node, 1]) ** 2
                + (xyz[point, 2] - node_xyz[node, 2]) ** 2
            )
            total += distances[slot]
            if leaves[node] and distances[slot] < leaf_distance:
                leaf, leaf_distance = leaves[node], distances[slot]
        per_mean, weights, best = _NEAR / (total + 1e-300), 0.0, 0
        for slot in range(_NEAR):
            distances[slot] = 1 / (distances[slot] * per_mean + 0.05) ** 2
            weights += distances[slot]
        for label in range(len(sums)):
            sums[label] = 0
            for slot in range(_NEAR):
                sums[label] += distances[slot] * probabilities[near[voxel, slot], label]
            best = label if sums[label] > sums[best] else best
        labels[point], confidence[point] = best, min(sums[best] / weights, 1.0)
        leaf_of_point[point] = leaf if is_leaf[best] else 0
