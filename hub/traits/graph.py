"""A cloud thinned to a few thousand linked nodes, which shows what hangs together."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from hub.traits.groups import norm
from kdss import nearest, voxel_size_for, voxelise

LINK = 2.5
"""Nodes are linked up to this many cells apart."""


class Graph(NamedTuple):
    """A cloud thinned to V nodes on a grid of side `cell`, with the (V, k) `neighbours` and `distances` of each."""

    xyz: np.ndarray
    of_point: np.ndarray
    is_stem: np.ndarray
    cell: float
    neighbours: np.ndarray
    distances: np.ndarray

    def links(self, among: np.ndarray, costs: np.ndarray | float = 1.0) -> csr_array:
        """The sparse matrix of the links between the nodes in the mask `among`."""
        linked = (self.distances <= LINK * self.cell) & among[:, None] & among[self.neighbours]
        starts = np.append(0, np.cumsum(linked.sum(axis=1)))
        values = ((self.distances + 1e-12) * costs)[linked]
        return csr_array((values, self.neighbours[linked], starts), shape=(len(among), len(among)))

    def clumps(self, among: np.ndarray) -> np.ndarray:
        """(V,) connected components. Each node outside the mask `among` is one of its own."""
        return connected_components(self.links(among), directed=False)[1]


def build_graph(xyz: np.ndarray, is_stem: np.ndarray, nodes: float) -> Graph:
    """Thin (N, 3) points to about `nodes` nodes. No node mixes stem with other organs."""
    cell = voxel_size_for(xyz, max(nodes, 1))
    of_point, parts, stem_nodes = np.empty(len(xyz), np.int64), [np.empty((0, 3))], 0
    for rows in (np.flatnonzero(is_stem), np.flatnonzero(~is_stem)):
        if len(rows):
            voxels = voxelise(xyz[rows], cell)
            of_point[rows] = voxels.of_point + len(parts[-1])
            parts.append(voxels.centroids)
            stem_nodes += len(voxels.centroids) * is_stem[rows[0]]
    centres = np.concatenate(parts)
    neighbours = nearest(centres, centres, 10)[:, 1:]
    distances = norm(centres[neighbours] - centres[:, None])
    return Graph(centres, of_point, np.arange(len(centres)) < stem_nodes, cell, neighbours, distances)


def connected_leaves(xyz: np.ndarray) -> np.ndarray:
    """(N,) leaf numbers from 1 for (N, 3) leaf points: each clump is a leaf, unless it is a speck, which gets 0."""
    graph = build_graph(xyz, np.zeros(len(xyz), bool), min(len(xyz) / 2, max(10_000, len(xyz) / 100)))
    clump = graph._replace(cell=0.55 * graph.cell).clumps(np.ones(len(graph.xyz), bool))
    sizes = np.bincount(clump)
    is_large = sizes >= min(max(4, sizes.max() / 100), sizes.max())
    return (np.cumsum(is_large) * is_large)[clump][graph.of_point]
