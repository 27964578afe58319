"""The area and width of leaves whose points are known as a distance along the midrib and an offset from it."""

from typing import NamedTuple

import numpy as np
from numba import njit

from hub.traits.groups import Groups, dot, norm
from kdss import nearest

SPARSE = 200
"""With fewer points a slice is too coarse to follow the edge, so the whole unrolled leaf is measured at once."""


class Outlines(NamedTuple):
    """L leaves: area and greatest width (L,), mean direction across (L, 3), and the notch at either end (2, L)."""

    area: np.ndarray
    width: np.ndarray
    across: np.ndarray
    notches: np.ndarray


def scatter_of(xyz: np.ndarray) -> float:
    """How far the points fall short of a leaf's edge: 1 if they are drawn at random, less if evenly spaced."""
    probes = xyz[:: len(xyz) // 200 + 1]
    distances = norm(xyz[nearest(xyz, probes, 6)] - probes[:, None])
    ratio = np.mean(distances[:, 1] / (distances[:, 5] + 1e-300))  # 0.41 at random, 0.71 on a square grid
    return float(np.clip((0.68 - ratio) / 0.25, 0.4, 1))


def extent(values: np.ndarray, leaves: Groups, scatter: float) -> tuple[np.ndarray, np.ndarray]:
    """Where each leaf starts and stops in (N,) values: past its last points, by as much as those are spread out."""
    order, inner = leaves.order(values), leaves.sizes // 20
    low, high = values[leaves.ranked(order, np.stack([inner, -1 - inner]))]
    margin = 0.3 * (high - low)
    strays = values < (low - margin)[leaves.of_row], values > (high + margin)[leaves.of_row]
    below, above = (np.bincount(leaves.of_row[stray], minlength=len(leaves)) for stray in strays)
    ranks = np.arange(5)[:, None]
    ends = values[leaves.ranked(order, np.stack([below + ranks, -1 - above - ranks]))]
    spread = np.abs(ends[:, 0] - ends[:, 1:].mean(axis=1))
    sparse = leaves.sizes < SPARSE
    if sparse.any():  # Their own spread is mostly chance, and they were scanned alike.
        spread[:, sparse] = np.median(spread[:, sparse])
    beyond = 0.75 * scatter * spread
    return ends[0, 0] - beyond[0], ends[1, 0] + beyond[1] + 1e-12


def measure_outlines(
    along: np.ndarray, offsets: np.ndarray, leaves: Groups, length: np.ndarray, scatter: float
) -> Outlines:
    """`along` (N,) runs from 0 to the leaf's `length` (L,), and `offsets` are (N, 3)."""
    leaf = leaves.of_row
    girth = 4 * leaves.mean(norm(offsets)) + 1e-12
    inside = (along >= 0) & (along <= length[leaf]) & (norm(offsets) <= 2 * girth[leaf])
    inside[leaves.starts] = True
    along, leaf = along[inside], leaf[inside]
    # Slices are between two and three point spacings thick.
    counts = np.minimum(np.sqrt(leaves.sizes * length / girth) / 2.4, leaves.sizes / 7)
    slices, of_slice = _cut(along / length[leaf], leaf, counts)

    flat, directions = _unroll(offsets[inside], slices)
    tensors = slices.sizes[:, None, None] * directions[:, :, None] * directions[:, None]
    across = np.linalg.eigh(of_slice.mean(tensors))[1][..., 2]
    flat *= np.where(dot(directions, across[of_slice.of_row]) < 0, -1, 1)[slices.of_row]

    area = of_slice.mean(_slice_widths(flat, slices, of_slice, scatter)) * length
    # The greatest of many noisy widths would be too great, so it is taken among thicker slices.
    slices, of_slice = _cut(along / length[leaf], leaf, np.clip(leaves.sizes / 70, 7, counts))
    width = np.maximum.reduceat(_slice_widths(flat, slices, of_slice, scatter), of_slice.starts)
    sparse, leaves = leaves.sizes < SPARSE, Groups(leaf, len(leaves))
    if sparse.any():
        left, right = extent(flat, leaves, scatter)
        width = np.where(sparse, right - left, width)
        area = np.where(sparse, _hull_areas(along, flat, leaves, sparse, scatter), area)
    notches = [_notch(depth, flat, leaves, width, area) for depth in (along, length[leaf] - along)]
    return Outlines(area, width, across, np.minimum(notches, length / 3))


def _cut(share: np.ndarray, leaf: np.ndarray, counts: np.ndarray) -> tuple[Groups, Groups]:
    """Cut each leaf into `counts` (L,) slices of one thickness. Returns the points by slice and the slices by leaf."""
    counts = np.maximum(counts, 1).astype(int)
    of_slice = Groups(np.repeat(np.arange(len(counts)), counts), len(counts))
    place = np.clip(share * counts[leaf], 0, counts[leaf] - 1).astype(int)
    return Groups(of_slice.starts[leaf] + place, counts.sum()), of_slice


def _hull_areas(along: np.ndarray, flat: np.ndarray, leaves: Groups, wanted: np.ndarray, scatter: float) -> np.ndarray:
    order = leaves.order(along)
    hull, corners = _hulls(along[order], flat[order], leaves.starts, leaves.sizes * wanted)
    # Outside the hull of random points lies one point's worth of area for each corner. A leaf with few points takes
    # that worth mostly from the other leaves.
    corners = scatter * np.minimum(corners, 0.7 * leaves.sizes)
    inner = (leaves.sizes + 1 - corners) * wanted
    return hull + corners * (hull + 60 * hull.sum() / inner.sum()) / (inner + 60)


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


def _slice_widths(flat: np.ndarray, slices: Groups, of_slice: Groups, scatter: float) -> np.ndarray:
    """(S,) the width of each slice. One that the scanner missed is bridged from those beside it."""
    order, size = slices.order(flat), slices.sizes
    trim = (0.03 * size).astype(int)
    whole, core = (flat[slices.ranked(order, -1 - rank)] - flat[slices.ranked(order, rank)] for rank in (0, trim))
    # Noise widens a slice's whole range and leaves its core as it is.
    step = np.minimum(whole / np.maximum(size - 1, 1), core / np.maximum(size - 1 - 2 * trim, 1))
    widths = step * (size - 1 + 2 * scatter) * (size > 1)
    known = size > 2
    known[of_slice.starts] = known[of_slice.starts - 1] = True  # a leaf's first and last slice
    return np.interp(np.arange(len(size)), np.flatnonzero(known), widths[known])


def _notch(depth: np.ndarray, flat: np.ndarray, leaves: Groups, width: np.ndarray, area: np.ndarray) -> np.ndarray:
    """(L,) how far the midrib starts inside a heart-shaped end. `depth` (N,) is each point's distance from that end."""
    strip = 0.08 * width
    lane = np.clip(np.round(flat / (strip[leaves.of_row] + 1e-30)), -1, 1).astype(int) + 1
    first = np.full((3, len(leaves)), np.inf)
    np.minimum.at(first, (lane, leaves.of_row), depth)
    left, middle, right = np.where(np.isfinite(first).all(axis=0), first, 0)
    # A notch has a lobe on each side, and is too empty to be chance.
    by_chance = area / (leaves.sizes * strip + 1e-30)
    return np.where(middle - np.maximum(left, right) > 4 * by_chance, middle - by_chance, 0)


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
