"""A plant as it is grown: its shoots, blades and other organs, and the surfaces that they make."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from loaders.generator.blades import Blade, blade_grids
from loaders.organs import FLOWER, LEAF, STEM

UP = np.array([0.0, 0.0, 1.0])
ORIGIN = np.zeros(3)


class Surface(NamedTuple):
    """Patches of one organ. `grids` is (patches, rows, columns, 3), in mm."""

    grids: np.ndarray
    organ: int
    colour: tuple[float, float, float] | None = None  # None for the organ's own


class Tube(NamedTuple):
    """A round organ along `path` (K, 3) with `radii` (K,). It may spring from the share `at` of a `parent`."""

    path: np.ndarray
    radii: np.ndarray
    organ: int = STEM
    parent: "Tube | None" = None
    at: float = 0.0

    def point(self, share: float) -> np.ndarray:
        node, rest = self._node(share)
        return self.path[node] * (1 - rest) + self.path[node + 1] * rest

    def radius(self, share: float) -> float:
        node, rest = self._node(share)
        return float(self.radii[node] * (1 - rest) + self.radii[node + 1] * rest)

    def direction(self, share: float) -> np.ndarray:
        node, _ = self._node(share)
        step = self.path[node + 1] - self.path[node]
        return step / math.hypot(*step)

    def _node(self, share: float) -> tuple[int, float]:
        place = share * (len(self.path) - 1)
        node = min(int(place), len(self.path) - 2)
        return node, place - node


def heading(azimuth: float, pitch: float) -> np.ndarray:
    """The unit vector at `pitch` above the horizon."""
    return np.array([math.cos(pitch) * math.cos(azimuth), math.cos(pitch) * math.sin(azimuth), math.sin(pitch)])


@cache
def shares(count: int) -> np.ndarray:
    """`count` even steps from 0 to 1."""
    return np.linspace(0, 1, count)


@dataclass
class Body:
    """The parts of one plant, which stands at the origin with +z up."""

    rng: np.random.Generator
    wilt: float = 0.0
    tubes: list[Tube] = field(default_factory=list)
    leaves: list[Blade] = field(default_factory=list)
    petals: list[Blade] = field(default_factory=list)

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def about(self, value: float, spread: float = 0.15) -> float:
        """`value`, scattered by about the share `spread`."""
        return value * math.exp(spread * self.rng.standard_normal())

    def scatter(self, spread: float) -> float:
        return spread * self.rng.standard_normal()

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def count(self, least: int, most: int) -> int:
        return int(self.rng.integers(least, most + 1))

    def shoot(
        self,
        parent: Tube | None,
        at: float,
        direction: np.ndarray,
        length: float,
        radius: float,
        *,
        taper: float = 0.7,
        rise: float = 0.0,
        wander: float = 0.08,
        nodes: int = 7,
        organ: int = STEM,
    ) -> Tube:
        """Grow a stem from `parent`, or from the origin. It bends up by `rise`, or sags if that is negative."""
        along = shares(nodes - 1)[:, None]
        drift = self.rng.standard_normal((nodes - 1, 3)).cumsum(axis=0) * (wander / math.sqrt(nodes))
        steps = direction + drift + rise * along * UP
        steps *= length / (nodes - 1) / np.sqrt((steps * steps).sum(axis=1, keepdims=True))
        path = np.empty((nodes, 3))
        path[0] = ORIGIN if parent is None else parent.point(at)
        if parent is not None and at < 1:
            path[0] += direction * parent.radius(at) * 0.7
        path[1:] = path[0] + steps.cumsum(axis=0)
        if organ == STEM:
            path[1:, 2] = np.maximum(path[1:, 2], min(radius, path[0, 2] + radius / 4))  # it rests on the soil
        self.tubes.append(Tube(path, radius * (1 + (taper - 1) * shares(nodes)), organ, parent, at))
        return self.tubes[-1]

    def bulb(
        self, start: np.ndarray, direction: np.ndarray, length: float, radius: float, organ: int, point: float = 0.0
    ) -> None:
        """Add an egg-shaped bud, fruit or ear, which `point` (0 to 1) narrows towards its tip."""
        turn = np.pi * shares(11 if radius > 5 else 6)
        along = (1 - np.cos(turn)) / 2
        radii = radius * np.sin(turn) * (1 + point * (0.35 - along))
        self.tubes.append(Tube(start + along[:, None] * length * direction, radii, organ))

    def surfaces(self) -> list[Surface]:
        """The leaves first, in order, and then all else."""
        surfaces = [Surface(blade_grids(self.leaves), LEAF)]
        if self.petals:
            surfaces.append(Surface(blade_grids(self.petals), FLOWER))
        alike = defaultdict(list)
        for tube in self.tubes:
            alike[len(tube.path), tube.organ].append(tube)
        return surfaces + [Surface(tube_grids(tubes), organ) for (_, organ), tubes in alike.items()]


def tube_grids(tubes: list[Tube]) -> np.ndarray:
    """(tubes, K, sides + 1, 3) vertices of tubes that all have K nodes."""
    paths = np.array([tube.path for tube in tubes], dtype=np.float32)
    radii = np.array([tube.radii for tube in tubes], dtype=np.float32)
    tangent = _unit(np.gradient(paths, axis=1))
    # One reference for the whole tube keeps its rings from twisting.
    reference = np.eye(3, dtype=np.float32)[np.abs(tangent).max(axis=1).argmin(axis=1)]
    side = _unit(np.cross(tangent, reference[:, None]))
    sides = min(paths.shape[1] + 1, 20)
    turn = np.linspace(0, 2 * np.pi, sides + 1, dtype=np.float32)[:, None]
    ring = np.cos(turn) * side[:, :, None] + np.sin(turn) * np.cross(tangent, side)[:, :, None]
    return paths[:, :, None] + radii[:, :, None, None] * ring


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
