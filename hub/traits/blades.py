"""The size and pose of leaves, from their points.

A curve is fitted along each leaf, and the leaf is unrolled about it. Scanning a leaf on both sides therefore does not
double its area, and a hole inside it does not lessen it.
"""

from typing import NamedTuple

import numpy as np

from hub.traits.curves import end_to_end, fit_curves, point_at, project
from hub.traits.groups import Groups, dot, norm, unit
from hub.traits.outlines import extent, measure_outlines, scatter_of
from kdss import nearest

SLENDER = 4
"""A leaf whose longest route is this many times its girth is followed along that route."""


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
    scatter = scatter_of(xyz)
    stem = stem[:: len(stem) // max(4000, 50 * len(leaves)) + 1]
    curves = _midribs(xyz, leaves, stem)
    along, offsets = project(xyz, leaves.of_row, curves)
    start, stop = extent(along, leaves, scatter)
    area, width, across, notches = measure_outlines(
        along - start[leaves.of_row], offsets, leaves, stop - start, scatter
    )
    start, stop = start + notches[0], stop - notches[1]

    base, middle, tip = point_at(curves, np.stack([start, (start + stop) / 2, stop]))
    if len(stem):
        from_base, from_tip = norm(_to_stem(np.concatenate([base, tip]), stem)).reshape(2, -1, 1)
        base, tip = np.where(from_tip < from_base, (tip, base), (base, tip))
    return Blades(area, stop - start, width, base, middle, tip, across)


def _to_stem(xyz: np.ndarray, stem: np.ndarray) -> np.ndarray:
    return stem[nearest(stem, xyz, 1)[:, 0]] - xyz


def _midribs(xyz: np.ndarray, leaves: Groups, stem: np.ndarray) -> np.ndarray:
    """(L, nodes, 3). A slender leaf's midrib is its longest route; a broad leaf's points away from its petiole."""
    leaf = leaves.of_row
    share, span = _shares(np.concatenate([end_to_end(points) for points in np.split(xyz, leaves.starts[1:])]), leaves)
    along, offsets = project(xyz, leaf, fit_curves(xyz, leaves, share, np.full(len(leaves), 0.1)))
    girth = 4 * leaves.mean(np.minimum(norm(offsets), span[leaf] / 2))
    broad = (span < SLENDER * girth)[leaf]

    centred, covariance = leaves.axes(xyz)
    spread = covariance / (np.trace(covariance, axis1=1, axis2=2)[:, None, None] + 1e-300)
    variances, axes = np.linalg.eigh(spread)
    normal, roundness = axes[..., 0], np.minimum(2 * variances[:, 1] / (variances[:, 2] + 1e-30), 1)
    if len(stem):
        # The petiole settles the axis of a round leaf, and hardly turns that of a long one.
        to_stem = np.zeros_like(xyz)
        to_stem[broad] = _to_stem(xyz[broad], stem)
        joint = leaves.ranked(leaves.order(norm(to_stem) - 0.2 * norm(centred)), 0)
        outward = centred[joint] + to_stem[joint] / 2
        outward = unit(outward - dot(outward, normal)[:, None] * normal)
        spread += 0.3 * roundness[:, None, None] ** 2 * outward[:, :, None] * outward[:, None]
    axis = np.linalg.eigh(spread)[1][..., 2]
    # A curve that is free to turn in a round leaf's plane would wander, so such a leaf is pressed onto its axis.
    side = unit(np.cross(axis, normal))[leaf] * broad[:, None]
    pressed = xyz - dot(centred, side)[:, None] * side
    along = np.where(broad, dot(centred, axis[leaf]), along)

    smoothing = np.maximum(0.45 * girth / span, 3 / leaves.sizes)
    along, _ = project(xyz, leaf, fit_curves(pressed, leaves, _shares(along, leaves)[0], smoothing))
    return fit_curves(pressed, leaves, _shares(along, leaves)[0], smoothing)


def _shares(along: np.ndarray, leaves: Groups) -> tuple[np.ndarray, np.ndarray]:
    """Each point's place in its leaf from 0 to 1 (N,), and the span that this covers (L,). Strays fall outside."""
    order, strays = leaves.order(along), leaves.sizes // 150
    low, high = along[leaves.ranked(order, strays)], along[leaves.ranked(order, -1 - strays)]
    span = high - low + 1e-12
    return (along - low[leaves.of_row]) / span[leaves.of_row], span
