"""Grow a plant from a seed, pot it and scan it."""

from dataclasses import dataclass, replace

import numpy as np

from loaders.errors import PhytosegError, unknown_name
from loaders.generator.body import Body
from loaders.generator.broadleaf import grow_broadleaf
from loaders.generator.cereal import grow_cereal
from loaders.generator.props import Ground, make_patch, make_pot, make_stake
from loaders.generator.rose import grow_rose
from loaders.generator.scanner import Scanner
from loaders.generator.truth import leaf_truth, plant_truth
from loaders.scan import Scan

KINDS = {"rose": grow_rose, "broadleaf": grow_broadleaf, "cereal": grow_cereal}
KIND_SHARES = (0.2, 0.45, 0.35)


@dataclass(frozen=True, eq=False)
class GeneratedPlant:
    """A scan with its exact truth. Lengths are in mm and angles in degrees, as `hub.measure` defines them.

    Attributes:
        kind: One of `KINDS`.
        scan: Its labels index `ORGANS`, +z is up, and the stem starts at the origin.
        leaves: Columns with a row for each leaf: leaf (its number in `scan.instances`), area, length, width,
            inclination, azimuth and attachment_height. In a sparse scan a small leaf may have no point.
    """

    kind: str
    scan: Scan
    leaves: dict[str, np.ndarray]
    height: float
    stem_length: float
    stem_diameter: float


def generate_plant(
    kind: str | None = None,
    *,
    seed: int = 0,
    points: int = 20_000,
    age: float | None = None,
    noise: float = 0.005,
    pot: bool = False,
    soil: bool | None = None,
    stake: bool = False,
    wilt: float = 0.0,
    thickness: float = 0.0,
    wind: float = 0.0,
    uneven: float = 0.0,
    occlusion: float = 0.0,
    gridded: bool = False,
) -> GeneratedPlant:
    """Generate one plant. The same kind, seed, age and wilt give the same plant, however it is scanned.

    Args:
        kind: "rose", "broadleaf" or "cereal"; None draws it from the seed.
        seed: Any whole number from 0.
        points: The exact number of points.
        age: From 0, a seedling, to 1, a mature plant; None draws it from the seed.
        noise: The standard deviation of each coordinate, over the median leaf's width.
        pot: Stand the plant in a pot.
        soil: Soil in the pot or, without one, a patch of ground. By default a pot has soil.
        stake: Put a cane beside the stem.
        wilt: From 0 to 1: how much the leaves hang and curl.
        thickness: Above 0, leaves are scanned on both sides, this far apart over the median leaf's width.
        wind: How far the plant's top moved between two merged views, over the median leaf's width.
        uneven: From 0 to 1: how much the density varies over the scan.
        occlusion: From 0 to 1: how much the cameras miss, behind other parts and in holes.
        gridded: Space the points evenly, as thinning on a grid does, and not at random.
    """
    if kind is not None and kind not in KINDS:
        raise unknown_name("kind of plant", kind, KINDS)
    if points < 1 or not all(value >= 0 for value in (seed, noise, thickness, wind)):
        raise PhytosegError("A plant needs at least 1 point, and seed, noise, thickness and wind must be 0 or more.")
    if not all(0 <= share <= 1 for share in (age or 0, wilt, uneven, occlusion)):
        raise PhytosegError("age, wilt, uneven and occlusion must be from 0 to 1.")
    choosing, growing, potting, scanning = np.random.default_rng(seed).spawn(4)
    drawn_age, drawn_kind = choosing.random(), str(choosing.choice(list(KINDS), p=KIND_SHARES))
    kind = kind or drawn_kind
    body = Body(growing, wilt)
    KINDS[kind](body, drawn_age if age is None else age)
    surfaces = body.surfaces()
    whole = plant_truth(surfaces, body.tubes)

    blades = surfaces[0].grids
    distance = np.hypot(blades[..., 0], blades[..., 1])
    size = whole["height"], float(np.quantile(distance, 0.9))
    ground = Ground([], 0.0)
    if pot or soil:
        ground = make_pot(potting, *size, soil is not False) if pot else make_patch(potting, *size)
        # Leaves lie on the soil and hang over the rim.
        floor = 0.01 * whole["height"] - 3 * np.maximum(distance - ground.radius, 0)
        blades[..., 2] = np.maximum(blades[..., 2], np.minimum(floor, blades[:, :1, :, 2]))
    props = [*ground.surfaces, *([make_stake(potting, whole["height"], body.tubes[0].radius(0))] if stake else [])]

    leaves = leaf_truth(blades)
    leaf_width = float(np.median(leaves["width"]))
    scanner = Scanner(points, noise * leaf_width, thickness * leaf_width, wind * leaf_width, uneven, occlusion, gridded)
    name = f"generated-{kind}-{seed}"
    return GeneratedPlant(kind, replace(scanner.scan(surfaces + props, scanning), id=name, plant=name), leaves, **whole)


def random_plant(
    seed: int, points: int = 20_000, *, kind: str | None = None, age: float | None = None, pot: bool | None = None
) -> GeneratedPlant:
    """A plant whose surroundings and scanning faults are drawn from `seed`, as are its kind and age unless given.

    `pot=False` gives a plant with no background at all, and `pot=True` one that is surely potted.
    """
    rng = np.random.default_rng([seed, 1])

    def sometimes(chance: float, low: float, high: float) -> float:
        return rng.uniform(low, high) * (rng.random() < chance)

    potted, bare_soil, pot_soil, staked = rng.random(4) < (0.35, 0.15, 0.92, 0.22)
    potted = potted if pot is None else pot
    return generate_plant(
        kind,
        age=age,
        seed=seed,
        points=points,
        noise=float(np.exp(rng.uniform(np.log(0.002), np.log(0.03)))),
        pot=bool(potted),
        soil=bool(pot_soil if potted else bare_soil and pot is None),
        stake=bool(staked and pot is not False),
        wilt=sometimes(0.2, 0.2, 1),
        thickness=sometimes(0.4, 0.005, 0.05),
        wind=sometimes(0.15, 0.03, 0.15),
        uneven=sometimes(0.6, 0.1, 0.8),
        occlusion=sometimes(0.5, 0.1, 1),
        gridded=bool(rng.random() < 0.4),
    )
