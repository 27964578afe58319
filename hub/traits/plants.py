"""Tells the plants in a scan apart, and leaves out strays and detached leaves.

Plants that stand apart are found from the gaps between them. Those whose canopies touch are then told apart by their
feet, which needs the up direction.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from hub.traits.groups import Groups, norm
from kdss import nearest, voxel_size_for, voxelise

NO_PLANT = -1
LINK = 2.5
"""Nodes are linked up to this many cells apart."""
SOLID_NODES = 4
"""A smaller clump may be noise, so it does not count towards a plant's extent."""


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


def find_stands(graph: Graph, leaf: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each node's stand (a plant, or several that touch) or NO_PLANT, and whether the node is part of a solid clump.

    `leaf` (V,) is each node's leaf from 0, or -1.
    """
    clump = graph.clumps(np.ones(len(leaf), dtype=bool))
    solid = np.bincount(clump)[clump] >= min(SOLID_NODES, np.bincount(clump).max())
    clump = _join_near_clumps(graph.xyz, clump, solid)
    clumps = Groups(clump, clump.max() + 1)
    stem_nodes = np.bincount(clump, graph.is_stem)
    pairs = np.unique(clump[leaf >= 0] * (leaf.max() + 1) + leaf[leaf >= 0])
    leaf_counts = np.bincount(pairs // max(leaf.max() + 1, 1), minlength=len(clumps))
    is_plant = stem_nodes >= np.maximum(0.01 * clumps.sizes, 2)
    # The largest is a plant on any evidence. The others need two leaves, unless the whole scan is leafless.
    largest = (clumps.sizes * (is_plant if is_plant.any() else 1)).argmax()
    is_plant &= (leaf_counts >= min(2, leaf_counts[largest] * 2)) & (clumps.sizes >= max(12, clumps.sizes.max() / 200))
    is_plant[largest] = True

    stand = np.where(is_plant, np.cumsum(is_plant) - 1, NO_PLANT)[clump]
    placed, loose = np.flatnonzero(stand >= 0), np.flatnonzero(stand < 0)
    if len(loose):
        closest = np.zeros(len(stand), dtype=int)
        closest[loose] = placed[nearest(graph.xyz[placed], graph.xyz[loose], 1)[:, 0]]
        gaps = norm(graph.xyz - graph.xyz[closest])
        contact = clumps.ranked(clumps.order(gaps), 0)[clump[loose]]
        near = gaps[contact] < 0.15 * _diameters(graph.xyz, clumps)[clump[closest[contact]]]
        stand[loose] = np.where(near, stand[closest[contact]], NO_PLANT)
    return stand, solid


def _diameters(xyz: np.ndarray, groups: Groups) -> np.ndarray:
    return 3 * np.sqrt(groups.mean(norm(xyz - groups.mean(xyz)[groups.of_row]) ** 2))


def _join_near_clumps(xyz: np.ndarray, clump: np.ndarray, solid: np.ndarray) -> np.ndarray:
    """Occlusion breaks a plant into clumps. Join those whose gap is small beside the smaller of the two."""
    clumps = Groups(clump, clump.max() + 1)
    candidates = np.unique(clump[solid])
    if len(candidates) < 2:
        return clump
    reaches = 0.35 * _diameters(xyz, clumps) + 1e-12
    joined, tree = np.arange(len(clumps)), KDTree(xyz)
    members = np.split(np.argsort(clump, kind="stable"), clumps.starts[1:])
    for own in candidates[np.argsort(reaches[candidates], kind="stable")[:-1]]:
        points, reach = xyz[members[own]], reaches[own]
        centre = points.mean(axis=0)
        around = np.array(tree.query_ball_point(centre, norm(points - centre).max() + reach))
        around = around[(reaches[clump[around]] >= reach) & (clump[around] != own)]
        gaps, _ = KDTree(points).query(xyz[around], distance_upper_bound=reach)
        touched = np.unique(joined[clump[around[gaps < reach]]])
        joined[np.isin(joined, touched)] = joined[own]
    return np.unique(joined, return_inverse=True)[1][clump]


def split_stands(graph: Graph, stand: np.ndarray, solid: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Each node's plant or NO_PLANT. A stand with several feet is shared among them along its stems."""
    height = graph.xyz @ up
    plant, count = stand.copy(), stand.max() + 1
    stands = [np.flatnonzero(stand == index) for index in range(count)]
    low, tall = np.zeros(len(stand), dtype=bool), np.zeros(count)
    for index, nodes in enumerate(stands):
        stems = nodes[graph.is_stem[nodes] & solid[nodes]]
        if len(stems):
            floor = height[stems].min()
            tall[index] = height[nodes[solid[nodes]]].max() - floor
            low[stems] = height[stems] < floor + 0.3 * tall[index]
    piece = graph.clumps(low)
    for index, nodes in enumerate(stands):
        feet = _feet(graph, nodes, piece, low, up, tall[index])
        if len(feet) > 1:
            shares = _share_out(graph, nodes, feet)
            plant[nodes] = np.where(shares == 0, index, count + shares - 1)
            count += len(feet) - 1
    return plant


def _feet(
    graph: Graph, nodes: np.ndarray, piece: np.ndarray, low: np.ndarray, up: np.ndarray, tall: float
) -> list[np.ndarray]:
    """The nodes of each stem that rises from the ground, apart from the others, with no leaf at its lower end."""
    stems, others = nodes[low[nodes]], graph.xyz[nodes[~graph.is_stem[nodes]]]
    names, sizes = np.unique(piece[stems], return_counts=True)
    if len(names) < 2:
        return []
    floor = (graph.xyz[stems] @ up).min()
    feet: list[np.ndarray] = []
    soles: list[np.ndarray] = []
    for name in names[np.argsort(-sizes, kind="stable")][: (sizes >= 3).sum()]:
        foot = stems[piece[stems] == name]
        heights = graph.xyz[foot] @ up - floor
        sole = graph.xyz[foot[heights.argmin()]]
        rise = graph.xyz[foot[heights < heights.min() + 0.15 * tall]].mean(axis=0) - sole
        stands_up = heights.min() < 0.12 * tall and np.ptp(heights) > 0.12 * tall and rise @ up >= 0.6 * norm(rise)
        is_bare = not len(others) or norm(others - sole).min() > 1.2 * graph.cell
        if stands_up and is_bare and all(norm(np.cross(sole - other, up)) > 0.12 * tall for other in soles):
            feet.append(foot)
            soles.append(sole)
    return feet


def _share_out(graph: Graph, nodes: np.ndarray, feet: list[np.ndarray]) -> np.ndarray:
    """The foot that each of `nodes` is nearest to, where a route over leaves costs more than one along stems."""
    among, foot_of = np.zeros(len(graph.xyz), dtype=bool), np.full(len(graph.xyz), -1)
    among[nodes] = True
    for index, foot in enumerate(feet):
        foot_of[foot] = index
    links = graph.links(among, np.where(graph.is_stem[:, None] & graph.is_stem[graph.neighbours], 1, 8))
    sources = dijkstra(links, False, np.concatenate(feet), return_predecessors=True, min_only=True)[2][nodes]
    reached = sources >= 0
    return foot_of[sources[reached]][nearest(graph.xyz[nodes[reached]], graph.xyz[nodes], 1)[:, 0]]
