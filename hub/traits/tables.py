"""`measure`: from a labelled scan to a table of its plants and a table of their leaves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import ConvexHull, QhullError
from scipy.spatial.distance import pdist

from hub.traits.groups import Groups, unit
from hub.traits.labels import Labels, organ_labels
from hub.traits.plants import NO_PLANT
from hub.traits.stems import foot_level, measure_stem, without_islands
from hub.traits.survey import Survey
from hub.traits.up import AXES, name_up, parse_up
from loaders.errors import PhytosegError
from loaders.organs import BACKGROUND, ORGANS, ClassOrgans
from loaders.scan import Prediction, Scan

PLANT_COLUMNS = (
    *("scan", "plant_number", "height", "canopy_width", "hull_volume", "leaf_count", "leaf_area", "stem_length"),
    *("stem_diameter", "stem_points", "leaf_points", "flower_points", "fruit_points", "confidence", "units", "up"),
    *("up_source", "labels", "flags"),
)
LEAF_COLUMNS = (
    *("scan", "plant_number", "leaf", "area", "length", "width", "inclination", "azimuth", "attachment_height"),
    *("points", "confidence", "units", "labels", "flags"),
)
LOW_CONFIDENCE = 0.8
UNCLEAR_UP = 0.7
FEW_POINTS = 50

Columns = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Traits:
    """The measurements of one scan. docs/traits.md defines each column.

    Attributes:
        plants: A row for each plant, or one flagged row if there is none.
        leaves: A row for each leaf.
        up: (3,) the unit vector that was taken as up.
        instances: (N,) each point's number in the column `leaf`, or 0.
    """

    plants: pd.DataFrame
    leaves: pd.DataFrame
    up: np.ndarray
    instances: np.ndarray


def measure(
    scan: Scan,
    prediction: Prediction | None = None,
    *,
    up: str | Sequence[float] | np.ndarray | None = None,
    units: str | None = None,
    scale: float | None = None,
    source: str | None = None,
    class_organs: ClassOrgans | None = None,
) -> Traits:
    """Measure the plants and leaves of a scan.

    Args:
        prediction: The labels to measure. Without it, the scan's own are used.
        up: An axis such as "z" or "-y", or a vector. By default the scan's own, or else an estimate.
        units: The name of the unit that the figures are in; it converts nothing. By default the scan's own.
        scale: What the coordinates are multiplied by to be in `units`.
        source: Where the labels came from, for the column `labels`. By default "predicted" or "file".
        class_organs: The organs that each class covers, for classes that no organ or dataset names.
    """
    if scale is not None and not 0 < scale < np.inf:
        raise PhytosegError(f"The scale must be a number above 0, not {scale}.")
    scale = scale or 1.0
    up_source = "given" if up is not None else "file" if scan.up else "estimated"
    stated = scan.up if up is None else up
    direction = None if stated is None else parse_up(stated)
    labels = organ_labels(scan, prediction, class_organs)

    if ((labels.organs >= 0) & (labels.organs != BACKGROUND)).any():
        survey = Survey(scan.xyz, labels)
        direction, certainty = survey.settle(direction)
        plants, leaves = _measure(survey, labels, direction, survey.size * scale, certainty < UNCLEAR_UP)
        instances = survey.instances
    else:
        counts = {name: [0] for name in PLANT_COLUMNS if name.endswith(("_count", "_points"))}
        plants = {**counts, "plant_number": [NO_PLANT], "flags": ["no plant"]}
        leaves = {"plant_number": [], "leaf": np.zeros(0, int), "points": np.zeros(0, int)}
        instances = np.zeros(len(scan), int)
        direction, up_source = (AXES["z"].copy(), "assumed") if direction is None else (direction, up_source)

    shared = {
        "scan": scan.id or "",
        "units": units or (scan.units or "file units" if scale == 1 else "scaled file units"),
        "up": name_up(direction),
        "up_source": up_source,
        "labels": source or ("file" if prediction is None else "predicted"),
    }
    return Traits(_table(plants | shared, PLANT_COLUMNS), _table(leaves | shared, LEAF_COLUMNS), direction, instances)


def _table(values: Columns, columns: Sequence[str]) -> pd.DataFrame:
    plant = np.asarray(values["plant_number"], dtype=np.int64)
    values["plant_number"] = pd.arrays.IntegerArray(plant + 1, plant == NO_PLANT)
    return pd.DataFrame({name: values.get(name, np.nan) for name in columns}, copy=False)


def _measure(survey: Survey, labels: Labels, up: np.ndarray, scale: float, unclear: bool) -> tuple[Columns, Columns]:
    """The columns of both tables. `scale` turns the survey's lengths into the tables'."""
    count, blades, of_leaf = survey.plant.max() + 1, survey.blades, survey.plant_of_leaves()
    base, tip = blades.base, blades.tip
    has_stem = np.bincount(survey.plant[survey.graph.is_stem] + 1, minlength=count + 1)[1:] > 0
    # With no stem to show which end is the base, it is taken to be the lower one.
    backwards = (~np.append(has_stem, False)[of_leaf] & (tip @ up < base @ up))[:, None]
    base, tip = np.where(backwards, (tip, base), (base, tip))

    east = unit(np.cross(np.cross(up, AXES["x" if abs(up[0]) < 0.9 else "y"]), up))
    level = np.stack([east, np.cross(up, east)], axis=1)
    sizes = [_plant_sizes(xyz, stem, up, level) for xyz, stem in survey.plant_points(up)]
    foot, top, canopy_width, hull_volume, stem_length, stem_diameter = np.array(sizes).T

    x, y = ((tip - base) @ level).T
    confidence = labels.confidence
    leaf_confidence = _mean_confidence(confidence, survey.leaf_rows, survey.leaves)
    shared_flags = {"unclear up": unclear, "leaves separated by connectivity": survey.separated}
    leaf_flags = {"detached": of_leaf == NO_PLANT, "few points": survey.leaves.sizes < FEW_POINTS}
    leaves = {
        "plant_number": of_leaf,
        "leaf": survey.numbers,
        "area": blades.area * scale**2,
        "length": blades.length * scale,
        "width": blades.width * scale,
        "inclination": np.degrees(np.arctan2((tip - base) @ up, np.hypot(x, y))),
        "azimuth": np.degrees(np.arctan2(y, x)) % 360,
        "attachment_height": (base @ up - np.append(foot, np.nan)[of_leaf]) * scale,
        "points": survey.leaves.sizes,
        "confidence": leaf_confidence,
        "flags": _flags({"low confidence": leaf_confidence < LOW_CONFIDENCE, **shared_flags, **leaf_flags}),
    }

    rows = np.flatnonzero((labels.organs >= 0) & (labels.organs != BACKGROUND))
    by_plant = Groups(survey.plant_of_rows(rows) + 1, count + 1)
    organ_points = np.bincount(by_plant.of_row * BACKGROUND + labels.organs[rows], minlength=(count + 1) * BACKGROUND)
    plant_confidence = _mean_confidence(confidence, rows, by_plant)[1:]
    plants = {
        "plant_number": np.arange(count),
        "height": (top - foot) * scale,
        "canopy_width": canopy_width * scale,
        "hull_volume": hull_volume * scale**3,
        "leaf_count": np.bincount(of_leaf + 1, minlength=count + 1)[1:],
        "leaf_area": np.bincount(of_leaf + 1, np.nan_to_num(leaves["area"]), count + 1)[1:],
        "stem_length": stem_length * scale,
        "stem_diameter": stem_diameter * scale,
        **{f"{ORGANS[organ]}_points": organ_points[BACKGROUND + organ :: BACKGROUND] for organ in range(BACKGROUND)},
        "confidence": plant_confidence,
        "flags": _flags({"low confidence": plant_confidence < LOW_CONFIDENCE, **shared_flags, "no stem": ~has_stem}),
    }
    return plants, leaves


def _plant_sizes(xyz: np.ndarray, stem: np.ndarray, up: np.ndarray, level: np.ndarray) -> tuple[float, ...]:
    """The levels of the foot and the top, the canopy width, the hull volume, and the stem's length and diameter."""
    try:
        hull = ConvexHull(xyz)
        corners, volume = xyz[hull.vertices], hull.volume
    except QhullError:  # The points are in one plane.
        corners, volume = xyz[:: len(xyz) // 2000 + 1], 0.0
    foot, top = foot_level(xyz, stem, up), (xyz @ up).max()
    stem = without_islands(stem, up, top - foot)
    return foot, top, pdist(corners @ level).max(initial=0), volume, *measure_stem(stem, up)


def _mean_confidence(confidence: np.ndarray | None, rows: np.ndarray, groups: Groups) -> np.ndarray:
    return np.full(len(groups), np.nan) if confidence is None or not len(rows) else groups.mean(confidence[rows])


def _flags(raised: dict[str, Any]) -> list[str]:
    """For each row, the names of the flags that are raised. Each is a mask of the rows, or one value for all."""
    rows = np.transpose(np.broadcast_arrays(*raised.values()))
    return ["; ".join(name for name, is_raised in zip(raised, row, strict=True) if is_raised) for row in rows]
