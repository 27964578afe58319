"""A small picture of a point cloud, drawn with no GPU or browser."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageColor

from loaders.organs import ORGAN_COLOURS, ORGANS

MOST_POINTS = 200_000
UNLABELLED = "#999999"


def label_colours(labels: np.ndarray, palette: Sequence[str] | None = None) -> np.ndarray:
    """(N, 3) uint8 colours of labels that index `palette` (the organs' colours by default); -1 is grey."""
    names = [ORGAN_COLOURS[organ] for organ in ORGANS] if palette is None else palette
    return np.array([ImageColor.getrgb(name) for name in (*names, UNLABELLED)], dtype=np.uint8)[labels]


def render(
    xyz: np.ndarray,
    colours: np.ndarray | None = None,
    *,
    size: int = 256,
    up: Sequence[float] | np.ndarray = (0.0, 0.0, 1.0),
    azimuth: float = 30.0,
    elevation: float = 15.0,
) -> Image.Image:
    """Draw a cloud on white, nearer points brighter.

    Args:
        xyz: (N, 3) in any unit. Rows that are not finite, and far strays, are left out.
        colours: (N, 3) uint8; grey if None.
        size: The side of the square picture, in pixels.
        up: The direction that points up in the picture.
        azimuth: Degrees that the camera has gone round `up`.
        elevation: Degrees that the camera is above the horizon.
    """
    pixels = np.full((size, size, 3), 255, dtype=np.uint8)
    rows = np.arange(len(xyz))
    if len(xyz) > MOST_POINTS:
        rows = np.random.default_rng(0).integers(len(xyz), size=MOST_POINTS)
    rows = rows[np.isfinite(xyz[rows]).all(axis=1)]
    if not len(rows):
        return Image.fromarray(pixels)

    view = (xyz[rows] - xyz[rows[0]]) @ _camera(np.asarray(up, dtype=float), azimuth, elevation).T
    low, high = np.quantile(view, [0.003, 0.997], axis=0)
    extent = np.maximum(high - low, 1e-12)
    place = ((view[:, :2] - (low + high)[:2] / 2) / extent[:2].max() * 0.88 + 0.5) * size
    nearness = np.clip((view[:, 2] - low[2]) / extent[2], 0, 1)
    paint = (label_colours(np.full(len(rows), -1)) if colours is None else colours[rows]) * (
        0.55 + 0.45 * nearness[:, None]
    )

    dot = int(np.clip(round(0.35 * size / np.sqrt(len(rows))), 1, 5))
    far_to_near = np.argsort(nearness)
    far_to_near = far_to_near[((place >= 0) & (place < size - dot)).all(axis=1)[far_to_near]]
    column, row = place[far_to_near].astype(int).T
    down, across = np.divmod(np.arange(dot * dot), dot)
    pixels[row[:, None] + down, column[:, None] + across] = paint[far_to_near, None]
    return Image.fromarray(pixels)


def _camera(up: np.ndarray, azimuth: float, elevation: float) -> np.ndarray:
    """(3, 3) rows: right and down in the picture, and towards the viewer."""
    up = up / np.linalg.norm(up)
    east = np.cross(np.eye(3)[np.abs(up).argmin()], up)
    east /= np.linalg.norm(east)
    turn, tilt = np.radians([azimuth, elevation])
    level = np.cos(turn) * east + np.sin(turn) * np.cross(up, east)
    towards = np.cos(tilt) * level + np.sin(tilt) * up
    right = np.cross(up, level)
    return np.stack([right, np.cross(right, towards), towards])
