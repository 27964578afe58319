"""The area and width of leaves whose points are known as a distance along the midrib and an offset from it."""

import numpy as np
from numba import njit

from hub.traits.groups import Groups, dot, norm
from kdss import nearest

SPARSE = 200
"""With fewer points a slice is too coarse to follow the edge, so the whole unrolled leaf is measured at once."""


def scatter_of(xyz: np.ndarray) -> float:
    """1 for points drawn at random, which fall short of a leaf's edge; 0 for evenly spaced ones, which reach it."""
    probes = xyz[:: len(xyz) // 200 + 1]
    distances = norm(xyz[nearest(xyz, probes, 6)] - probes[:, None])
    ratio = np.mean(distances[:, 1] / (distances[:, 5] + 1e-300))  # 0.41 at random, 0.71 on a square grid
    return float(np.clip((0.68 - ratio) / 0.25, 0, 1))


def extent(values: np.ndarray, leaves: Groups, scatter: float) -> tuple[np.ndarray, np.ndarray]:
    """Where each leaf starts and stops in (N,) values: past its last points, by as much as those are spread out."""
    order, inner = leaves.order(values), leaves.sizes // 20
    low, high = values[leaves.ranked(order, np.stack([inner, -1 - inner]))]
    margin = 0.3 * (high - low)
    strays = values < (low - margin)[leaves.of_row], values > (high + margin)[leaves.of_row]
    below, above = (np.bincount(leaves.of_row[stray], minlength=len(leaves)) for stray in strays)
    ranks = np.arange(5)[:, None]
    ends = values[leaves.ranked(order, np.stack([below + ranks, -1 - above - ranks]))]
    start, stop = ends[:, 0] + 0.65 * scatter * np.minimum(leaves.sizes / 10, 1) * (ends[:, 0] - ends[:, 1:].mean(1))
    return start, stop + 1e-12


def measure_outlines(
    along: np.ndarray, offsets: np.ndarray, leaves: Groups, length: np.ndarray, scatter: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each leaf's area (L,), greatest width (L,) and mean direction across (L, 3). `along` runs from 0 to `length`."""
    leaf = leaves.of_row
    girth = 4 * leaves.mean(norm(offsets)) + 1e-12
    # Slices are between two and three point spacings thick.
    counts = np.clip(np.sqrt(leaves.sizes * length / girth) / 2.4, 1, np.maximum(leaves.sizes / 7, 1)).astype(int)
    of_slice = Groups(np.repeat(np.arange(len(leaves)), counts), len(leaves))
    inside = (along >= 0) & (along <= length[leaf]) & (norm(offsets) <= 2 * girth[leaf])
    inside[leaves.starts] = True
    along, leaf = along[inside], leaf[inside]
    place = np.clip(along / length[leaf] * counts[leaf], 0, counts[leaf] - 1).astype(int)
    slices = Groups(of_slice.starts[leaf] + place, counts.sum())

    flat, directions = _unroll(offsets[inside], slices)
    tensors = slices.sizes[:, None, None] * directions[:, :, None] * directions[:, None]
    across = np.linalg.eigh(of_slice.mean(tensors))[1][..., 2]
    flat *= np.where(dot(directions, across[of_slice.of_row]) < 0, -1, 1)[slices.of_row]

    mean_width, greatest_width = _slice_widths(flat, slices, of_slice, scatter)
    sparse = leaves.sizes < SPARSE
    if not sparse.any():
        return mean_width * length, greatest_width, across
    leaves = Groups(leaf, len(leaves))
    left, right = extent(flat, leaves, scatter)
    order = leaves.order(along)
    hull, corners = _hulls(along[order], flat[order], leaves.starts, leaves.sizes * sparse)
    # The share of random points that are corners of their hull is the share of the leaf that lies outside it.
    hull *= (leaves.sizes + 1) / (leaves.sizes + 1 - scatter * np.minimum(corners, 0.7 * leaves.sizes))
    return np.where(sparse, hull, mean_width * length), np.where(sparse, right - left, greatest_width), across


def _unroll(offsets: np.ndarray, slices: Groups) -> tuple[np.ndarray, np.ndarray]:
    """Each point's distance across its slice along a fitted parabola (N,), and each slice's direction (S, 3)."""
    row = slices.of_row
    centred, covariance = slices.axes(offsets)
    variances, axes = np.linalg.eigh(covariance)
    direction = axes[..., 2]
    x, y = dot(centred, direction[row]), dot(centred, axes[row, :, 1])
    variance = np.abs(variances[:, 2]) + 1e-30
    skew = slices.mean(x * x * x) / variance
    bowl = x * x - skew[row] * x - variance[row]
    fit, power = slices.mean(bowl * y), slices.mean(bowl * bowl) + 1e-9 * variance**2
    # Noise alone explains about 1 / points of the slice's depth, and that much curvature is taken away.
    explained = fit**2 / (power * (np.abs(variances[:, 1]) + 1e-30))
    noise = (1 - explained) / np.maximum(slices.sizes - 3, 1)
    curvature = fit / power * np.sqrt(np.clip(1 - noise / (explained + 1e-9), 0, 1)) * (slices.sizes > 4)
    x -= skew[row] / 2
    slope = np.clip(np.abs(2 * curvature[row] * x), 1e-6, 3)
    arc_over_chord = (np.sqrt(1 + slope**2) + np.arcsinh(slope) / slope) / 2
    return dot(offsets, direction[row]) + x * (arc_over_chord - 1), direction


def _slice_widths(flat: np.ndarray, slices: Groups, of_slice: Groups, scatter: float) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the greatest width of each leaf's slices. `of_slice` groups the slices by leaf."""
    order, size = slices.order(flat), slices.sizes
    trim = (0.03 * size).astype(int)
    whole, core = (flat[slices.ranked(order, -1 - rank)] - flat[slices.ranked(order, rank)] for rank in (0, trim))
    # Noise widens a slice's whole range and leaves its core as it is.
    step = np.minimum(whole / np.maximum(size - 1, 1), core / np.maximum(size - 1 - 2 * trim, 1))
    widths = step * (size - 1 + 2 * scatter) * (size > 1)

    same_leaf = np.diff(of_slice.of_row) == 0
    beside = np.append(0, widths[:-1] * same_leaf) + np.append(widths[1:] * same_leaf, 0)
    widths = np.where(size > 1, widths, beside / 2)
    # The greatest of many noisy widths is too great, so a slice with few points is blended with those beside it.
    neighbours = np.append(0, same_leaf) + np.append(same_leaf, 0)
    smooth = widths + 0.3 * np.minimum(12 / (size + 1), 1) * (beside - neighbours * widths)
    return of_slice.mean(widths), np.maximum.reduceat(smooth, of_slice.starts)


@njit(cache=True, nogil=True)
def _hulls(x: np.ndarray, y: np.ndarray, starts: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The area and the number of corners of the convex hull of each run of points, which is sorted by x."""
    areas, corners = np.zeros(len(starts)), np.zeros(len(starts))
    chain = np.zeros(len(x), np.int64)
    for run in range(len(starts)):
        for side in (-1, 1):
            links = 0
            for c in range(starts[run], starts[run] + sizes[run]):
                while links > 1:
                    a, b = chain[links - 2], chain[links - 1]
                    if side * ((x[b] - x[a]) * (y[c] - y[a]) - (y[b] - y[a]) * (x[c] - x[a])) < 0:
                        break
                    links -= 1
                chain[links] = c
                links += 1
            for link in range(1, links):
                a, b = chain[link - 1], chain[link]
                areas[run] += side * (x[b] - x[a]) * (y[a] + y[b]) / 2
                corners[run] += 1
    return areas, corners
