"""Which way is up: given by name, or estimated from the plants and their pots.

No one sign holds for every plant: seedlings lean, and a rosette has hardly any stem. So each of a thousand directions
is scored on several cues, with weights that `python -m benchmarks.fit_up` fits on training plants.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from hub.traits.blades import Blades
from hub.traits.groups import dot, norm, unit
from kdss import nearest
from loaders.errors import PhytosegError

AXES = {
    f"{sign}{name}": np.eye(3)[axis] * float(f"{sign}1") + 0.0 for sign in ("", "-") for axis, name in enumerate("xyz")
}
SNAP_DEGREES = 10
"""An estimate this close to an axis is taken to be that axis, since most scans are levelled."""

_height, _turn = 1 - (2 * np.arange(1000) + 1) / 1000, np.arange(1000) * np.pi * (3 - 5**0.5)
DIRECTIONS = np.column_stack(
    [np.sqrt(1 - _height**2) * np.cos(_turn), np.sqrt(1 - _height**2) * np.sin(_turn), _height]
)

# The cues overlap, so some weights are negative and only correct others.
WEIGHTS = {
    "centre over foot": -2.03,
    "stems over foot": 3.41,
    "trunk rises": 2.78,
    "foot is bare": 4.56,
    "foot is far down": 2.16,
    "canopy below foot": -5.34,
    "canopy clears foot": -1.65,
    "canopy over stems": -2.47,
    "stems run up": 9.99,
    "plant stretches along it": -14.27,
    "plant is slim": 4.94,
    "blades face up": -2.44,
    "blades are level across": -2.8,
    "broad blades are level across": -2.14,
    "slender blades hang": 15.45,
    "blades arch": 7.64,
    "soil is level": 8.47,
    "walls are upright": -15.25,
    "plant over pot": 1.53,
}


class Shape(NamedTuple):
    """One plant: (N, 3) points of its stems, of all else and of the whole, and its leaves."""

    stem: np.ndarray
    canopy: np.ndarray
    whole: np.ndarray
    blades: Blades


def parse_up(up: str | Sequence[float] | np.ndarray) -> np.ndarray:
    """The unit vector of an axis such as "z" or "-y", or of three numbers such as "0, 0.2, 1"."""
    if isinstance(up, str) and (name := up.strip().lower().replace("\N{MINUS SIGN}", "-").removeprefix("+")) in AXES:
        return AXES[name].copy()
    try:
        vector = np.array(re.split(r"[\s,;]+", up.strip(" ()[]")) if isinstance(up, str) else up, dtype=float)
    except (TypeError, ValueError):
        vector = np.zeros(0)
    if vector.shape != (3,) or not 0 < norm(vector) < np.inf:
        raise PhytosegError(
            f"{up!r} is no up direction. Give an axis such as z or -y, or three numbers such as 0,0.2,1."
        )
    return unit(vector)


def name_up(up: np.ndarray) -> str:
    """The text that `parse_up` reads back."""
    named = (name for name, axis in AXES.items() if axis @ up > 1 - 1e-12)
    return next(named, " ".join(f"{value:.4f}" for value in up))


def estimate_up(shapes: Sequence[Shape], background: np.ndarray) -> tuple[np.ndarray, float]:
    """The up direction that the plants share, and the probability that it is within 15 degrees of the truth."""
    scores = sum(
        (WEIGHTS.get(name, 0) * cue for name, cue in cues(shapes, background).items()), np.zeros(len(DIRECTIONS))
    )
    chances = np.exp(scores - scores.max())
    up = DIRECTIONS[scores.argmax()]
    for _ in range(2):
        up = unit((chances * (DIRECTIONS @ up > np.cos(np.radians(30)))) @ DIRECTIONS)
    certainty = chances[DIRECTIONS @ up > np.cos(np.radians(15))].sum() / chances.sum()
    snapped = (axis.copy() for axis in AXES.values() if axis @ up > np.cos(np.radians(SNAP_DEGREES)))
    return next(snapped, up), float(certainty)


def cues(shapes: Sequence[Shape], background: np.ndarray) -> dict[str, np.ndarray]:
    """The value of each cue that can be had, for each of `DIRECTIONS`, averaged over the plants by size."""
    found: dict[str, np.ndarray] = {}
    plants = np.concatenate([shape.whole for shape in shapes])
    for shape in shapes:
        for name, cue in (_stem_cues(shape) | _leaf_cues(shape.blades)).items():
            found[name] = found.get(name, 0) + cue * (len(shape.whole) / len(plants))
    return found | _ground_cues(background, plants.mean(axis=0))


def _few(xyz: np.ndarray, count: int) -> np.ndarray:
    return xyz[:: len(xyz) // count + 1]


def _closeness(cosine: np.ndarray) -> np.ndarray:
    """Minus the angle, roughly. Unlike the cosine it has a sharp peak, which a poor cue does not drag away."""
    return -np.sqrt(1.003 - cosine)


def _along(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted mean of the squared cosine between each direction and the (N, 3) unit vectors."""
    tensor = (vectors.T * weights) @ vectors / (weights.sum() + 1e-300)
    return dot(DIRECTIONS @ tensor, DIRECTIONS)


def _stem_cues(shape: Shape) -> dict[str, np.ndarray]:
    if len(shape.stem) < 3:
        return {}
    centre = shape.whole.mean(axis=0)
    size = np.sqrt(np.mean(norm(shape.whole - centre) ** 2)) + 1e-12
    whole, stem = _few(shape.whole - centre, 300) / size, _few(shape.stem - centre, 120) / size
    canopy = _few(shape.canopy - centre, 150) / size if len(shape.canopy) else stem

    # Were this direction up, the lowest stem point would be the plant's foot.
    foot = (DIRECTIONS @ stem.T).argmin(axis=1)
    sole = stem[foot]
    above_foot = canopy @ DIRECTIONS.T - dot(sole, DIRECTIONS)
    around = np.exp(-cdist(stem, stem, "sqeuclidean") / 0.2)
    trunk = (around @ stem / around.sum(axis=1, keepdims=True) - stem)[foot]
    spread = stem - stem.mean(axis=0)
    outline = _along(unit(whole), norm(whole) ** 2)
    return {
        "centre over foot": dot(unit(-sole), DIRECTIONS),
        "stems over foot": _closeness(dot(unit(stem.mean(axis=0) - sole), DIRECTIONS)),
        "trunk rises": _closeness(dot(unit(trunk), DIRECTIONS)),
        "foot is bare": np.log(cdist(stem, canopy).min(axis=1) + 0.1)[foot],
        "foot is far down": -dot(sole, DIRECTIONS),
        "canopy below foot": np.sqrt((above_foot < 0).mean(axis=0)),
        "canopy clears foot": np.tanh(2 * above_foot.min(axis=0)),
        "canopy over stems": DIRECTIONS @ (canopy.mean(axis=0) - stem.mean(axis=0)),
        "stems run up": _closeness(_along(unit(spread), norm(spread) ** 2)),
        "plant stretches along it": outline,
        "plant is slim": _closeness(outline),
    }


def _leaf_cues(blades: Blades) -> dict[str, np.ndarray]:
    if not blades.area.sum() > 0:
        return {}
    weights = np.sqrt(blades.area) / np.sqrt(blades.area).sum()
    chord = blades.tip - blades.base
    broad = np.minimum(blades.width / blades.length, 0.6)
    arch = (blades.middle - (blades.base + blades.tip) / 2) / blades.length[:, None]
    facing = np.abs(unit(np.cross(chord, blades.across)) @ DIRECTIONS.T)
    tilt = np.abs(blades.across @ DIRECTIONS.T)
    hanging = unit(blades.tip - blades.middle) @ DIRECTIONS.T
    # Many leaves say more than two.
    evidence = np.sqrt(min(1 / (weights @ weights), 16))
    return {
        "blades face up": evidence * (weights * broad) @ _closeness(facing),
        "blades are level across": evidence * weights @ tilt,
        "broad blades are level across": evidence * (weights * broad) @ tilt,
        "slender blades hang": (weights * (0.6 - broad)) @ np.exp(-8 * (1 + hanging)),
        "blades arch": evidence * DIRECTIONS @ (weights @ arch),
    }


def _ground_cues(background: np.ndarray, plants: np.ndarray) -> dict[str, np.ndarray]:
    if len(background) < 30:
        return {}
    probes = _few(background, 200)
    patches = background[nearest(background, probes, 16)]
    patches -= patches.mean(axis=1, keepdims=True)
    normals = np.linalg.eigh(patches.transpose(0, 2, 1) @ patches)[1][..., 0]
    facing = np.abs(normals @ DIRECTIONS.T)
    return {
        "soil is level": np.exp(30 * (facing - 1)).mean(axis=0),
        "walls are upright": np.minimum(facing, 1 - facing**2).mean(axis=0),
        "plant over pot": _closeness(DIRECTIONS @ unit(plants - background.mean(axis=0))),
    }
