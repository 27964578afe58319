"""Groups nodes into leaves by average linkage over the edges that the network has judged."""

from typing import NamedTuple

import numpy as np
from numba import njit

import kdss

_THRESHOLDS = (0.97, 0.9, 0.75)
_FRAGMENT = 0.2
_FEWEST_NODES = 4


class Links(NamedTuple):
    """E edges: their (E,) two ends, and the (E,) probability that both are on one leaf."""

    sources: np.ndarray
    targets: np.ndarray
    same_leaf: np.ndarray


def group_leaves(xyz: np.ndarray, on_leaf: np.ndarray, log_sizes: np.ndarray, links: Links) -> np.ndarray:
    """(M,) int32 leaves numbered from 1, largest first, and 0 for the nodes that are not `on_leaf`.

    `log_sizes` is the (M,) logarithm of the number of nodes that the network expects on each node's leaf. A group
    far smaller than that is a fragment, and joins the group that it is most likely part of.
    """
    leaves = np.zeros(len(xyz), np.int32)
    rows = np.flatnonzero(on_leaf)
    if not len(rows):
        return leaves
    place = np.cumsum(on_leaf) - 1
    inside = on_leaf[links.sources] & on_leaf[links.targets]
    edges = place[links.sources[inside]], place[links.targets[inside]], links.same_leaf[inside].astype(np.float64)
    groups, whole = _agglomerate(*edges, log_sizes[rows].astype(np.float64))
    groups = np.unique(groups, return_inverse=True)[1]
    if whole.any() and not whole.all():  # What is left of the fragments touches no leaf: it joins the nearest.
        groups[~whole] = groups[whole][kdss.nearest(xyz[rows[whole]], xyz[rows[~whole]], 1)[:, 0]]
    leaves[rows] = np.argsort(np.argsort(-np.bincount(groups), kind="stable"))[groups] + 1
    return leaves


@njit(cache=True, inline="always")
def _root(parents: np.ndarray, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@njit(cache=True, nogil=True)
def _contract(parents: np.ndarray, ends: np.ndarray, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Move (E, 2) edges onto their groups, and add up the (E, 2) probabilities and counts of parallel ones."""
    count = len(parents)
    first, following = np.full(count, -1), np.empty(len(ends), np.int64)
    for edge in range(len(ends)):
        a, b = _root(parents, ends[edge, 0]), _root(parents, ends[edge, 1])
        if a != b:
            ends[edge, 1], following[edge], first[min(a, b)] = max(a, b), first[min(a, b)], edge
    new_ends, new_sums, place, kept = np.empty_like(ends), np.zeros_like(sums), np.full(count, -1), 0
    for a in range(count):
        edge, since = first[a], kept
        while edge >= 0:
            b = ends[edge, 1]
            if place[b] < since:
                new_ends[kept, 0], new_ends[kept, 1], place[b] = a, b, kept
                kept += 1
            new_sums[place[b], 0] += sums[edge, 0]
            new_sums[place[b], 1] += sums[edge, 1]
            edge = following[edge]
    return new_ends[:kept], new_sums[:kept]


@njit(cache=True, inline="always")
def _is_fragment(size: float, summed_log_sizes: float) -> bool:
    return size < max(_FEWEST_NODES, _FRAGMENT * np.exp(summed_log_sizes / size))


@njit(cache=True, nogil=True)
def _agglomerate(
    sources: np.ndarray, targets: np.ndarray, same_leaf: np.ndarray, log_sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's group, and whether that is a whole leaf.

    In each round a group joins its likeliest larger neighbour. Since none joins a smaller one, a few doubtful nodes
    cannot chain two leaves together.
    """
    count = len(log_sizes)
    parents, sizes = np.arange(count), np.ones(count)
    ends, sums = np.empty((len(sources), 2), np.int64), np.ones((len(sources), 2))
    for edge in range(len(sources)):
        ends[edge, 0], ends[edge, 1], sums[edge, 0] = sources[edge], targets[edge], same_leaf[edge]
    for stage in range(len(_THRESHOLDS) + 1):
        merged = True
        while merged:
            ends, sums = _contract(parents, ends, sums)
            best, partners, merged = np.zeros(count), np.full(count, -1), False
            for edge in range(len(ends)):
                a, b = ends[edge, 0], ends[edge, 1]
                small, large = (a, b) if sizes[a] < sizes[b] else (b, a)
                score = sums[edge, 0] / sums[edge, 1]
                if stage < len(_THRESHOLDS):
                    may_join = score > _THRESHOLDS[stage]
                else:
                    may_join = _is_fragment(sizes[small], log_sizes[small])
                if may_join and score >= best[small]:
                    best[small], partners[small] = score, large
            for small in range(count):
                if partners[small] >= 0:
                    large, merged = _root(parents, partners[small]), True
                    parents[small] = large
                    sizes[large] += sizes[small]
                    log_sizes[large] += log_sizes[small]
    whole = np.empty(count, np.bool_)
    for node in range(count):
        group = parents[node] = _root(parents, node)
        whole[node] = not _is_fragment(sizes[group], log_sizes[group])
    return parents, whole
