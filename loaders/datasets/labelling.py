"""The ways in which datasets store their labels, each turned into the schema's `labels` and `instances`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from loaders.datasets.declaration import SourceFile
from loaders.errors import PhytosegError
from loaders.formats import read_scan, read_table
from loaders.formats.table import exactly_as, is_numbers, stack
from loaders.organs import ClassOrgans
from loaders.scan import Origin, Scan

STEM_AND_LEAF: ClassOrgans = {"stem": ("stem",), "leaf": ("leaf",)}


def read_columns(file: SourceFile, count: int) -> tuple[np.ndarray, ...]:
    """The (N, 3) points of a text file of known layout, and the `count` columns of whole numbers after them."""
    columns = list(read_table(file.path).columns.values())
    casts = (exactly_as(values, np.int32) for values in columns[3:] if is_numbers(values))
    whole = [values for values in casts if values is not None]
    if len(columns) != 3 + count or len(whole) != count:
        raise PhytosegError(f"{file.path} should have x, y, z and {count} label(s) on each line. Get the file again.")
    return stack(columns[:3], np.float64), *whole


def expect(valid: np.ndarray, values: np.ndarray, file: SourceFile) -> None:
    """Refuse a file with a label that its dataset does not use."""
    if not valid.all():
        raise PhytosegError(
            f"{file.path} has the label {values[~valid][0]}, which this dataset does not use. "
            "Get the original file, or bring in your own edition with `phytoseg data import`."
        )


def labelled(
    scan: Scan, labels: np.ndarray, leaf_ids: np.ndarray | None = None, *, on_leaf: np.ndarray | None = None
) -> Scan:
    """`scan` with its (N,) class indices, and without other fields.

    Args:
        leaf_ids: (N,) the same for the points of one leaf, and negative for none.
        on_leaf: (N,) the points that are on leaves. By default, those of the second class.
    """
    instances = None
    if leaf_ids is not None:
        on_leaf = (labels == 1 if on_leaf is None else on_leaf) & (leaf_ids >= 0)
        instances = np.zeros(len(scan), np.int32)
        instances[on_leaf] = np.unique(leaf_ids[on_leaf], return_inverse=True)[1] + 1
    return replace(scan, labels=labels.astype(np.int32), instances=instances, fields={}, origin=Origin())


def join_organs(files: Sequence[SourceFile]) -> tuple[Scan, np.ndarray]:
    """One scan from a file per organ, and (N,) the position in `files` of each point's file.

    Colour is dropped where each organ is painted in a single one, since it would give the labels away.
    """
    parts = [read_scan(file.path) for file in files]
    arrays: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in ("xyz", "rgb", "normals", "intensity")
        if all(getattr(part, name) is not None for part in parts)
    }
    if all(part.rgb is not None and (part.rgb == part.rgb[0]).all() for part in parts):
        del arrays["rgb"]
    scan = Scan(**arrays, units=parts[0].units, up=parts[0].up, crs=parts[0].crs)
    return scan, np.repeat(np.arange(len(parts)), [len(part) for part in parts])
