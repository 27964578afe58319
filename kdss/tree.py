"""A tree of bounding boxes over points sorted along a Morton curve. It costs one sort to build."""

from typing import NamedTuple

import numpy as np
from numba import njit

from kdss.parallel import in_parallel


class BoxTree(NamedTuple):
    """A complete binary tree in arrays. Node 1 is the root, and node i has the children 2i and 2i + 1.

    Leaf `first_leaf + r` holds the slots from `r * run` on.

    Attributes:
        points: (3, N) float64 coordinates by slot.
        rows: (N,) the input row of each slot.
        boxes: (nodes, 6) lowest and highest corner. An empty node's box is inside out, so infinitely far.
        counts: (nodes,) points under each node.
    """

    points: np.ndarray
    rows: np.ndarray
    boxes: np.ndarray
    counts: np.ndarray
    first_leaf: int
    run: int


def as_points(xyz: np.ndarray) -> np.ndarray:
    """`xyz` as contiguous (N, 3) float64, or a ValueError."""
    xyz = np.ascontiguousarray(xyz, dtype=np.float64)
    if xyz.ndim != 2 or xyz.shape[1] != 3:
        raise ValueError(f"Points must have shape (N, 3), not {xyz.shape}.")
    # Squared distances must not overflow either. NaN fails both comparisons.
    if xyz.size and not (xyz.min() > -1e150 and xyz.max() < 1e150):
        raise ValueError("Points must have finite coordinates.")
    return xyz


def morton_order(xyz: np.ndarray) -> np.ndarray:
    """(N,) the rows of (N, 3) points in an order that keeps neighbours together."""
    sample = np.sort(xyz[:: len(xyz) // 4096 + 1], axis=0)
    # Far strays are clamped to the grid's edge, or they would squeeze all other points into one cell.
    strays = len(sample) // 200
    low, side = sample[strays], (sample[-1 - strays] - sample[strays]).max()
    row_bits = len(xyz).bit_length()
    cells = 1 << min(16, (63 - row_bits) // 3)
    keys = np.empty(len(xyz), np.int64)
    per_unit = cells / (1.5 * side) if side > 1e-150 else 0.0
    in_parallel(_morton_keys, len(xyz), xyz, low - side / 4, per_unit, cells, row_bits, keys, grain=50_000)
    keys.sort()  # With the row in the key's low bits, a plain sort does the work of the far slower argsort.
    keys &= (1 << row_bits) - 1
    return keys


def build_tree(xyz: np.ndarray, run: int) -> BoxTree:
    """The tree of (N, 3) float64 points, N > 0, with `run` points to a leaf."""
    leaves = -(-len(xyz) // run)
    first_leaf = 1 << (leaves - 1).bit_length()
    boxes = np.empty((2 * first_leaf, 6))
    boxes[:, :3], boxes[:, 3:] = np.inf, -np.inf
    counts = np.zeros(2 * first_leaf, np.int64)
    tree = BoxTree(np.empty((3, len(xyz))), morton_order(xyz), boxes, counts, first_leaf, run)
    in_parallel(_fill_leaves, leaves, xyz, tree, grain=50_000 // run)
    _fit_branches(tree)
    return tree


@njit(cache=True, inline="always")
def box_distance(boxes: np.ndarray, node: int, x: float, y: float, z: float) -> float:
    """The squared distance from a point to a node's box."""
    dx = max(boxes[node, 0] - x, x - boxes[node, 3], 0.0)
    dy = max(boxes[node, 1] - y, y - boxes[node, 4], 0.0)
    dz = max(boxes[node, 2] - z, z - boxes[node, 5], 0.0)
    return dx * dx + dy * dy + dz * dz


@njit(cache=True, nogil=True)
def fit_leaf(points: np.ndarray, boxes: np.ndarray, node: int, start: int, stop: int) -> None:
    """Shrink a leaf's box onto the slots from `start` to `stop`."""
    for axis in range(3):
        low, high = np.inf, -np.inf
        for value in points[axis, start:stop]:
            low, high = min(low, value), max(high, value)
        boxes[node, axis], boxes[node, axis + 3] = low, high


@njit(cache=True, inline="always")
def fit_branch(boxes: np.ndarray, counts: np.ndarray, node: int) -> None:
    """Set a node's box and count from its children's."""
    counts[node] = counts[2 * node] + counts[2 * node + 1]
    for axis in range(3):
        boxes[node, axis] = min(boxes[2 * node, axis], boxes[2 * node + 1, axis])
        boxes[node, axis + 3] = max(boxes[2 * node, axis + 3], boxes[2 * node + 1, axis + 3])


@njit(cache=True, nogil=True)
def _morton_keys(
    start: int, stop: int, xyz: np.ndarray, low: np.ndarray, per_unit: float, cells: int, shift: int, keys: np.ndarray
) -> None:
    for row in range(start, stop):
        code = 0
        for axis in range(3):
            bits = int(min(max((xyz[row, axis] - low[axis]) * per_unit, 0.0), cells - 1.0))
            bits = (bits | bits << 16) & 0x0000FF0000FF
            bits = (bits | bits << 8) & 0x00F00F00F00F
            bits = (bits | bits << 4) & 0x0C30C30C30C3
            code |= ((bits | bits << 2) & 0x249249249249) << axis
        keys[row] = code << shift | row


@njit(cache=True, nogil=True)
def _fill_leaves(first: int, last: int, xyz: np.ndarray, tree: BoxTree) -> None:
    points, rows, boxes, counts, first_leaf, run = tree
    for leaf in range(first, last):
        start, stop = leaf * run, min((leaf + 1) * run, len(xyz))
        for slot in range(start, stop):
            for axis in range(3):
                points[axis, slot] = xyz[rows[slot], axis]
        counts[first_leaf + leaf] = stop - start
        fit_leaf(points, boxes, first_leaf + leaf, start, stop)


@njit(cache=True, nogil=True)
def _fit_branches(tree: BoxTree) -> None:
    for node in range(tree.first_leaf - 1, 0, -1):
        fit_branch(tree.boxes, tree.counts, node)
