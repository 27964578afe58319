"""The geometry that traits are read from: a sample of the scan, its leaves and its plants."""

import numpy as np
import pandas as pd

from hub.traits.blades import Blades, measure_blades
from hub.traits.groups import Groups, norm
from hub.traits.labels import Labels
from hub.traits.plants import NO_PLANT, build_graph, find_stands, split_stands
from hub.traits.up import Shape, estimate_up
from kdss import nearest, voxelise
from loaders.organs import BACKGROUND, FRUIT, LEAF, STEM

FEWEST_LEAF_POINTS = 5
PLANTS_FOR_UP = 12


class Survey:
    """Leaves and plants of a scan with at least one plant point. Lengths are in `size`, about `centre`.

    Attributes:
        instances: (N,) each row's leaf number, or 0.
        numbers: (L,) the leaves' numbers, rising.
        leaf_rows: The rows that are in a leaf; `leaves` groups them.
        blades: The L leaves, NaN for those with too few points.
        rows: The sample of the plants' rows; `xyz` are its points.
        graph: The sample, thinned.
        plant: Each node's plant from 0, or NO_PLANT.
        solid: Whether each node is sure to be no noise.
    """

    def __init__(self, xyz: np.ndarray, labels: Labels) -> None:
        self._scan, self._rng = xyz, np.random.default_rng(0)
        organs = labels.organs
        stems, others = np.flatnonzero(organs == STEM), np.flatnonzero((organs >= LEAF) & (organs <= FRUIT))
        most = max(30_000, len(xyz) // 40)
        self.rows = np.concatenate([self._sample(stems, most), self._sample(others, most)])
        probes = xyz[self.rows[:: len(self.rows) // 500 + 1]]
        self.centre = np.median(probes, axis=0)
        self.size = float(np.median(norm(probes - self.centre))) or 1.0
        self.rows = self._distinct(self.rows)
        self.xyz, self.is_stem = self.place(self.rows), organs[self.rows] == STEM
        self.background = self.place(self._sample(np.flatnonzero(organs == BACKGROUND), 2000))

        is_leaf = organs == LEAF
        self.separated = is_leaf.any() and (labels.instances is None or not (labels.instances[is_leaf] > 0).any())
        instances = self._connected_leaves(is_leaf) if self.separated else labels.instances
        self.instances = (
            np.zeros(len(xyz), int)
            if instances is None
            else np.where(is_leaf & (instances > 0), instances, 0).astype(int)
        )
        self.leaf_rows = np.flatnonzero(self.instances)
        leaf, self.numbers = pd.factorize(self.instances[self.leaf_rows], sort=True)
        self.leaves = Groups(leaf, len(self.numbers))
        self.blades = self._measure_blades()

        self.graph = build_graph(self.xyz, self.is_stem, min(len(self.xyz) / 3, max(3000, 40 * len(self.numbers))))
        self._node_leaf = np.full(len(self.graph.xyz), -1)
        in_leaf = self.instances[self.rows] > 0
        self._node_leaf[self.graph.of_point[in_leaf]] = np.searchsorted(
            self.numbers, self.instances[self.rows[in_leaf]]
        )
        self.plant, self.solid = find_stands(self.graph, self._node_leaf)

    def place(self, rows: np.ndarray) -> np.ndarray:
        """The points of these rows of the scan, in the survey's own coordinates."""
        return (self._scan.take(rows, axis=0) - self.centre) / self.size

    def settle(self, up: np.ndarray | None) -> tuple[np.ndarray, float]:
        """Tell touching plants apart and number all plants. Returns up, estimated if None, and how certain it is."""
        direction, certainty = estimate_up(self.shapes(), self.background) if up is None else (up, 1.0)
        stands, self.plant = self.plant, split_stands(self.graph, self.plant, self.solid, direction)
        if up is None and self.plant.max() > stands.max():
            direction, certainty = estimate_up(self.shapes(), self.background)
        # Plants are numbered along the axis on which they are spread the most, as along a row.
        centres = Groups(self.plant + 1, self.plant.max() + 2).mean(self.graph.xyz)[1:]
        ranks = centres[:, np.ptp(centres, axis=0).argmax()].argsort().argsort()
        self.plant = np.append(ranks, NO_PLANT)[self.plant]
        return direction, certainty

    def plant_of_leaves(self) -> np.ndarray:
        """(L,) the plant that each leaf's base is on or, for a leaf that was not measured, one of its points."""
        if self.plant.max() == self.plant.min() or not len(self.numbers):
            return np.full(len(self.numbers), self.plant[0])
        any_row = np.empty(len(self.numbers), int)
        any_row[self.leaves.of_row] = self.leaf_rows
        places = np.where(np.isfinite(self.blades.base), self.blades.base, self.place(any_row))
        return self.plant[nearest(self.graph.xyz, places, 1)[:, 0]]

    def plant_of_rows(self, rows: np.ndarray) -> np.ndarray:
        """The plant of each of these rows of the scan, or NO_PLANT."""
        if self.plant.max() == self.plant.min():
            return np.full(len(rows), self.plant[0])
        voxels = voxelise(self.place(rows), self.graph.cell)
        return self.plant[nearest(self.graph.xyz, voxels.centroids, 1)[:, 0]][voxels.of_point]

    def shapes(self) -> list[Shape]:
        """The largest plants, as the estimate of up takes them."""
        of_leaf = np.where(np.isfinite(self.blades.area), self.plant_of_leaves(), NO_PLANT)
        graph, shapes = self.graph, []
        for plant in np.argsort(-np.bincount(self.plant[self.plant >= 0]), kind="stable")[:PLANTS_FOR_UP]:
            own = (self.plant == plant) & self.solid
            blades = Blades(*(values[of_leaf == plant] for values in self.blades))
            stem = self.xyz[own[graph.of_point] & self.is_stem]
            shapes.append(Shape(stem, graph.xyz[own & ~graph.is_stem], graph.xyz[own], blades))
        return shapes

    def _sample(self, rows: np.ndarray, most: int) -> np.ndarray:
        return rows if len(rows) <= most else np.sort(self._rng.choice(rows, most, replace=False, shuffle=False))

    def _distinct(self, rows: np.ndarray) -> np.ndarray:
        """One row of each set that is in one place. Doubled points would hide how far apart the points are."""
        if not len(rows):
            return rows
        voxels = voxelise(self.place(rows), 1e-7)
        kept = np.empty(len(voxels.counts), int)
        kept[voxels.of_point] = rows
        return kept

    def _connected_leaves(self, is_leaf: np.ndarray) -> np.ndarray:
        """(N,) leaf numbers for labels that have none: each clump of leaf points is a leaf, unless it is a speck."""
        rows, instances = np.flatnonzero(is_leaf), np.zeros(len(is_leaf), int)
        graph = build_graph(
            self.place(rows), np.zeros(len(rows), bool), min(len(rows) / 2, max(20_000, len(rows) / 100))
        )
        clump = graph._replace(cell=0.7 * graph.cell).clumps(np.ones(len(graph.xyz), bool))
        sizes = np.bincount(clump)
        is_large = sizes >= min(max(4, sizes.max() / 100), sizes.max())
        instances[rows] = (np.cumsum(is_large) * is_large)[clump][graph.of_point]
        return instances

    def _measure_blades(self) -> Blades:
        count = len(self.numbers)
        blades = Blades(*np.full((3, count), np.nan), *np.full((4, count, 3), np.nan))
        # Beyond a few thousand points a leaf is measured no better.
        most = np.clip(60_000 / max(count, 1), 300, 3000)
        drawn = self._rng.random(len(self.leaf_rows), dtype=np.float32) < (most / self.leaves.sizes)[self.leaves.of_row]
        rows = self._distinct(self.leaf_rows[drawn])
        leaf = np.searchsorted(self.numbers, self.instances[rows])
        measured = np.bincount(leaf, minlength=count) >= FEWEST_LEAF_POINTS
        if measured.any():
            order = np.argsort(leaf, kind="stable")
            order = order[measured[leaf[order]]]
            groups = Groups((np.cumsum(measured) - 1)[leaf[order]], measured.sum())
            for whole, part in zip(
                blades, measure_blades(self.place(rows[order]), groups, self.xyz[self.is_stem]), strict=True
            ):
                whole[measured] = part
        return blades
