"""The geometry that traits are read from: a sample of the scan, its leaves and its plants."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from hub.traits.blades import Blades, measure_blades
from hub.traits.graph import build_graph, connected_leaves
from hub.traits.groups import Groups, norm
from hub.traits.labels import Labels
from hub.traits.plants import NO_PLANT, find_stands, guess_plants, sound_stems, split_stands
from hub.traits.up import Shape, estimate_up
from kdss import nearest, voxelise
from loaders.organs import BACKGROUND, FRUIT, LEAF, STEM

FEWEST_LEAF_POINTS = 5
PLANTS_FOR_UP = 12
FAR = 1e6
"""Strays are pulled in to this many times the scan's size, so that they cost the other points no precision."""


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
        stem_piece: Each stem node's connected piece of stem.
        separated: The labels had no leaves, so they were separated by connectivity.
    """

    def __init__(self, xyz: np.ndarray, labels: Labels) -> None:
        self._scan, self._rng = xyz, np.random.default_rng(0)
        organs = labels.organs
        stems, others = np.flatnonzero(organs == STEM), np.flatnonzero((organs >= LEAF) & (organs <= FRUIT))
        most = max(15_000, len(xyz) // 40)
        self.rows = np.concatenate([self._sample(stems, most), self._sample(others, most)])
        probes = xyz[self.rows[:: len(self.rows) // 500 + 1]]
        self.centre = np.median(probes, axis=0)
        self.size = float(np.median(np.abs(probes - self.centre).max(axis=1))) or 1.0
        self.rows = self._distinct(self.rows)
        self.xyz, self.is_stem = self.place(self.rows), organs[self.rows] == STEM
        self.background = self.place(self._sample(np.flatnonzero(organs == BACKGROUND), 2000))

        is_leaf = organs == LEAF
        self.instances = np.zeros(len(xyz), int)
        if labels.instances is not None:
            np.copyto(self.instances, labels.instances, "unsafe", where=is_leaf & (labels.instances > 0))
        self.separated = bool(is_leaf.any() and not self.instances.any())
        if self.separated:
            self.instances[is_leaf] = connected_leaves(self.place(np.flatnonzero(is_leaf)))
        self.leaf_rows = np.flatnonzero(self.instances)
        leaf, self.numbers = pd.factorize(self.instances[self.leaf_rows], sort=True)
        self.leaves = Groups(leaf, len(self.numbers))
        self.blades = self._measure_blades()

        self.graph = build_graph(self.xyz, self.is_stem, min(len(self.xyz) / 3, max(2500, 40 * len(self.numbers))))
        node_leaf = np.zeros(len(self.graph.xyz), int)
        node_leaf[self.graph.of_point] = np.searchsorted(self.numbers, self.instances[self.rows], "right")
        self.plant, self.solid = find_stands(self.graph, node_leaf - 1)
        self.stem_piece = self.graph.clumps(self.graph.is_stem)

    def place(self, rows: np.ndarray) -> np.ndarray:
        """The points of these rows of the scan, in the survey's own coordinates."""
        xyz = self._scan.take(rows, axis=0)
        xyz -= self.centre
        xyz.clip(-FAR * self.size, FAR * self.size, out=xyz)
        xyz /= self.size
        return xyz

    def settle(self, up: np.ndarray | None) -> tuple[np.ndarray, float]:
        """Tell touching plants apart and number all plants. Returns up, estimated if None, and how certain it is."""
        stands, sound = self.plant, sound_stems(self.graph, self.plant, self.stem_piece)
        if up is not None:
            self.plant, certainty = split_stands(self.graph, stands, sound, up), 1.0
        else:
            # Up is estimated plant by plant, and feet are found with up. So start from a guess at the plants.
            self.plant = guess = guess_plants(self.graph, stands, self.stem_piece)
            up, certainty = estimate_up(self.shapes(), self.background)
            self.plant = split_stands(self.graph, stands, sound, up)
            if not np.array_equal(guess, self.plant):
                up, certainty = estimate_up(self.shapes(), self.background)
        # Plants are numbered along the axis on which they are spread the most, as along a row.
        centres = Groups(self.plant + 1, self.plant.max() + 2).mean(self.graph.xyz)[1:]
        ranks = centres[:, np.ptp(centres, axis=0).argmax()].argsort().argsort()
        self.plant = np.append(ranks, NO_PLANT)[self.plant]
        return up, certainty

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

    def plant_points(self, up: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each plant's sampled points and those of its stems, without noise and without specks below its foot."""
        node = self.graph.of_point
        sound = sound_stems(self.graph, self.plant, self.stem_piece)[node]
        plants = Groups(np.where(self.solid, self.plant, NO_PLANT)[node] + 1, self.plant.max() + 2)
        for rows in plants.members()[1:]:
            xyz, is_stem = self.xyz[rows], self.is_stem[rows]
            height = xyz @ up
            floor = height[sound[rows]].min() if sound[rows].any() else -np.inf
            yield xyz, xyz[is_stem & (height >= floor)]

    def shapes(self) -> list[Shape]:
        """The largest plants, as the estimate of up takes them."""
        of_leaf = np.where(np.isfinite(self.blades.area), self.plant_of_leaves(), NO_PLANT)
        graph, shapes = self.graph, []
        sound = sound_stems(graph, self.plant, self.stem_piece)
        for plant in np.argsort(-np.bincount(self.plant[self.plant >= 0]), kind="stable")[:PLANTS_FOR_UP]:
            own = (self.plant == plant) & self.solid
            blades = Blades(*(values[of_leaf == plant] for values in self.blades))
            stem = self.xyz[(own & sound)[graph.of_point]]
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

    def _measure_blades(self) -> Blades:
        count = len(self.numbers)
        blades = Blades(*np.full((3, count), np.nan), *np.full((4, count, 3), np.nan))
        if not count:
            return blades
        # More points would take longer and add little.
        most = np.clip(max(12_000, len(self.leaf_rows) / 10) / count, 350, 3000)
        drawn = self._rng.random(len(self.leaf_rows), dtype=np.float32) < (most / self.leaves.sizes)[self.leaves.of_row]
        rows = self._distinct(self.leaf_rows[drawn])
        rows = rows[np.argsort(self.instances[rows], kind="stable")]
        xyz, leaves = self.place(rows), Groups(np.searchsorted(self.numbers, self.instances[rows]), count)
        distance = norm(xyz - np.column_stack([leaves.median(axis) for axis in xyz.T])[leaves.of_row])
        kept = distance <= 4 * leaves.median(distance)[leaves.of_row]  # the others are mislabelled strays
        measured = np.bincount(leaves.of_row[kept], minlength=count) >= FEWEST_LEAF_POINTS
        kept &= measured[leaves.of_row]
        if kept.any():
            leaves = Groups((np.cumsum(measured) - 1)[leaves.of_row[kept]], measured.sum())
            for whole, part in zip(blades, measure_blades(xyz[kept], leaves, self.xyz[self.is_stem]), strict=True):
                whole[measured] = part
        return blades
