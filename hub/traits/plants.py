"""Tells the plants in a scan apart, and leaves out strays and detached leaves.

Plants that stand apart are found from the gaps between them. Those whose canopies touch are then told apart by their
feet, which needs the up direction.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from hub.traits.graph import Graph
from hub.traits.groups import Groups, norm
from kdss import nearest

NO_PLANT = -1
SOLID_NODES = 4
"""A smaller clump may be noise, so it does not count towards a plant's extent."""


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
    diameters = _diameters(xyz, clumps) + 1e-12
    reaches = np.maximum(0.35 * diameters, np.minimum(diameters, 0.1 * diameters.max()))
    joined, tree = np.arange(len(clumps)), KDTree(xyz)
    members = clumps.members()
    for own in candidates[np.argsort(reaches[candidates], kind="stable")[:-1]]:
        points, reach = xyz[members[own]], reaches[own]
        centre = points.mean(axis=0)
        around = np.array(tree.query_ball_point(centre, norm(points - centre).max() + reach))
        around = around[(reaches[clump[around]] >= reach) & (clump[around] != own)]
        gaps, _ = KDTree(points).query(xyz[around], distance_upper_bound=reach)
        touched = np.unique(joined[clump[around[gaps < reach]]])
        joined[np.isin(joined, touched)] = joined[own]
    return np.unique(joined, return_inverse=True)[1][clump]


def sound_stems(graph: Graph, plant: np.ndarray, piece: np.ndarray) -> np.ndarray:
    """(V,) the stem nodes that are in no speck, judged by the largest `piece` of stem in their plant."""
    sizes = np.bincount(piece)[piece] * graph.is_stem
    largest = np.zeros(plant.max() + 2, int)
    np.maximum.at(largest, plant, sizes)
    return graph.is_stem & (sizes >= np.minimum(np.maximum(largest / 25, 3), largest)[plant])


def guess_plants(graph: Graph, stand: np.ndarray, piece: np.ndarray) -> np.ndarray:
    """Each node's plant before up is known, on the guess that each large `piece` of stem is one."""

    def large_pieces(nodes: np.ndarray) -> list[np.ndarray]:
        stems = nodes[graph.is_stem[nodes]]
        sizes = np.bincount(piece[stems], minlength=1)
        return [stems[piece[stems] == name] for name in np.flatnonzero(sizes >= max(sizes.max() / 4, 8))]

    return _divide(graph, stand, large_pieces)


def split_stands(graph: Graph, stand: np.ndarray, sound: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Each node's plant or NO_PLANT. A stand with several feet is shared among them. `sound` marks the stem nodes."""
    height = _above_ground(graph, sound & (stand >= 0), up)
    if stand.max() > 0:
        stand = _join_branches(graph.xyz, stand, *_levels(height, stand, sound))
    floor, tall = (level[stand] for level in _levels(height, stand, sound))
    low = sound & (height - floor < 0.3 * tall)
    piece, height = np.where(low, graph.clumps(low), -1), height - floor
    return _divide(graph, stand, lambda nodes: _feet(graph, nodes, piece, height, up, tall[nodes[0]]))


def _above_ground(graph: Graph, sound: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Each node's level. In a scene far wider than its plants are tall, the slope of the ground is taken out."""
    height = graph.xyz @ up
    piece = graph.clumps(sound)
    pieces = Groups(piece, piece.max() + 1)
    large = pieces.sizes >= max(pieces.sizes.max() / 4, 8)
    if large.sum() < 4:
        return height
    soles, tops = pieces.ranked(pieces.order(height), np.array([[0], [-1]]))[:, large]
    tall = np.median(height[tops] - height[soles])
    place = graph.xyz - height[:, None] * up
    place -= place[soles].mean(axis=0)
    if norm(place[soles]).max() < 2 * tall:
        return height
    # Least absolute errors pass over broken branches, and the ridge keeps a single row from tilting sideways.
    terms, weights = np.column_stack([place[soles], np.ones(len(soles))]), np.ones(len(soles))
    for _ in range(8):
        ridge = np.diag([1, 1, 1, 0]) * (0.5 * tall) ** 2 * weights.mean()
        plane = np.linalg.lstsq((terms.T * weights) @ terms + ridge, (terms.T * weights) @ height[soles])[0]
        weights = 1 / (np.abs(terms @ plane - height[soles]) + graph.cell)
    return height - place @ plane[:3]


def _levels(height: np.ndarray, stand: np.ndarray, sound: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The level of each stand's lowest stem, and the stand's height above it. NO_PLANT has the last place."""
    floor, top = np.full(stand.max() + 2, height.max()), np.full(stand.max() + 2, height.min())
    np.minimum.at(floor, stand[sound], height[sound])
    np.maximum.at(top, stand, height)
    return floor, top - floor


def _join_branches(xyz: np.ndarray, stand: np.ndarray, floor: np.ndarray, tall: np.ndarray) -> np.ndarray:
    """A small stand that hangs in the air beside a large one is a branch whose stem the scanner missed."""
    members = Groups(stand + 1, stand.max() + 2).members()[1:]
    sizes, joined = np.array([len(nodes) for nodes in members]), np.append(np.arange(len(members)), NO_PLANT)
    for own in np.argsort(-sizes, kind="stable"):
        hosts = np.append(sizes > 2 * sizes[own], False) & (floor[own] - floor > 0.15 * tall)
        if len(around := np.flatnonzero(hosts[stand])):
            gaps, _ = KDTree(xyz[members[own]]).query(xyz[around], distance_upper_bound=0.4 * tall[hosts].max())
            host = stand[around[gaps.argmin()]]
            if gaps.min() < 0.4 * tall[host]:
                joined[own] = joined[host]
    return np.unique(joined, return_inverse=True)[1][stand] - 1


def _divide(graph: Graph, stand: np.ndarray, find_feet: Callable[[np.ndarray], list[np.ndarray]]) -> np.ndarray:
    """Each node's plant, where each stand is shared among the feet that are found in its nodes."""
    plant, count = stand.copy(), 0
    for nodes in Groups(stand + 1, stand.max() + 2).members()[1:]:
        feet = find_feet(nodes)
        plant[nodes] = count + (_share_out(graph, nodes, feet) if len(feet) > 1 else 0)
        count += max(len(feet), 1)
    return plant


def _feet(
    graph: Graph, nodes: np.ndarray, piece: np.ndarray, height: np.ndarray, up: np.ndarray, tall: float
) -> list[np.ndarray]:
    """The nodes of each low `piece` of stem that rises from the ground, apart from the others and bare at its end."""
    stems = nodes[piece[nodes] >= 0]
    names, sizes = np.unique(piece[stems], return_counts=True)
    if len(names) < 2:
        return []
    others = KDTree(graph.xyz[nodes[~graph.is_stem[nodes]]])
    feet: list[np.ndarray] = []
    soles = np.empty((0, 3))
    for name in names[np.argsort(-sizes, kind="stable")][: (sizes >= 3).sum()]:
        foot = stems[piece[stems] == name]
        heights = height[foot]
        sole = graph.xyz[foot[heights.argmin()]]
        rise = graph.xyz[foot[heights < heights.min() + 0.15 * tall]].mean(axis=0) - sole
        stands_up = heights.min() < 0.12 * tall and np.ptp(heights) > 0.12 * tall and rise @ up >= 0.6 * norm(rise)
        is_bare = others.query(sole)[0] > 1.2 * graph.cell
        if stands_up and is_bare and (norm(np.cross(soles - sole, up)) > 0.12 * tall).all():
            feet.append(foot)
            soles = np.vstack([soles, sole])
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
