"""The true traits of a generated plant, taken from the surfaces that its points are drawn from."""

import numpy as np

from loaders.generator.body import Surface, Tube
from loaders.generator.scanner import triangles
from loaders.organs import STEM


def leaf_truth(grids: np.ndarray) -> dict[str, np.ndarray]:
    """The leaf table, by column, of blades (leaves, rows, columns, 3). Lengths are in mm and angles in degrees."""
    _, first, second = triangles(grids)
    areas = np.linalg.norm(np.cross(first, second), axis=1).reshape(len(grids), -1) / 2
    midrib = grids[:, :, grids.shape[2] // 2].astype(np.float64)
    tangent = np.gradient(midrib, axis=1)[:, :, None]
    tangent /= np.maximum(np.linalg.norm(tangent, axis=-1, keepdims=True), 1e-9)
    ribs = np.diff(grids, axis=2)
    ribs = ribs - (ribs * tangent).sum(axis=-1, keepdims=True) * tangent
    x, y, z = (midrib[:, -1] - midrib[:, 0]).T
    return {
        "leaf": np.arange(1, len(grids) + 1),
        "area": areas.sum(axis=1, dtype=np.float64),
        "length": np.linalg.norm(np.diff(midrib, axis=1), axis=-1).sum(axis=1),
        "width": np.linalg.norm(ribs, axis=-1).sum(axis=2).max(axis=1),
        "inclination": np.degrees(np.arctan2(z, np.hypot(x, y))),
        "azimuth": np.degrees(np.arctan2(y, x)) % 360,
        "attachment_height": midrib[:, 0, 2],
    }


def plant_truth(surfaces: list[Surface], tubes: list[Tube]) -> dict[str, float]:
    """The plant's height, and the length and diameter of the stem that leads from its foot to its highest point."""
    highest = max((tube for tube in tubes if tube.organ == STEM), key=lambda tube: tube.path[:, 2].max())
    tube: Tube | None = highest
    share = int(highest.path[:, 2].argmax()) / (len(highest.path) - 1)
    trail: list[np.ndarray] = []
    while tube is not None:
        trail += [np.append(tube.point(at), tube.radius(at)) for at in np.linspace(share, 0, 24)]
        share, tube = tube.at, tube.parent
    nodes = np.array(trail[::-1])
    along = np.append(0, np.linalg.norm(np.diff(nodes[:, :3], axis=0), axis=1).cumsum())
    lowest_quarter = np.interp(np.linspace(0, along[-1] / 4, 25), along, nodes[:, 3])
    return {
        "height": float(max(surface.grids[..., 2].max() for surface in surfaces)),
        "stem_length": float(along[-1]),
        "stem_diameter": float(2 * np.median(lowest_quarter)),
    }
