"""Describes each point's neighbourhood in its own frame and size, so that pose and unit never reach the network."""

import numpy as np
from numba import njit

from kdss.parallel import in_parallel

POINT_CHANNELS = 6
EDGE_CHANNELS = 16


def local_frames(xyz: np.ndarray, neighbours: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fit an ellipsoid to the (N, K) neighbours of each of (N, 3) points.

    Returns:
        frames: (N, 3, 3) rows along, across and normal to the neighbourhood, each pointing towards its mean.
        radii: (N,) the root mean square distance to the neighbours.
        shapes: (N, POINT_CHANNELS) the spread along each axis and the mean's offset, over the radius.
    """
    frames, radii = np.empty((len(xyz), 3, 3), np.float32), np.empty(len(xyz))
    shapes = np.empty((len(xyz), POINT_CHANNELS), np.float32)
    in_parallel(_fit_frames, len(xyz), xyz, neighbours, frames, radii, shapes, grain=2000)
    return frames, radii, shapes


def edge_shapes(xyz: np.ndarray, neighbours: np.ndarray, frames: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """(N, K, EDGE_CHANNELS) float32: where each neighbour lies, and how its frame is turned, as the point sees it."""
    edges = np.empty((*neighbours.shape, EDGE_CHANNELS), np.float32)
    in_parallel(_describe_edges, len(xyz), xyz, neighbours, frames, radii, edges, grain=2000)
    return edges


@njit(cache=True, inline="always")
def _diagonalise(matrix: np.ndarray, axes: np.ndarray) -> None:
    """Jacobi rotations, which leave the eigenvalues on the diagonal of `matrix` and the eigenvectors in rows."""
    for row in range(3):
        for column in range(3):
            axes[row, column] = row == column
    for turn in range(12):
        p, q, r = turn % 3, (turn + 1) % 3, (turn + 2) % 3
        off = matrix[p, q]
        if abs(off) < 1e-7:
            continue
        gap = (matrix[q, q] - matrix[p, p]) / 2
        tangent = off / (gap + np.copysign(np.sqrt(gap * gap + off * off), gap))
        cosine = 1 / np.sqrt(1 + tangent * tangent)
        sine = tangent * cosine
        matrix[p, p] -= tangent * off
        matrix[q, q] += tangent * off
        with_p, with_q = matrix[r, p], matrix[r, q]
        matrix[p, q] = matrix[q, p] = 0
        matrix[r, p] = matrix[p, r] = cosine * with_p - sine * with_q
        matrix[r, q] = matrix[q, r] = sine * with_p + cosine * with_q
        for column in range(3):
            with_p, with_q = axes[p, column], axes[q, column]
            axes[p, column], axes[q, column] = cosine * with_p - sine * with_q, sine * with_p + cosine * with_q


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _fit_frames(
    start: int,
    stop: int,
    xyz: np.ndarray,
    neighbours: np.ndarray,
    frames: np.ndarray,
    radii: np.ndarray,
    shapes: np.ndarray,
) -> None:
    k = neighbours.shape[1]
    mean, offset, spread, axes = np.empty(3), np.empty(3), np.empty((3, 3)), np.empty((3, 3))
    for point in range(start, stop):
        mean[:], spread[:] = 0, 0
        for slot in range(k):
            for axis in range(3):
                offset[axis] = xyz[neighbours[point, slot], axis] - xyz[point, axis]
                mean[axis] += offset[axis]
            for row in range(3):
                for column in range(3):
                    spread[row, column] += offset[row] * offset[column]
        radius = radii[point] = np.sqrt(max((spread[0, 0] + spread[1, 1] + spread[2, 2]) / k, 1e-200))
        for axis in range(3):
            mean[axis] /= k * radius
        for row in range(3):
            for column in range(3):
                spread[row, column] = spread[row, column] / (k * radius * radius) - mean[row] * mean[column]
        _diagonalise(spread, axes)
        for axis in range(3):
            rank = 0
            for other in range(3):
                rank += (spread[other, other], other) > (spread[axis, axis], axis)
            shift = mean[0] * axes[axis, 0] + mean[1] * axes[axis, 1] + mean[2] * axes[axis, 2]
            for column in range(3):
                frames[point, rank, column] = np.copysign(1.0, shift) * axes[axis, column]
            shapes[point, rank], shapes[point, 3 + rank] = np.sqrt(max(spread[axis, axis], 0.0)), abs(shift)


@njit(cache=True, inline="always")
def _along(frames: np.ndarray, point: int, axis: int, x: float, y: float, z: float) -> float:
    return frames[point, axis, 0] * x + frames[point, axis, 1] * y + frames[point, axis, 2] * z


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _describe_edges(
    start: int,
    stop: int,
    xyz: np.ndarray,
    neighbours: np.ndarray,
    frames: np.ndarray,
    radii: np.ndarray,
    edges: np.ndarray,
) -> None:
    for i in range(start, stop):
        per_radius = 1 / radii[i]
        for slot in range(neighbours.shape[1]):
            j = neighbours[i, slot]
            x = np.float32((xyz[j, 0] - xyz[i, 0]) * per_radius)
            y = np.float32((xyz[j, 1] - xyz[i, 1]) * per_radius)
            z = np.float32((xyz[j, 2] - xyz[i, 2]) * per_radius)
            signed = (
                _along(frames, i, 0, x, y, z),
                _along(frames, i, 1, x, y, z),
                _along(frames, i, 2, x, y, z) * np.float32(2),
                _along(frames, j, 0, x, y, z),
                _along(frames, j, 2, x, y, z) * np.float32(2),
                _along(frames, i, 2, frames[j, 2, 0], frames[j, 2, 1], frames[j, 2, 2]),
            )
            # An axis's sign is noise where the neighbourhood is symmetric, so sizes are given as well.
            for channel in range(6):
                edges[i, slot, channel], edges[i, slot, 6 + channel] = signed[channel], abs(signed[channel])
            edges[i, slot, 12] = np.sqrt(x * x + y * y + z * z)
            edges[i, slot, 13] = abs(_along(frames, i, 0, frames[j, 0, 0], frames[j, 0, 1], frames[j, 0, 2]))
            edges[i, slot, 14] = abs(_along(frames, i, 0, frames[j, 2, 0], frames[j, 2, 1], frames[j, 2, 2]))
            edges[i, slot, 15] = 4 * (radii[j] - radii[i]) / (radii[j] + radii[i])
