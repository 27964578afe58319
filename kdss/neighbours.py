"""Nearest neighbours in 3D."""

import numpy as np
from numba import njit

from kdss.parallel import in_parallel
from kdss.tree import BoxTree, as_points, box_distance, build_tree

_RUN = 16


def nearest(points: np.ndarray, queries: np.ndarray, k: int) -> np.ndarray:
    """(M, k) int32: for each of (M, 3) `queries`, the rows of its nearest among (N, 3) `points`, nearest first.

    With fewer than `k` points, the farthest is repeated.
    """
    among_themselves = queries is points
    points = as_points(points)
    queries = points if among_themselves else as_points(queries)
    if not len(points) or k < 1:
        raise ValueError("Finding neighbours needs at least one point, and k of at least 1.")
    tree = build_tree(points, _RUN)
    order = tree.rows if among_themselves else np.arange(len(queries))
    found = np.empty((len(queries), k), np.int32)
    in_parallel(_search, len(queries), tree, queries, order, found, grain=2000)
    return found


@njit(cache=True, nogil=True)
def _search(first: int, last: int, tree: BoxTree, queries: np.ndarray, order: np.ndarray, found: np.ndarray) -> None:
    points, rows, boxes, counts, first_leaf, run = tree
    k = min(found.shape[1], len(rows))
    best, slots = np.empty(k), np.zeros(k, np.int64)
    nodes, node_distances = np.empty(64, np.int64), np.empty(64)
    for turn in range(first, last):
        query = order[turn]
        x, y, z = queries[query, 0], queries[query, 1], queries[query, 2]
        # The previous query's neighbours bound the search, tightly when queries come in Morton order.
        limit = np.inf if turn == first else 0.0
        for seen in slots:
            limit = max(limit, (points[0, seen] - x) ** 2 + (points[1, seen] - y) ** 2 + (points[2, seen] - z) ** 2)
        limit = limit * (1 + 1e-12) + 1e-300
        nodes[0], node_distances[0], depth, filled = 1, 0.0, 1, 0
        while depth:
            depth -= 1
            node = nodes[depth]
            if node_distances[depth] >= limit:
                continue
            if node < first_leaf:
                left, right = box_distance(boxes, 2 * node, x, y, z), box_distance(boxes, 2 * node + 1, x, y, z)
                nodes[depth], node_distances[depth] = 2 * node + (left <= right), max(left, right)
                nodes[depth + 1], node_distances[depth + 1] = 2 * node + (left > right), min(left, right)
                depth += 2
                continue
            start = (node - first_leaf) * run
            for slot in range(start, start + counts[node]):
                distance = (points[0, slot] - x) ** 2 + (points[1, slot] - y) ** 2 + (points[2, slot] - z) ** 2
                if distance < limit:
                    filled = min(filled + 1, k)
                    place = filled - 1
                    while place and best[place - 1] > distance:
                        best[place], slots[place] = best[place - 1], slots[place - 1]
                        place -= 1
                    best[place], slots[place] = distance, slot
                    if filled == k:
                        limit = best[k - 1]
        for place in range(found.shape[1]):
            found[query, place] = rows[slots[min(place, k - 1)]]
