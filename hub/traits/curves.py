"""Centre lines of leaves and stems: routes through a cloud, and smooth curves fitted along them."""

import numpy as np
from numba import njit

from hub.traits.groups import Groups, norm, unit

NODES = 24
_THIRD_DIFFERENCE = np.diff(np.eye(NODES), 3, axis=0)
_ROUGHNESS = _THIRD_DIFFERENCE.T @ _THIRD_DIFFERENCE
_STRETCH = np.diff(np.eye(NODES), 1, axis=0).T @ np.diff(np.eye(NODES), 1, axis=0)


def fit_curves(xyz: np.ndarray, groups: Groups, share: np.ndarray, smoothing: np.ndarray) -> np.ndarray:
    """(G, NODES, 3): a penalised spline through each group of (N, 3) points.

    `share` (N,) places each point along its curve, from 0 to 1, and `smoothing` (G,) is the share of the curve over
    which it averages. The penalty is on the third difference, so an even bend is not flattened.
    """
    matrices, sums = _normal_equations(xyz, groups.of_row, np.clip(share, 0, 1), len(groups))
    stiffness = groups.sizes / NODES * (np.clip(smoothing, 0.02, 0.4) * NODES) ** 6
    return np.linalg.solve(matrices + stiffness[:, None, None] * _ROUGHNESS + 1e-4 * _STRETCH, sums)


def curve_lengths(curves: np.ndarray) -> np.ndarray:
    return norm(np.diff(curves, axis=1)).sum(axis=1)


def point_at(curves: np.ndarray, along: np.ndarray) -> np.ndarray:
    """(..., G, 3) the points at the distances (..., G) along fitted curves, whose nodes are about evenly spaced."""
    place = along / (curve_lengths(curves) + 1e-30) * (NODES - 1)
    node, each = np.clip(place, 0, NODES - 2).astype(int), np.arange(len(curves))
    return curves[each, node] + (place - node)[..., None] * (curves[each, node + 1] - curves[each, node])


@njit(cache=True, nogil=True)
def _normal_equations(
    xyz: np.ndarray, group: np.ndarray, share: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    matrices, sums = np.zeros((count, NODES, NODES)), np.zeros((count, NODES, 3))
    for row in range(len(xyz)):
        node = min(int(share[row] * (NODES - 1)), NODES - 2)
        rest = share[row] * (NODES - 1) - node
        weights = (1 - rest, rest)
        for i in range(2):
            for j in range(2):
                matrices[group[row], node + i, node + j] += weights[i] * weights[j]
            for axis in range(3):
                sums[group[row], node + i, axis] += weights[i] * xyz[row, axis]
    return matrices, sums


def project(xyz: np.ndarray, group: np.ndarray, curves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far along its group's curve each point lies (N,), and its offset from it (N, 3). The ends run on straight."""
    steps = np.diff(curves, axis=1)
    lengths = norm(steps)
    return _project(xyz, group, curves, unit(steps), lengths, lengths.cumsum(axis=1) - lengths)


@njit(cache=True, nogil=True)
def _project(
    xyz: np.ndarray,
    group: np.ndarray,
    curves: np.ndarray,
    tangents: np.ndarray,
    lengths: np.ndarray,
    starts: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    along, offsets = np.zeros(len(xyz)), np.zeros((len(xyz), 3))
    last = lengths.shape[1] - 1
    for row in range(len(xyz)):
        own, nearest, best, ahead = group[row], np.inf, 0, 0.0
        for node in range(last + 1):
            x, y, z = (
                xyz[row, 0] - curves[own, node, 0],
                xyz[row, 1] - curves[own, node, 1],
                xyz[row, 2] - curves[own, node, 2],
            )
            free = x * tangents[own, node, 0] + y * tangents[own, node, 1] + z * tangents[own, node, 2]
            held = min(max(free, 0.0), lengths[own, node])
            distance = x * x + y * y + z * z + held * (held - 2 * free)
            if distance < nearest:
                beyond_an_end = (node == 0 and free < 0) or (node == last and free > 0)
                nearest, best, ahead = distance, node, free if beyond_an_end else held
        along[row] = starts[own, best] + ahead
        for axis in range(3):
            offsets[row, axis] = xyz[row, axis] - curves[own, best, axis] - ahead * tangents[own, best, axis]
    return along, offsets


@njit(cache=True, inline="always")
def _step(a: np.ndarray, i: int, b: np.ndarray, j: int) -> tuple[float, float, float]:
    return b[j, 0] - a[i, 0], b[j, 1] - a[i, 1], b[j, 2] - a[i, 2]


@njit(cache=True, nogil=True)
def landmarks(xyz: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, float]:
    """Up to `count` rows far from each other, starting at row 0; each point's nearest; and the farthest that one is."""
    rows, nearest = np.zeros(count, np.int64), np.zeros(len(xyz), np.int64)
    distances = np.full(len(xyz), np.inf)
    farthest, reach = 0, 0.0
    for mark in range(count):
        rows[mark], reach = farthest, 0.0
        for row in range(len(xyz)):
            x, y, z = _step(xyz, rows[mark], xyz, row)
            if x * x + y * y + z * z < distances[row]:
                distances[row], nearest[row] = x * x + y * y + z * z, mark
            if distances[row] > reach:
                farthest, reach = row, distances[row]
        if reach == 0:
            return rows[: mark + 1], nearest, 0.0
    return rows, nearest, np.sqrt(reach)


@njit(cache=True, nogil=True)
def routes(xyz: np.ndarray, start: int, stride: float) -> tuple[np.ndarray, np.ndarray]:
    """The length of the route from row `start` to each of a few points, and each point's predecessor on it.

    Steps longer than `stride` cost far more, so a route follows the surface and still crosses a hole if it must.
    """
    costs, lengths = np.full(len(xyz), np.inf), np.zeros(len(xyz))
    previous, done = np.full(len(xyz), -1), np.zeros(len(xyz), np.bool_)
    costs[start], current = 0.0, start
    while current >= 0:
        done[current], following = True, -1
        for row in range(len(xyz)):
            if not done[row]:
                x, y, z = _step(xyz, current, xyz, row)
                step = np.sqrt(x * x + y * y + z * z)
                cost = costs[current] + step * max(1.0, step / (stride + 1e-12)) ** 3
                if cost < costs[row]:
                    costs[row], lengths[row], previous[row] = cost, lengths[current] + step, current
                if following < 0 or costs[row] < costs[following]:
                    following = row
        current = following
    return lengths, previous


def end_to_end(xyz: np.ndarray) -> np.ndarray:
    """(N,) how far along the longest route through the cloud each point lies."""
    rows, nearest, reach = landmarks(xyz, min(40, len(xyz) // 3 + 2))
    marks, weights = xyz[rows], np.bincount(nearest, minlength=len(rows))
    solid = weights >= weights.mean() / 8  # a few mislabelled points far away are no end
    one_end = int((routes(marks, int(weights.argmax()), 2 * reach)[0] * solid).argmax())
    from_one = routes(marks, one_end, 2 * reach)[0]
    from_other = routes(marks, int((from_one * solid).argmax()), 2 * reach)[0]
    return (from_one - from_other)[nearest] / 2
