"""Farthest-point order and ball queries, for batches of blocks of a few thousand points."""

import numpy as np
from numba import njit

from kdss.parallel import in_parallel


def farthest_first(blocks: np.ndarray) -> np.ndarray:
    """(B, N) int64: each of the (B, N, 3) blocks' rows, ordered so that every prefix is a farthest-point sample.

    It starts from the point farthest from the mean, so the order in which points come does not matter.
    """
    centred = blocks - blocks.mean(axis=1, keepdims=True, dtype=np.float64)
    first = np.einsum("bni,bni->bn", centred, centred).argmax(axis=1)
    order = np.empty(blocks.shape[:2], np.int64)
    in_parallel(_farthest_first, len(blocks), _by_axis(blocks), first, order)
    return order


def ball_query(blocks: np.ndarray, centres: np.ndarray, radius: float, k: int) -> np.ndarray:
    """(B, M, k) int32: the first `k` rows of (B, N, 3) `blocks` within `radius` of each of (B, M, 3) `centres`.

    A ball with fewer repeats them. An empty ball gets the nearest point.
    """
    found = np.empty((*centres.shape[:2], k), np.int32)
    centres = np.ascontiguousarray(centres, np.float32)
    in_parallel(_ball_query, len(blocks), _by_axis(blocks), centres, np.float32(radius**2), found)
    return found


def _by_axis(blocks: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(blocks.transpose(0, 2, 1), np.float32)


@njit(cache=True, nogil=True)
def _farthest_first(start: int, stop: int, blocks: np.ndarray, first: np.ndarray, order: np.ndarray) -> None:
    count = blocks.shape[2]
    distances = np.empty(count, np.float32)
    bits = distances.view(np.int32)  # The compiler vectorises the maximum of integers, but not of floats.
    for block in range(start, stop):
        xs, ys, zs = blocks[block, 0].copy(), blocks[block, 1].copy(), blocks[block, 2].copy()
        rows, chosen = np.arange(count), first[block]
        distances[:] = np.inf
        for left in range(count - 1, -1, -1):
            x, y, z, order[block, count - 1 - left] = xs[chosen], ys[chosen], zs[chosen], rows[chosen]
            xs[chosen], ys[chosen], zs[chosen] = xs[left], ys[left], zs[left]
            rows[chosen], distances[chosen] = rows[left], distances[left]
            for row in range(left):
                dx, dy, dz = xs[row] - x, ys[row] - y, zs[row] - z
                distances[row] = min(distances[row], dx * dx + dy * dy + dz * dz)
            farthest = 0
            for row in range(left):
                farthest = max(farthest, int(bits[row]) << 32 | row)
            chosen = farthest & 0xFFFFFFFF


@njit(cache=True, nogil=True)
def _ball_query(
    start: int, stop: int, blocks: np.ndarray, centres: np.ndarray, limit: float, found: np.ndarray
) -> None:
    count, k = blocks.shape[2], found.shape[2]
    distances, inside = np.empty(count, np.float32), np.zeros(count + 8, np.uint8)
    words = inside[: (count + 7) // 8 * 8].view(np.uint64)  # Most points are outside, so skip eight at a time.
    for block in range(start, stop):
        xs, ys, zs = blocks[block, 0], blocks[block, 1], blocks[block, 2]
        for centre in range(centres.shape[1]):
            x, y, z = centres[block, centre, 0], centres[block, centre, 1], centres[block, centre, 2]
            for row in range(count):
                dx, dy, dz = xs[row] - x, ys[row] - y, zs[row] - z
                distances[row] = dx * dx + dy * dy + dz * dz
                inside[row] = distances[row] <= limit
            ball, filled = found[block, centre], 0
            for word in range(len(words)):
                if words[word]:
                    for row in range(8 * word, 8 * word + 8):
                        if filled < k:
                            ball[filled] = row
                            filled += inside[row]
                    if filled == k:
                        break
            if not filled:
                ball[0], filled = distances.argmin(), 1
            for place in range(filled, k):
                ball[place] = ball[place - filled]
