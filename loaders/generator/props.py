"""What is scanned with a plant and is no part of it: pot, soil and stake."""

from typing import NamedTuple

import numpy as np

from loaders.generator.body import UP, Surface, Tube, shares, tube_grids
from loaders.organs import BACKGROUND

SOIL_COLOUR = (78, 58, 42)
POT_COLOURS = ((38, 38, 42), (176, 92, 58), (225, 225, 220), (60, 84, 62), (110, 110, 116))
TURN = np.linspace(0, 2 * np.pi, 49)


class Ground(NamedTuple):
    """Surfaces round the plant's foot, and how far out they hold up a hanging leaf."""

    surfaces: list[Surface]
    radius: float


def make_pot(rng: np.random.Generator, height: float, spread: float, soil: bool) -> Ground:
    """A round or square pot for a plant of this height and spread. Often only its upper part was scanned."""
    radius = np.clip(max(0.14 * height, 0.4 * spread) * rng.lognormal(0.05, 0.35), 18, 220)
    depth = radius * rng.uniform(0.9, 2.2)
    rim, lip = radius * rng.uniform(0.02, 0.22), radius * rng.uniform(0.02, 0.14)
    foot = radius * rng.uniform(0.62, 0.97)
    seen = 1.0 if rng.random() < 0.6 else rng.uniform(0.1, 0.8)
    band = min(depth * rng.uniform(0.03, 0.2), depth * seen / 2)
    bottom = radius + (foot - radius) * seen
    profile = [(radius, -0.05 * radius if soil else -0.4 * depth * seen), (radius, rim), (radius + lip, rim)]
    profile += [(radius + lip, rim - band), (1.02 * radius, rim - band), (bottom, rim - depth * seen)]
    if seen == 1 and rng.random() < 0.4:  # a saucer, or the table under it
        saucer = bottom * rng.uniform(1.2, 1.8)
        profile += [(saucer, rim - depth), (1.08 * saucer, rim - depth * rng.uniform(0.85, 1))]
    elif seen == 1 and rng.random() < 0.4:
        profile.append((0, rim - depth))

    squareness = rng.uniform(5, 14) if rng.random() < 0.3 else 2
    outline = (np.abs(np.cos(TURN)) ** squareness + np.abs(np.sin(TURN)) ** squareness) ** (-1 / squareness)
    turn = TURN + rng.uniform(0, np.pi)
    ring = np.stack([outline * np.cos(turn), outline * np.sin(turn), 0 * turn], axis=1)
    centre = np.append(rng.normal(0, 0.12 * radius, 2), 0)
    corners = np.array(profile)
    steps = np.linspace(0, len(corners) - 1, 4 * len(corners) - 3)
    radii, levels = (np.interp(steps, np.arange(len(corners)), column)[:, None, None] for column in corners.T)
    wall = centre + radii * ring + levels * UP
    surfaces = [Surface(wall[None], BACKGROUND, POT_COLOURS[rng.integers(len(POT_COLOURS))])]
    if soil:
        surfaces.append(_soil(rng, centre + radius * ring, radius))
    return Ground(surfaces, radius + lip)


def make_patch(rng: np.random.Generator, height: float, spread: float) -> Ground:
    """Bare ground with a ragged edge."""
    radius = max(0.15 * height, 0.6 * spread) * rng.uniform(0.5, 1.5)
    ragged = 1 + sum(rng.normal(0, 0.15 / waves) * np.sin(waves * TURN + rng.uniform(0, 7)) for waves in range(1, 7))
    edge = radius * np.stack([ragged * np.cos(TURN), ragged * np.sin(TURN), 0 * TURN], axis=1)
    return Ground([_soil(rng, edge, radius)], np.inf)


def make_stake(rng: np.random.Generator, height: float, stem_radius: float) -> Surface:
    """A straight cane beside the stem."""
    radius = max(stem_radius * rng.uniform(0.5, 1.2), 0.004 * height)
    turn = rng.uniform(0, 2 * np.pi)
    foot = (stem_radius + radius) * rng.uniform(1.5, 6) * np.array([np.cos(turn), np.sin(turn), 0])
    direction = UP + np.append(rng.normal(0, 0.03, 2), 0)
    path = foot + shares(16)[:, None] * direction * height * rng.uniform(0.7, 1.25)
    return Surface(tube_grids([Tube(path, np.full(16, radius))]), BACKGROUND, (190, 160, 105))


def _soil(rng: np.random.Generator, edge: np.ndarray, radius: float) -> Surface:
    """Lumpy soil from the plant's foot out to `edge` (49, 3)."""
    outward = shares(20)[:, None]
    grid = outward[..., None] * edge
    waves = rng.normal(0, 5 / radius, (2, 6))
    mounds = np.sin(grid[..., :2] @ waves + rng.uniform(0, 7, 6)).sum(axis=-1) * rng.uniform(0.002, 0.015)
    crumbs = rng.normal(0, rng.uniform(0.002, 0.02), mounds.shape)
    crumbs[:, -1] = crumbs[:, 0]
    grid[..., 2] = radius * (mounds + crumbs) * np.minimum(4 * outward, 1)
    return Surface(grid[None], BACKGROUND, SOIL_COLOUR)
