"""Nearest neighbours in feature space, where a tree is no help."""

import numpy as np
import torch
from numba import njit
from torch import Tensor

from kdss.parallel import in_parallel
from models.layers.dense import as_array
from models.layers.tiles import ROWS, multiply, pack

_LANES = 128
_FAR = np.float32(1e30)


def feature_neighbours(x: Tensor, k: int) -> Tensor:
    """(B, N, min(k, N)) int32: each point's nearest in its block of (B, N, C) `x`, itself included, in no order."""
    k = min(k, x.shape[1])
    x = x.detach().float()
    x = x - x.mean(dim=1, keepdim=True)  # Distances come from dot products, which lose digits far from the origin.
    if not x.is_cpu or k > _LANES:
        with torch.autocast(x.device.type, enabled=False):
            return torch.cdist(x, x).topk(k, largest=False, sorted=False).indices.int()
    found = np.zeros((*x.shape[:2], k), np.int32)
    in_parallel(_search, x.shape[0] * x.shape[1], as_array(x), found, grain=512)
    return torch.from_numpy(found)


@njit(cache=True, nogil=True, fastmath=True)
def _search(start: int, stop: int, x: np.ndarray, found: np.ndarray) -> None:
    _, count, channels = x.shape
    padded = -(-count // _LANES) * _LANES
    distances = np.empty((ROWS, padded), np.float32)
    minima, lanes = np.empty(_LANES, np.float32), np.empty(_LANES + 1, np.int32)
    values, columns = np.empty(padded + 1, np.float32), np.empty(padded + 1, np.int32)
    for block in range(start // count, -(-stop // count)):
        # |p - q|² less |p|², which is the same along a row, is one linear layer.
        weight, bias = np.zeros((padded, channels), np.float32), np.full(padded, _FAR)
        for point in range(count):
            length = np.float32(0)
            for channel in range(channels):
                weight[point, channel] = -2 * x[block, point, channel]
                length += x[block, point, channel] ** 2
            bias[point] = length
        panels, last = pack(weight, bias), min(stop - block * count, count)
        for first in range(max(start - block * count, 0), last, ROWS):
            rows = min(ROWS, last - first)
            multiply(0, rows, x[block, first:], panels, -_FAR, distances)
            for row in range(rows):
                _smallest(distances[row], minima, lanes, values, columns, found[block, first + row])


@njit(cache=True, inline="always")
def _limit(values: np.ndarray, count: int, k: int) -> np.float32:
    """A value with at least `k` of the first `count` values at or below it, and if possible no more."""
    low, high = _FAR, -_FAR
    for index in range(count):
        low, high = min(low, values[index]), max(high, values[index] if values[index] < _FAR else -_FAR)
    for _ in range(40):
        middle, below = np.float32(0.5) * (low + high), np.int32(0)
        for index in range(count):
            below = np.int32(below + np.int32(values[index] <= middle))
        if below == k:
            return middle
        low, high = (low, middle) if below > k else (middle, high)
    return high


@njit(cache=True, inline="always")
def _smallest(
    row: np.ndarray, minima: np.ndarray, lanes: np.ndarray, values: np.ndarray, columns: np.ndarray, found: np.ndarray
) -> None:
    """The columns of the k smallest values of `row`. They all lie in the k lanes with the smallest minima."""
    k = len(found)
    for lane in range(_LANES):
        minima[lane] = row[lane]
    for first in range(_LANES, len(row), _LANES):
        for lane in range(_LANES):
            minima[lane] = min(minima[lane], row[np.uint32(first + lane)])
    limit, chosen, kept = _limit(minima, _LANES, k), np.uint32(0), np.uint32(0)
    for lane in range(_LANES):
        lanes[chosen] = lane
        chosen = np.uint32(chosen + np.uint32(minima[lane] <= limit))
    for first in range(0, len(row), _LANES):
        for index in range(chosen):
            column = np.uint32(first + lanes[index])
            columns[kept] = column
            kept = np.uint32(kept + np.uint32(row[column] <= limit))
    for index in range(kept):
        values[index] = row[np.uint32(columns[index])]
    limit, taken = _limit(values, kept, k), 0
    for index in range(kept):
        if taken < k:
            found[taken] = columns[index]
            taken += values[index] < limit
    for index in range(kept):
        if taken == k:
            break
        found[taken] = columns[index]
        taken += values[index] == limit
