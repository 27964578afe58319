"""How phytonet labels a scan of any size: it finds the resolution, then looks at the nodes part by part."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

import kdss
from kdss.tree import morton_order
from loaders.progress import Progress, no_progress
from models.phytonet.leaves import Links, group_leaves
from models.phytonet.thinning import spread, steady_grid, thin

if TYPE_CHECKING:
    from models.phytonet.model import Phytonet

_FIRST_NODES = 6000
_MOST_REFINEMENTS = 5
_NODE_BUDGET = 60_000
_POINTS_PER_NODE = 25
_LONGEST_STEP = 16
_FEWEST_LEAF_NODES = 150
_SURE_SHARE, _SURE_NODES = 0.003, 300
_CELL_NODES = 200
_VIEW_SHARES = (1 / 3, 1 / 1.6, 1)
_VIEW_BUDGET = 30_000
# The neighbours that are judged on the finest level, and on the next, which reaches across holes.
_JUDGED_SLOTS = ((1, 3, 6, 11), (2, 4, 7, 10, 13, 15))


class View(NamedTuple):
    """For M nodes: (M, C) class probabilities, the (M,) log of the nodes on their leaf, and the judged edges."""

    probabilities: np.ndarray
    log_sizes: np.ndarray
    links: Links


def label_points(
    network: "Phytonet", xyz: np.ndarray, features: np.ndarray, progress: Progress
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(N,) labels, confidence and leaves of (N, 3) finite points with (N, channels) features."""
    size, anchor = steady_grid(xyz, _FIRST_NODES)
    for _ in range(1 + _MOST_REFINEMENTS):
        nodes = thin(xyz, size, anchor)
        seen = features[nodes.rows()] if features.size else features[: len(nodes.xyz)]
        view = _look(network, nodes.xyz, seen, progress if len(nodes.xyz) > _NODE_BUDGET else no_progress)
        finer = min(_refinement(network, view, max(_NODE_BUDGET, len(xyz) / _POINTS_PER_NODE)), _LONGEST_STEP)
        if finer < 1.5 or nodes.complete:
            break
        size /= np.sqrt(finer)

    views = [view]
    for index in range(network.settings.views - 1):
        if index == 0 or (index + 1) * len(nodes.xyz) < _VIEW_BUDGET:
            views.append(_look_again(network, nodes.xyz, seen, index))
    probabilities = np.mean([view.probabilities for view in views], axis=0)
    log_sizes = np.mean([view.log_sizes for view in views], axis=0)
    _drop_doubtful_background(probabilities, network.is_background)

    on_leaf = network.is_leaf[probabilities.argmax(axis=1)]
    leaves = group_leaves(nodes.xyz, on_leaf, log_sizes, _joined([view.links for view in views]))
    labelled = spread(xyz, nodes, probabilities, leaves, network.is_leaf)
    progress(len(xyz), len(xyz))
    return labelled


def _look_again(network: "Phytonet", xyz: np.ndarray, features: np.ndarray, index: int) -> View:
    """A second opinion on (M, 3) nodes, from a turned and mostly coarser grid, which takes in more of the plant."""
    share = _VIEW_SHARES[index % len(_VIEW_SHARES)]
    xyz = coarse = (xyz - xyz[0]) @ Rotation.random(rng=index).as_matrix()
    if share < 1:
        coarse = kdss.voxelise(xyz, kdss.voxel_size_for(xyz, max(share * len(xyz), 1))).centroids
    coarse = coarse[morton_order(coarse)]
    rows, back = kdss.nearest(xyz, coarse, 1)[:, 0], kdss.nearest(coarse, xyz, 1)[:, 0]
    probabilities, log_sizes, links = _look(network, coarse, features[rows], no_progress)
    links = Links(rows[links.sources], rows[links.targets], links.same_leaf)
    return View(probabilities[back], log_sizes[back] + np.log(len(xyz) / len(coarse)), links)


def _drop_doubtful_background(probabilities: np.ndarray, is_background: np.ndarray) -> None:
    """A pot or a patch of soil is unmistakable somewhere. Without that, the likeness is a round leaf's or a stalk's."""
    sure = np.count_nonzero(probabilities[:, is_background].sum(axis=1) > 0.9)
    if sure < min(_SURE_NODES, _SURE_SHARE * len(probabilities)):
        probabilities[:, is_background] *= 1e-6
        probabilities /= probabilities.sum(axis=1, keepdims=True)


def _refinement(network: "Phytonet", view: View, budget: float) -> float:
    """How many times more nodes the scan should have. Past the budget, leaves get fewer each."""
    within_budget = budget / len(view.log_sizes)
    log_sizes = view.log_sizes[network.is_leaf[view.probabilities.argmax(axis=1)]]
    if len(log_sizes) < 20:
        return within_budget / 2
    leaf_nodes = np.exp(np.median(log_sizes))
    return max(min(network.settings.leaf_nodes / leaf_nodes, within_budget), _FEWEST_LEAF_NODES / leaf_nodes)


def _look(network: "Phytonet", xyz: np.ndarray, features: np.ndarray, progress: Progress) -> View:
    probabilities = np.empty((len(xyz), len(network.is_leaf)), np.float32)
    log_sizes, links, done = np.empty(len(xyz), np.float32), [], 0
    for rows, own in _parts(xyz, network.settings.part_nodes):
        levels, inputs = network.inputs(xyz[rows], features[rows])
        logits, sizes, stages, graphs = network(levels, inputs)
        found = logits.softmax(dim=1).cpu().numpy()
        probabilities[rows[own]], log_sizes[rows[own]] = found[own], sizes.cpu().numpy()[own]
        judged = own & (found[:, network.is_leaf].sum(axis=1) > 0.2)
        for judge, x, graph, level, slots in zip(
            network.same_leaf, stages, graphs, levels, _JUDGED_SLOTS, strict=False
        ):
            sources = np.flatnonzero(judged)
            sources, places = np.repeat(sources, len(slots)), np.tile(slots, len(sources))
            same_leaf = judge(x, graph, network.tensor(sources), network.tensor(places)).sigmoid().cpu().numpy()
            links.append(Links(rows[sources], rows[level.neighbours[sources, places]], same_leaf))
            rows, judged = rows[level.seeds], judged[level.seeds]
        done += int(own.sum())
        progress(done, len(xyz))
    return View(probabilities, log_sizes, _joined(links))


def _joined(links: list[Links]) -> Links:
    return Links(*map(np.concatenate, zip(*links, strict=True)))


def _parts(xyz: np.ndarray, size: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """KD-SS parts of about `size` nodes with a margin: their rows, and which of those are the part's own."""
    if len(xyz) <= 1.5 * size:
        yield np.arange(len(xyz)), np.ones(len(xyz), bool)
        return
    cells = kdss.subsample(xyz, _CELL_NODES)
    centres = xyz[[cell[0] for cell in cells]]
    cell_of = kdss.nearest(centres, xyz, 1)[:, 0]  # The last KD-SS groups are scattered, and a cell must be compact.
    cells = np.split(np.argsort(cell_of, kind="stable"), np.cumsum(np.bincount(cell_of, minlength=len(cells)))[:-1])
    around = kdss.nearest(centres, centres, 24)
    for part in kdss.subsample(centres, size // _CELL_NODES):
        rows = np.sort(np.concatenate([cells[cell] for cell in np.union1d(part, around[part])]))
        yield rows, np.isin(cell_of[rows], part)
