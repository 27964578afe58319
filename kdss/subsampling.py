"""KD-SS, from OmniPlantSeg: cuts a cloud into sub-samples of equal size and keeps every point.

The paper rebuilds a k-d tree as points are used up. Here one tree is built, and taken points leave their leaves.
"""

import heapq
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numba import njit

from kdss.tree import BoxTree, as_points, box_distance, build_tree, fit_branch, fit_leaf

_RUN = 128


class Unassigned:
    """The points that are in no sub-sample yet, as a rule for choosing centres sees them."""

    def __init__(self, xyz: np.ndarray) -> None:
        self.xyz = xyz
        self._tree = build_tree(xyz, _RUN)
        self._distances = np.empty(len(xyz))

    def __len__(self) -> int:
        return int(self._tree.counts[1])

    def rows(self) -> np.ndarray:
        """Their rows in `xyz`. A rule answers with a position in this array."""
        tree = self._tree
        counts = tree.counts[tree.first_leaf :]
        first_slots = np.arange(len(counts)) * _RUN - (np.cumsum(counts) - counts)
        return tree.rows[np.repeat(first_slots, counts) + np.arange(len(self))]

    def _take(self, position: int, size: int) -> np.ndarray:
        if not 0 <= position < len(self):
            raise ValueError(f"The centre rule chose position {position} among {len(self)} unassigned points.")
        return _take_nearest(self._tree, position, min(size, len(self)), self._distances)


CentreRule: TypeAlias = Callable[[Unassigned, np.random.Generator], int]


def random_centre(unassigned: Unassigned, rng: np.random.Generator) -> int:
    """The paper's rule: any unassigned point, with equal chance."""
    return int(rng.integers(len(unassigned)))


def subsample(
    xyz: np.ndarray, size: int = 2048, seed: int = 0, centre_rule: CentreRule = random_centre
) -> list[np.ndarray]:
    """Split (N, 3) finite points into index arrays, so that every point is in exactly one.

    Each starts with its centre and holds the `size` points nearest to it among those still unassigned.
    The last holds the rest, which may be fewer.
    """
    xyz = as_points(xyz)
    if size < 1:
        raise ValueError(f"A sub-sample needs at least one point, not {size}.")
    if not len(xyz):
        return []
    unassigned, rng = Unassigned(xyz), np.random.default_rng(seed)
    return [unassigned._take(int(centre_rule(unassigned, rng)), size) for _ in range(0, len(xyz), size)]


def normalise(xyz: np.ndarray) -> np.ndarray:
    """The per-sub-sample feature: (..., N, 3) points centred on their mean and scaled into the unit ball, float32."""
    centred = xyz - xyz.mean(axis=-2, keepdims=True, dtype=np.float64)
    radius = np.sqrt(np.einsum("...i,...i", centred, centred).max(axis=-1))[..., None, None]
    return (centred / np.where(radius > 0, radius, 1)).astype(np.float32)


@njit(cache=True, nogil=True)
def _count_below(values: np.ndarray, limit: int) -> int:
    count = 0
    for index in range(len(values)):
        count += values[index] < limit
    return count


@njit(cache=True, nogil=True)
def _cut(distances: np.ndarray, size: int) -> tuple[float, int]:
    """A limit, and how many distances equal to it must join those below it to make `size`.

    Floats that are not negative sort as their bits do, so bisecting the bits ends within 63 vectorised counts.
    """
    bits = distances.view(np.int64)
    low, high, below = 0, bits.max() + 1, 0
    while high - low > 1 and below < size:
        middle = low + (high - low) // 2
        count = _count_below(bits, middle)
        if count <= size:
            low, below = middle, count
        else:
            high = middle
    return np.array([low]).view(np.float64)[0], size - below


@njit(cache=True, nogil=True)
def _pop_centre(tree: BoxTree, position: int) -> tuple[int, float, float, float]:
    """Take the point at `position` out of its leaf: its row and its coordinates."""
    points, rows, _, counts, first_leaf, run = tree
    leaf = 1
    while leaf < first_leaf:
        leaf *= 2
        if position >= counts[leaf]:
            position -= counts[leaf]
            leaf += 1
    start = (leaf - first_leaf) * run
    counts[leaf] -= 1
    slot, last = start + position, start + counts[leaf]
    centre = rows[slot], points[0, slot], points[1, slot], points[2, slot]
    rows[slot] = rows[last]
    for axis in range(3):
        points[axis, slot] = points[axis, last]
    _refit(tree, leaf)
    return centre


@njit(cache=True, nogil=True)
def _refit(tree: BoxTree, node: int) -> None:
    start = (node - tree.first_leaf) * tree.run
    fit_leaf(tree.points, tree.boxes, node, start, start + tree.counts[node])
    while node > 1:
        node //= 2
        fit_branch(tree.boxes, tree.counts, node)


@njit(cache=True, nogil=True)
def _measure_near(tree: BoxTree, x: float, y: float, z: float, size: int, distances: np.ndarray) -> tuple[list, int]:
    """Visit leaves, nearest first, until no other can hold one of the `size` nearest points.

    Writes their points' squared distances one after another. Returns the leaves and the number of distances.
    """
    points, _, boxes, counts, first_leaf, run = tree
    queue, leaves = [(0.0, 1)], [0][:0]
    measured, next_cut, limit = 0, size, np.inf
    while queue and queue[0][0] < limit:
        node = heapq.heappop(queue)[1]
        if node < first_leaf:
            for child in (2 * node, 2 * node + 1):
                heapq.heappush(queue, (box_distance(boxes, child, x, y, z), child))
            continue
        start = (node - first_leaf) * run
        xs, ys, zs, found = points[0, start:], points[1, start:], points[2, start:], distances[measured:]
        for slot in range(counts[node]):
            found[slot] = (xs[slot] - x) ** 2 + (ys[slot] - y) ** 2 + (zs[slot] - z) ** 2
        leaves.append(node)
        measured += counts[node]
        if measured >= next_cut:
            limit, next_cut = _cut(distances[:measured], size)[0], measured + measured // 2
    return leaves, measured


@njit(cache=True, nogil=True)
def _take_nearest(tree: BoxTree, position: int, size: int, distances: np.ndarray) -> np.ndarray:
    """Remove the point at `position` and its `size - 1` nearest from the tree, and return their rows."""
    points, rows, _, counts, first_leaf, run = tree
    group = np.empty(size + 1, np.int64)  # The spare cell lets the loop below write without a branch.
    group[0], x, y, z = _pop_centre(tree, position)
    if size == 1:
        return group[:1]
    leaves, measured = _measure_near(tree, x, y, z, size - 1, distances)
    limit, ties = _cut(distances[:measured], size - 1)
    taken, seen = 1, 0
    for leaf in leaves:
        start = kept = (leaf - first_leaf) * run
        for slot in range(start, start + counts[leaf]):
            tied = distances[seen] == limit and ties > 0
            near = (distances[seen] < limit) | tied
            group[taken] = rows[kept] = rows[slot]
            points[0, kept], points[1, kept], points[2, kept] = points[0, slot], points[1, slot], points[2, slot]
            ties, taken, kept, seen = ties - tied, taken + near, kept + (not near), seen + 1
        if kept - start < counts[leaf]:
            counts[leaf] = kept - start
            _refit(tree, leaf)
    return group[:size]
