"""The size and pose of leaves, from their points.

A curve is fitted along each leaf, the leaf is cut into slices across it, and each slice is unrolled. Scanning a leaf on
both sides therefore does not double its area, and a hole inside it does not lessen it.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from hub.traits.curves import NODES, curve_lengths, end_to_end, fit_curves, project
from hub.traits.groups import Groups, dot, norm, unit
from kdss import nearest

P = dict(slender=4, pull=0.3, ecc=0.2, sm=0.45, thick=2.4, end=0.65, q=0.03, wm=1, few=200, wend=0.65)


class Blades(NamedTuple):
    """L leaves. Sizes are (L,); `base`, `middle` and `tip` of the midrib, and the unit vector `across`, are (L, 3)."""

    area: np.ndarray
    length: np.ndarray
    width: np.ndarray
    base: np.ndarray
    middle: np.ndarray
    tip: np.ndarray
    across: np.ndarray


def measure_blades(xyz: np.ndarray, leaves: Groups, stem: np.ndarray) -> Blades:
    """Measure leaves from their (N, 3) distinct points, sorted by leaf. `stem` (M, 3) shows which end is the base."""
    scatter = _scatter(xyz)
    curves = _midribs(xyz, leaves, stem)
    along, offsets = project(xyz, leaves.of_row, curves)
    start, stop = _ends(along, leaves, P["end"] * scatter)
    length = stop - start
    area, width, across = _slice(along - start[leaves.of_row], offsets, leaves, length, scatter)

    base, middle, tip = (_point_at(curves, place) for place in (start, (start + stop) / 2, stop))
    if len(stem):
        ends = np.concatenate([base, tip])
        gaps = norm(ends - stem[nearest(stem, ends, 1)[:, 0]]).reshape(2, -1)
        backwards = (gaps[1] < gaps[0])[:, None]
        base, tip = np.where(backwards, tip, base), np.where(backwards, base, tip)
    return Blades(area, length, width, base, middle, tip, across)


def _scatter(xyz: np.ndarray) -> float:
    """1 for points drawn at random, which fall short of a leaf's edge; 0 for evenly spaced ones, which reach it."""
    probes = xyz[:: len(xyz) // 300 + 1]
    distances = norm(xyz[nearest(xyz, probes, 6)] - probes[:, None])
    ratio = np.mean(distances[:, 1] / (distances[:, 5] + 1e-300))  # 0.41 at random, 0.71 on a square grid
    return float(np.clip((0.68 - ratio) / 0.25, 0, 1))


def _midribs(xyz: np.ndarray, leaves: Groups, stem: np.ndarray) -> np.ndarray:
    """(L, NODES, 3). A slender leaf's midrib is its longest route; a broad leaf's points away from its petiole."""
    leaf = leaves.of_row
    along = np.concatenate([end_to_end(points) for points in np.split(xyz, leaves.starts[1:])])
    share, span = _shares(along, leaves)
    along, offsets = project(xyz, leaf, fit_curves(xyz, leaves, share, np.full(len(leaves), 0.1)))
    girth = 4 * leaves.mean(np.minimum(norm(offsets), span[leaf] / 2))
    broad = span < P["slender"] * girth

    centred, covariance = leaves.axes(xyz)
    spread = covariance / (np.trace(covariance, axis1=1, axis2=2)[:, None, None] + 1e-300)
    normal = np.linalg.eigh(spread)[1][..., 0]
    if len(stem):
        to_stem = stem[nearest(stem, xyz, 1)[:, 0]] - xyz
        joint = leaves.ranked(leaves.order(norm(to_stem) - P["ecc"] * norm(centred)), 0)
        outward = centred[joint] + to_stem[joint] / 2
        outward = unit(outward - dot(outward, normal)[:, None] * normal)
        spread += P["pull"] * outward[:, :, None] * outward[:, None]
    axis = np.linalg.eigh(spread)[1][..., 2]
    # A curve that is free to turn in a round leaf's plane would wander, so such a leaf is pressed onto its axis.
    side = (unit(np.cross(axis, normal)) * broad[:, None])[leaf]
    pressed = xyz - dot(centred, side)[:, None] * side
    along = np.where(broad[leaf], dot(centred, axis[leaf]), along)

    smoothing = np.maximum(P["sm"] * girth / span, 3 / leaves.sizes)
    curves = fit_curves(pressed, leaves, _shares(along, leaves)[0], smoothing)
    along, _ = project(xyz, leaf, curves)
    return fit_curves(pressed, leaves, _shares(along, leaves)[0], smoothing)


def _shares(along: np.ndarray, leaves: Groups) -> tuple[np.ndarray, np.ndarray]:
    """Each point's place in its leaf from 0 to 1 (N,), and the span that this covers (L,). Strays fall outside."""
    order, strays = leaves.order(along), leaves.sizes // 150
    low, high = along[leaves.ranked(order, strays)], along[leaves.ranked(order, -1 - strays)]
    span = high - low + 1e-12
    return (along - low[leaves.of_row]) / span[leaves.of_row], span


def _ends(along: np.ndarray, leaves: Groups, overshoot: float) -> tuple[np.ndarray, np.ndarray]:
    """Where each leaf starts and stops. That is past its last points, by as much as they are spread out."""
    order, inner = leaves.order(along), leaves.sizes // 20
    bulk = along[leaves.ranked(order, inner)], along[leaves.ranked(order, -1 - inner)]
    margin = 0.3 * (bulk[1] - bulk[0])
    strays = along < (bulk[0] - margin)[leaves.of_row], along > (bulk[1] + margin)[leaves.of_row]
    below, above = (np.bincount(leaves.of_row, stray, len(leaves)).astype(int) for stray in strays)
    ranks = np.arange(5)[:, None]
    first, last = along[leaves.ranked(order, below + ranks)], along[leaves.ranked(order, -1 - above - ranks)]
    reach = overshoot * np.clip(leaves.sizes / 10, 0, 1)
    start, stop = (points[0] + reach * (points[0] - points[1:].mean(axis=0)) for points in (first, last))
    return start, stop + 1e-12


def _slice(
    along: np.ndarray, offsets: np.ndarray, leaves: Groups, length: np.ndarray, scatter: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each leaf's area, greatest width and mean direction across."""
    leaf = leaves.of_row
    girth = 4 * leaves.mean(np.minimum(norm(offsets), length[leaf])) + 1e-12
    counts = np.clip(np.sqrt(leaves.sizes * length / girth) / P["thick"], 1, np.maximum(leaves.sizes / 7, 1)).astype(
        int
    )
    of_slice = Groups(np.repeat(np.arange(len(leaves)), counts), len(leaves))
    place = np.clip(along / length[leaf] * counts[leaf], 0, counts[leaf] - 1).astype(int)
    inside = (along >= 0) & (along <= length[leaf]) & (norm(offsets) <= 2 * girth[leaf])
    slices = Groups((of_slice.starts[leaf] + place)[inside], counts.sum())
    flat, across = _unroll(offsets[inside], slices)

    order, size = slices.order(flat), slices.sizes
    trim = (P["q"] * size).astype(int)
    whole, core = (flat[slices.ranked(order, -1 - rank)] - flat[slices.ranked(order, rank)] for rank in (0, trim))
    # Noise widens a slice's whole range and leaves its core as it is.
    widths = np.minimum(whole / np.maximum(size - 1, 1), core / np.maximum(size - 1 - 2 * trim, 1))
    widths *= (size - 1 + 2 * scatter) * (size > 1)

    same_leaf = np.diff(of_slice.of_row) == 0
    before, after = np.append(0, widths[:-1] * same_leaf), np.append(widths[1:] * same_leaf, 0)
    widths = np.where(size > 1, widths, (before + after) / 2)
    neighbours = np.append(0, same_leaf) + np.append(same_leaf, 0)
    blend = np.clip(P["wm"] * 12 / (size + 1), 0, 1) * 0.6
    smooth = widths + blend * ((before + after) - neighbours * widths) / 2
    width = smooth[of_slice.ranked(of_slice.order(smooth), -1)]
    mean_across = np.linalg.eigh(of_slice.mean(size[:, None, None] * across[:, :, None] * across[:, None]))[1][..., 2]
    area = of_slice.mean(widths) * length

    # With few points a slice is too coarse to follow the edge, so the whole unrolled leaf is measured at once.
    sign = np.where(dot(across, mean_across[of_slice.of_row]) < 0, -1, 1)
    whole = Groups(leaf[inside], len(leaves))
    sideways = sign[slices.of_row] * flat
    left, right = _ends(sideways, whole, P["wend"] * scatter)
    few = leaves.sizes < P["few"]
    order = whole.order(along[inside])
    hull, corners = _hulls(along[inside][order], sideways[order], whole.starts, whole.sizes * few)
    # The share of points on the hull tells how much of the leaf lies outside it (Baldin and Reiss, 2016).
    hull *= (whole.sizes + 1) / (whole.sizes + 1 - scatter * np.minimum(corners, 0.7 * whole.sizes))
    return np.where(few, hull, area), np.where(few, right - left, width), mean_across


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


def _unroll(offsets: np.ndarray, slices: Groups) -> tuple[np.ndarray, np.ndarray]:
    """Each point's distance across its slice along a fitted parabola (N,), and each slice's direction (S, 3)."""
    row = slices.of_row
    centred, covariance = slices.axes(offsets)
    variances, axes = np.linalg.eigh(covariance)
    x, y = dot(centred, axes[row, :, 2]), dot(centred, axes[row, :, 1])
    variance = variances[:, 2] + 1e-300
    skew = slices.mean(x * x * x) / variance
    bowl = x * x - skew[row] * x - variance[row]
    fit, power = slices.mean(bowl * y), slices.mean(bowl * bowl) + 1e-9 * variance**2 + 1e-300
    # Noise alone explains about 1 / points of the slice's depth, and that much curvature is taken away.
    explained = fit**2 / (power * np.abs(variances[:, 1]) + 1e-300)
    noise = (1 - explained) / np.maximum(slices.sizes - 3, 1)
    curvature = fit / power * np.sqrt(np.clip(1 - noise / (explained + 1e-9), 0, 1)) * (slices.sizes > 4)
    x -= skew[row] / 2
    slope = np.clip(np.abs(2 * curvature[row] * x), 1e-6, 3)
    return dot(offsets, axes[row, :, 2]) + x * ((np.sqrt(1 + slope**2) + np.arcsinh(slope) / slope) / 2 - 1), axes[
        ..., 2
    ]


def _point_at(curves: np.ndarray, along: np.ndarray) -> np.ndarray:
    """(L, 3) the point at this distance along each curve, whose nodes are about evenly spaced."""
    place = along / (curve_lengths(curves) + 1e-300) * (NODES - 1)
    node, each = np.clip(place, 0, NODES - 2).astype(int), np.arange(len(curves))
    return curves[each, node] + (place - node)[:, None] * (curves[each, node + 1] - curves[each, node])
