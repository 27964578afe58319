"""A plant's foot, and the length and diameter of the stem that leads from there to the highest point of its stems."""

import numpy as np

from hub.traits.curves import curve_lengths, fit_curves, landmarks, project, routes
from hub.traits.groups import Groups, norm

FEWEST_POINTS = 12
MOST_POINTS = 4000


def foot_level(plant: np.ndarray, stem: np.ndarray, up: np.ndarray) -> float:
    """The level of the lowest stem point, or of the plant's points that go on straight down from it.

    Those are the foot of the stem too, whatever a model called them.
    """
    if not len(stem):
        return float((plant @ up).min())
    sole = stem[(stem @ up).argmin()]
    depth = (sole - plant) @ up
    tall = np.ptp(depth)
    column = np.sort(depth[(depth > 0) & (norm(np.cross(plant - sole, up)) < 0.03 * tall + 0.2 * depth)])
    unbroken = np.diff(column, prepend=0) <= 0.06 * tall
    return float(sole @ up - column[np.logical_and.accumulate(unbroken)].max(initial=0))


def without_islands(stem: np.ndarray, up: np.ndarray, tall: float) -> np.ndarray:
    """Leave out what lies far above most of the stem, such as a narrow leaf that a model called stem."""
    heights = np.sort(stem @ up)[len(stem) // 2 :]
    gaps = np.flatnonzero(np.diff(heights) > 0.1 * tall)
    return stem[stem @ up <= heights[gaps[0]]] if len(gaps) else stem


def measure_stem(xyz: np.ndarray, up: np.ndarray) -> tuple[float, float]:
    """(length, diameter) from (N, 3) stem points. The diameter is that of the lowest quarter."""
    if len(xyz) < FEWEST_POINTS:
        return np.nan, np.nan
    ends = xyz[[(xyz @ up).argmin(), (xyz @ up).argmax()]]
    xyz = np.concatenate([ends, xyz[:: len(xyz) // MOST_POINTS + 1]])
    curve, gate = _route(xyz)
    for _ in range(3):
        along, offsets = project(xyz, np.zeros(len(xyz), np.int64), curve)
        length, distance = curve_lengths(curve)[0], norm(offsets)
        near = np.flatnonzero((distance <= gate) & (along > -gate) & (along < length + gate))
        if len(near) < FEWEST_POINTS:
            return float(length), np.nan
        along, radius = along[near] - along[near].min(), float(np.median(distance[near]))
        span = along.max() + 1e-12
        smoothing = np.array([max(2 * radius / span, 4 / len(near), 0.04)])
        curve = fit_curves(xyz[near], Groups(np.zeros(len(near), np.int64), 1), along / span, smoothing)
        gate = max(2.2 * radius, 0.7 * gate)
    lowest = near[np.argsort(along)[: (along <= span / 4).sum()]]
    return float(curve_lengths(curve)[0]), _diameter(project(xyz[lowest], np.zeros(len(lowest), np.int64), curve)[1])


def _route(xyz: np.ndarray) -> tuple[np.ndarray, float]:
    """A rough (1, K, 3) line along the stems from row 0 to row 1, and how far from it that stem's points may lie."""
    rows, nearest, reach = landmarks(xyz, min(128, len(xyz) // 3))
    marks = Groups(nearest, len(rows)).mean(xyz)
    _, previous = routes(marks, nearest[1], 2.5 * reach)
    route = [nearest[0]]
    while previous[route[-1]] >= 0:
        route.append(previous[route[-1]])
    return np.concatenate([xyz[:1], marks[route[1:-1]], xyz[1:2]])[None], 2.5 * reach


def _diameter(offsets: np.ndarray) -> float:
    """From (N, 3) offsets from the centre line, in order along it.

    A circle is fitted to each slice, which serves a stem scanned from one side too. Slices that are far from round, as
    at a fork, are passed over.
    """
    if len(offsets) < 6:
        return np.nan
    count = int(np.clip(len(offsets) // 14, 1, 12))
    flat = offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, 1:]
    flat = flat[: len(flat) // count * count].reshape(count, -1, 2)
    flat -= np.median(flat, axis=1, keepdims=True)
    terms, distance = np.dstack([2 * flat, np.ones(flat.shape[:2])]), norm(flat)
    plain = radius = np.median(distance, axis=1, keepdims=True)
    for _ in range(2):
        ring = (terms * (distance <= 1.7 * radius)[..., None]).transpose(0, 2, 1)  # without the bases of petioles
        centres = np.linalg.solve(ring @ terms + 1e-12 * np.eye(3), ring @ norm(flat)[..., None] ** 2)[:, None, :2, 0]
        distance = norm(flat - centres)
        radius = np.minimum(np.median(distance, axis=1, keepdims=True), 2 * plain)
    misfit = np.abs(distance - radius).mean(axis=1)
    return float(2 * np.median(radius[misfit <= 2.5 * misfit.min()]))
