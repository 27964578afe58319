"""A virtual scanner: it draws points from surfaces, with the faults of real scans."""

from dataclasses import dataclass

import numpy as np

from loaders.generator.body import Surface
from loaders.organs import BACKGROUND, LEAF, ORGANS
from loaders.scan import Scan

SPARE_POINTS = 2.5
"""How many candidates are drawn for each point kept, where some will be hidden or thinned out."""

GREENS = ((62, 112, 48), (84, 134, 58), (48, 92, 52), (104, 142, 62))
PETAL_COLOURS = ((200, 40, 62), (232, 140, 168), (240, 236, 222), (232, 196, 72), (190, 160, 96))
FRUIT_COLOURS = ((198, 48, 36), (128, 164, 70), (224, 140, 40))


@dataclass(frozen=True)
class Scanner:
    """How a plant is scanned. `generate_plant` explains the settings; `noise`, `thickness` and `wind` are in mm."""

    points: int
    noise: float
    thickness: float
    wind: float
    uneven: float
    occlusion: float
    gridded: bool

    def scan(self, surfaces: list[Surface], rng: np.random.Generator) -> Scan:
        corner, first, second = np.concatenate([triangles(surface.grids) for surface in surfaces], axis=1)
        patches = np.array([len(surface.grids) for surface in surfaces])
        cells = [2 * (surface.grids.shape[1] - 1) * (surface.grids.shape[2] - 1) for surface in surfaces]
        patch_of = np.repeat(np.arange(patches.sum(), dtype=np.int32), np.repeat(cells, patches))
        organs = np.repeat([surface.organ for surface in surfaces], patches)
        organ_of = organs[patch_of]
        normal = np.cross(first, second)
        area = np.sqrt(np.einsum("ij,ij->i", normal, normal)).astype(np.float64) / 2
        extent = float(np.ptp(corner[::7], axis=0).max())

        weight = area * np.where((organ_of == LEAF) & (self.thickness > 0), 2, 1)
        if self.uneven:
            weight *= np.exp(self.uneven * (_smooth_field(corner, extent / 2, rng) + rng.normal(0, 0.4, 5)[organ_of]))
        # Users crop a scan to the plant, so the pot seldom has most of the points.
        props = organ_of == BACKGROUND
        if props.any():
            weight[props] *= min(1, rng.uniform(0.3, 1.5) * weight[~props].sum() / weight[props].sum())

        count = int(self.points * SPARE_POINTS) if self.occlusion or self.gridded else self.points
        chosen = np.repeat(np.arange(len(area), dtype=np.int32), rng.multinomial(count, weight / weight.sum()))
        a, b = rng.random((2, count, 1), dtype=np.float32)
        a = np.sqrt(a)
        xyz = corner.take(chosen, 0) + a * (1 - b) * first.take(chosen, 0) + a * b * second.take(chosen, 0)
        kept = self._choose(xyz, area.sum(), extent, rng)
        xyz, chosen = xyz.take(kept, 0), chosen[kept]

        patch = patch_of[chosen]
        labels = organs[patch]
        if self.thickness:
            side = (rng.integers(0, 2, self.points) - 0.5) * (labels == LEAF) * self.thickness
            xyz += normal.take(chosen, 0) * (side / (2 * area[chosen]))[:, None]
        if self.wind:
            late = (rng.random(self.points) < 0.4) & (labels != BACKGROUND)
            sway = np.stack([_smooth_field(xyz[late], extent, rng) for _ in range(3)], axis=1)
            xyz[late] += self.wind * sway * (xyz[late, 2:] / extent)
        xyz += self.noise * rng.standard_normal(xyz.shape, dtype=np.float32)
        shade = 1 + 0.08 * _smooth_field(xyz, extent / 10, rng) + 0.04 * rng.standard_normal(len(xyz), dtype=np.float32)
        rgb = np.clip(_patch_colours(surfaces, rng).take(patch, 0) * shade[:, None], 0, 255).astype(np.uint8)
        instances = np.where(labels == LEAF, patch + 1, 0)
        return Scan(xyz, rgb, labels=labels.astype(np.int16), classes=ORGANS, instances=instances, units="mm", up="z")

    def _choose(self, xyz: np.ndarray, area: float, extent: float, rng: np.random.Generator) -> np.ndarray:
        """The rows to keep, in random order: visible ones first and, if gridded, one to a cell first."""
        if len(xyz) == self.points:
            return rng.permutation(self.points)
        rank = rng.random(len(xyz))
        seen = np.ones(len(xyz), dtype=bool)
        if self.occlusion:
            seen = visible(xyz, 2 * np.sqrt(area / len(xyz)), round(9 - 6 * self.occlusion), rng)
            seen &= _smooth_field(xyz, extent / 14, rng) < 2.6 - 1.4 * self.occlusion
            rank += 2 * ~seen
        if self.gridded and seen.any():
            rows = np.flatnonzero(seen)
            rank[rows[_nearest_to_cell_centres(xyz[rows], 0.9 * np.sqrt(area * seen.mean() / self.points))]] -= 1
        return rng.permutation(np.sort(np.argpartition(rank, self.points - 1)[: self.points]))


def triangles(grids: np.ndarray) -> np.ndarray:
    """(3, T, 3) float32: a corner and two edges of each triangle of (patches, rows, columns, 3), patch by patch."""
    a, b, c, d = grids[:, :-1, :-1], grids[:, 1:, :-1], grids[:, :-1, 1:], grids[:, 1:, 1:]
    halves = np.empty((3, len(grids), 2, *a.shape[1:]), dtype=np.float32)
    halves[:, :, 0] = a, b - a, c - a
    halves[:, :, 1] = d, c - d, b - d
    return halves.reshape(3, -1, 3)


def _smooth_field(xyz: np.ndarray, wavelength: float, rng: np.random.Generator) -> np.ndarray:
    """(N,) values with a variance of about 1 that change over about `wavelength`."""
    waves = rng.normal(0, 3.6 / wavelength, (6, 3)).astype(np.float32)
    return np.sin(waves @ xyz.T + rng.uniform(0, 7, (6, 1)).astype(np.float32)).sum(axis=0) / 3**0.5


def visible(xyz: np.ndarray, pixel: float, views: int, rng: np.random.Generator) -> np.ndarray:
    """(N,) bool: the points that at least one of the cameras round the plant sees."""
    seen = np.zeros(len(xyz), dtype=bool)
    for turn in rng.uniform(0, 7) + np.arange(views) * 2 * np.pi / views:
        tilt = rng.uniform(0, 1.1)
        right = np.array([-np.sin(turn), np.cos(turn), 0])
        away = -np.array([np.cos(turn) * np.cos(tilt), np.sin(turn) * np.cos(tilt), np.sin(tilt)])
        view = (np.stack([right, np.cross(right, away), away]) / pixel).astype(np.float32) @ xyz.T
        column, row = (view[:2] - view[:2].min(axis=1, keepdims=True)).astype(np.int64)
        cell = column * (row.max() + 1) + row
        nearest = np.full(cell.max() + 1, np.inf, dtype=np.float32)
        np.minimum.at(nearest, cell, view[2])
        seen |= view[2] < nearest[cell] + 1.5
    return seen


def _nearest_to_cell_centres(xyz: np.ndarray, cell: float) -> np.ndarray:
    """The row nearest to the centre of each occupied cell of a grid."""
    place = np.ascontiguousarray(xyz.T) / cell
    place -= place.min(axis=1, keepdims=True)
    index = place.astype(np.int64)
    key = np.ravel_multi_index(tuple(index), tuple(index.max(axis=1) + 1))
    order = np.argsort(key + ((place - index - 0.5) ** 2).sum(axis=0))
    return order[np.diff(key[order], prepend=-1) > 0]


def _patch_colours(surfaces: list[Surface], rng: np.random.Generator) -> np.ndarray:
    green = rng.choice(GREENS)
    stem = green * rng.uniform([1.1, 0.9, 0.9], [1.7, 1.25, 1.3])
    by_organ = [stem, green, rng.choice(PETAL_COLOURS), rng.choice(FRUIT_COLOURS)]
    colours = [
        (surface.colour or by_organ[surface.organ]) * rng.normal(1, 0.07, (len(surface.grids), 1))
        for surface in surfaces
    ]
    return np.concatenate(colours).astype(np.float32)
