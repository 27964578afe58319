"""Voxel grids kept in a hash table, so that empty space and far strays cost nothing."""

from typing import NamedTuple

import numpy as np
from numba import njit

from kdss.tree import as_points


class Voxels(NamedTuple):
    """The V occupied cells of a grid over N points.

    Attributes:
        centroids: (V, 3) float64, the mean of each cell's points.
        counts: (V,) points in each cell.
        of_point: (N,) int32, each point's cell.
    """

    centroids: np.ndarray
    counts: np.ndarray
    of_point: np.ndarray


def voxelise(xyz: np.ndarray, size: float, anchor: np.ndarray | None = None) -> Voxels:
    """Group (N, 3) finite points, N > 0, into cubes of side `size`, in the order in which the cubes are first met.

    One cube of the grid is centred on the (3,) `anchor`, by default near the middle of the points.
    """
    xyz = as_points(xyz)
    origin = np.median(xyz[:: len(xyz) // 1024 + 1], axis=0) - size / 2
    if anchor is not None:  # The origin stays among the points, so a far anchor costs no precision.
        origin += (anchor - size / 2 - origin) % size
    of_point = np.empty(len(xyz), np.int32)
    sums = _sum_cells(xyz, origin, 1 / size, of_point)
    return Voxels(sums[:, :3] / sums[:, 3:] + origin, sums[:, 3].astype(np.int64), of_point)


def voxel_size_for(xyz: np.ndarray, count: float) -> float:
    """The side at which about `count` cubes hold the (N, 3) points, strays apart.

    If the cloud has too few distinct points for that, the side is one that keeps nearly all of them apart.
    """
    wanted = int(24 * count) + 1024
    sample = xyz if len(xyz) <= wanted else xyz[np.random.default_rng(0).integers(len(xyz), size=wanted)]
    spread = float(np.median(np.abs(sample - np.median(sample, axis=0)).max(axis=1))) or float(np.ptp(sample, 0).max())
    size, previous = (2 * spread or 1.0) / np.sqrt(count), 0.0
    for _ in range(12):
        counts = np.sort(voxelise(sample, size).counts)
        occupied = len(counts) - int(np.searchsorted(np.cumsum(counts), 0.01 * len(sample)))
        if abs(occupied / count - 1) < 0.05 or (occupied == previous < count):
            break
        size, previous = size * np.sqrt(occupied / count), occupied  # Scans are surfaces.
    return float(size)


@njit(cache=True, nogil=True)
def bounds(xyz: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (3,) lowest and highest coordinates of (N, 3) points. numpy is slow along the long axis."""
    low, high = np.full(3, np.inf), np.full(3, -np.inf)
    for point in range(len(xyz)):
        for axis in range(3):
            low[axis], high[axis] = min(low[axis], xyz[point, axis]), max(high[axis], xyz[point, axis])
    return low, high


@njit(cache=True, inline="always")
def _find(table: np.ndarray, x: int, y: int, z: int) -> int:
    """The row of `table` (x, y, z, cell) that holds a cell, or the free row where it belongs."""
    mask = len(table) - 1
    row = (x * 0x2545F4914F6CDD1D + y * 0x5851F42D4C957F2D + z * 0x14057B7EF767814F) >> 32 & mask
    while table[row, 3] >= 0 and (table[row, 0] != x or table[row, 1] != y or table[row, 2] != z):
        row = (row + 1) & mask
    return row


@njit(cache=True, nogil=True)
def _sum_cells(xyz: np.ndarray, origin: np.ndarray, per_unit: float, of_point: np.ndarray) -> np.ndarray:
    """(V, 4): each cell's sum of offsets from `origin`, and its count."""
    table, sums = np.full((8192, 4), -1, np.int64), np.zeros((4096, 4))
    done, cells = 0, 0
    while True:
        done, cells = _fill(xyz, origin, per_unit, of_point, table, sums, done, cells)
        if done == len(xyz):
            return sums[:cells]
        full, table = table, np.full((2 * len(table), 4), -1, np.int64)
        sums = np.concatenate((sums, np.zeros_like(sums)))
        for old in range(len(full)):
            if full[old, 3] >= 0:
                new = _find(table, full[old, 0], full[old, 1], full[old, 2])
                for column in range(4):
                    table[new, column] = full[old, column]


@njit(cache=True, nogil=True)
def _fill(
    xyz: np.ndarray,
    origin: np.ndarray,
    per_unit: float,
    of_point: np.ndarray,
    table: np.ndarray,
    sums: np.ndarray,
    start: int,
    cells: int,
) -> tuple[int, int]:
    """Add points from `start` on until `sums` is full. Returns the points done and the cells in use."""
    for point in range(start, len(xyz)):
        dx, dy, dz = xyz[point, 0] - origin[0], xyz[point, 1] - origin[1], xyz[point, 2] - origin[2]
        x, y, z = _cell(dx * per_unit), _cell(dy * per_unit), _cell(dz * per_unit)
        row = _find(table, x, y, z)
        if table[row, 3] < 0:
            if cells == len(sums):
                return point, cells
            table[row, 0], table[row, 1], table[row, 2], table[row, 3] = x, y, z, cells
            cells += 1
        cell = of_point[point] = table[row, 3]
        sums[cell, 0] += dx
        sums[cell, 1] += dy
        sums[cell, 2] += dz
        sums[cell, 3] += 1
    return len(xyz), cells


@njit(cache=True, inline="always")
def _cell(coordinate: float) -> int:
    return int(np.floor(min(max(coordinate, -1e18), 1e18)))
