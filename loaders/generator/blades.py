"""Leaf blades and petals: a flat outline, bent along its midrib and cupped across it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

CELLS_PER_PLANT = 14_000
"""Blades are drawn the more coarsely the more of them there are."""


class Outline(NamedTuple):
    """A flat blade. At the share u of its length, its width goes as u ** base_taper * (1 - u) ** tip_taper."""

    base_taper: float = 0.5
    tip_taper: float = 0.5
    cut: float = 0.0  # the share of that profile that is cut off at the base, which leaves the base broad
    heart: float = 0.0  # how far the base's lobes reach back
    lobes: float = 0.0  # on each side
    lobe_depth: float = 0.0
    teeth: float = 0.0


class Blade(NamedTuple):
    """One blade in space. Lengths are in mm and angles in radians."""

    base: np.ndarray
    outline: Outline
    length: float
    width: float
    azimuth: float
    pitch: float  # of the midrib above the horizon, at the base
    droop: float = 0.0  # how much the pitch falls by the tip
    stiffness: float = 1.0  # above 1, the droop comes late
    kink: float = 0.0  # a sudden fall of the pitch near the middle, as in a broken leaf
    sway: float = 0.0  # how much the azimuth turns by the tip
    roll: float = 0.0
    twist: float = 0.0
    fold: float = 0.0  # each half rises by this from the midrib
    cup: float = 0.0  # and curls by this towards its edge
    ruffle: float = 0.0  # the height of the edge's waves, over the half width
    waves: float = 2.0
    phase: float = 0.0
    clasp: float = 0.0  # 1 / radius of the stalk that the base wraps, or 0
    clasp_reach: float = 0.04  # the share of the length over which it lets go


def blade_grids(blades: Sequence[Blade]) -> np.ndarray:
    """(blades, rows, columns, 3) vertices. Rows run from base to tip, and the middle column is the midrib."""
    slender = np.mean([blade.length / blade.width for blade in blades]) > 4
    columns = 7 if len(blades) > 60 else 9 if slender else 13
    rows = int(np.clip(CELLS_PER_PLANT / len(blades) / columns, 11, 72 if slender else 44))
    even = np.linspace(0, 1, rows)
    u = (0.4 * even + 0.3 * (1 - np.cos(np.pi * even)))[None, :, None].astype(np.float32)  # finer at the round ends
    v = np.linspace(-1, 1, columns, dtype=np.float32)[None, None, :]
    # Each field becomes a (blades, 1, 1) array, so that all blades are shaped at once.
    b = Blade(
        np.array([blade.base for blade in blades], dtype=np.float32),
        Outline(*_columns([blade.outline for blade in blades])),
        *_columns([blade[2:] for blade in blades]),
    )

    half_width = _profile(b.outline, u) * b.width / 2
    reach = half_width * np.abs(v)
    grip = np.exp(-u / b.clasp_reach) * (b.clasp > 0)
    curl = np.minimum(b.cup * half_width / (b.width / 2) + b.clasp * grip * half_width, 2.8) * np.abs(v)
    chord, rise = reach * np.sinc(curl / (2 * np.pi)), b.fold * (1 - grip) + curl / 2
    wave = np.sin(2 * np.pi * b.waves * u + b.phase * np.where(v > 0, 1, 2.3).astype(np.float32))
    across = np.sign(v) * chord * np.cos(rise)
    lift = chord * np.sin(rise) + b.ruffle * reach * np.abs(v) * wave * (1 - grip)
    ahead = reach * (0.5 * b.outline.lobe_depth * u - b.outline.heart * (1 - u) ** 2)

    tangent, side, normal = _frames(b, u, grip)
    steps = (tangent[:, 1:] + tangent[:, :-1]) / 2 * (np.diff(u, axis=1) * b.length)[..., None]
    midrib = b.base[:, None, None] + np.cumsum(np.pad(steps, ((0, 0), (1, 0), (0, 0), (0, 0))), axis=1)
    return midrib + ahead[..., None] * tangent + across[..., None] * side + lift[..., None] * normal


def _columns(rows: Sequence[tuple]) -> np.ndarray:
    return np.array(rows, dtype=np.float32).T[..., None, None]


def _profile(outline: Outline, u: np.ndarray) -> np.ndarray:
    """The width along each blade, with 1 at its widest."""
    along = np.minimum(outline.cut + (1 - outline.cut) * u, 1)
    width = along**outline.base_taper * (1 - along) ** outline.tip_taper
    width *= 1 - outline.lobe_depth * (1 - np.abs(np.sin(np.pi * (outline.lobes + 0.5) * u)))
    width[:, 1::2] *= 1 - outline.teeth
    return width / width.max(axis=1, keepdims=True)


def _frames(b: Blade, u: np.ndarray, grip: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The midrib's tangent, the direction across the blade and its upper side's normal, each (blades, rows, 1, 3)."""
    pitch = b.pitch + (np.pi / 2 - b.pitch) * 0.7 * grip - b.droop * u**b.stiffness
    pitch -= b.kink * (1 + np.tanh(25 * (u - 0.5 - 0.2 * np.sin(b.phase)))) / 2
    pitch = np.maximum(pitch, -1.65) + 0.25 * b.ruffle * np.sin(np.pi * b.waves * u + b.phase) * (1 - grip)
    yaw = b.azimuth + b.sway * u**2
    roll = (b.roll * (1 - grip) + b.twist * u**1.5)[..., None]
    tangent = np.stack([np.cos(pitch) * np.cos(yaw), np.cos(pitch) * np.sin(yaw), np.sin(pitch)], axis=-1)
    level = np.stack([-np.sin(yaw), np.cos(yaw), np.zeros_like(yaw)], axis=-1)
    upper = np.cross(tangent, level)
    return tangent, level * np.cos(roll) + upper * np.sin(roll), upper * np.cos(roll) - level * np.sin(roll)
