"""NumPy's NPY and NPZ. Nothing is ever unpickled."""

import math
import zipfile
from pathlib import Path
from typing import IO

import numpy as np

from loaders.errors import PhytosegError
from loaders.formats.checks import check_size, check_values, cut_off, library_errors, too_few_columns
from loaders.formats.table import NORMALS, NOTE_KEY, RGB, XYZ, Note, Table, key_of, named, stack, unused_name
from loaders.formats.unnamed import name_columns

POINT_NAMES = ("xyz", "coord", "coords", "coordinates", "points", "point", "pos", "positions", "vertices", "pointcloud")
TRIPLES = {
    **dict.fromkeys(("rgb", "color", "colors", "colour", "colours"), RGB),
    **dict.fromkeys(("normals", "normal"), NORMALS),
}
CLASS_NAMES = "pred_classes"


def read_npy(path: Path) -> Table:
    """An (N, 3 or more) array, a depth camera's (H, W, 3) grid, or a structured array."""
    with library_errors("NPY"), path.open("rb") as file:
        array = _read_array(file, path.stat().st_size)
    return Table(_columns_of(array))


def read_npz(path: Path) -> Table:
    """The array of points, found by its name or as the only candidate, and every array with a row for each point."""
    arrays = {}
    with library_errors("NPZ"), zipfile.ZipFile(path) as archive:
        check_values(sum(entry.file_size for entry in archive.infolist()) // 8)
        for entry in archive.infolist():
            if entry.filename.endswith(".npy"):
                with archive.open(entry) as file:
                    arrays[entry.filename.removesuffix(".npy")] = _read_array(file, entry.file_size)
    note = Note.from_json(str(arrays.pop(NOTE_KEY, "")))
    arrays.pop(CLASS_NAMES, None)
    if {key_of(name) for name, values in arrays.items() if values.ndim == 1} >= set(XYZ) and "xyz" not in arrays:
        columns, count = [], next(len(values) for name, values in arrays.items() if key_of(name) == "x")
    else:
        columns = list(_columns_of(arrays.pop(_points_name(arrays))).items())
        count = len(columns[0][1])
    for name, values in arrays.items():
        if values.shape[:1] != (count,):
            continue
        if values.shape[1:] == (3,) and key_of(name) in TRIPLES and (note.roles is None or name in note.roles):
            columns += zip(TRIPLES[key_of(name)], values.T, strict=True)
        elif values.dtype.names is None:
            columns.append((name, values[:, 0] if values.shape[1:] == (1,) and note.roles is None else values))
    return Table(named(columns), note)


def write_npz(path: Path, table: Table) -> None:
    """Write `xyz`, `rgb` and `normals` as (N, 3) arrays, each field under its name, and `pred_classes`."""
    columns, roles = dict(table.columns), table.note.roles or {}
    arrays = {"xyz": stack([columns.pop(name) for name in XYZ])}
    arrays |= {role: stack([columns.pop(name) for name in roles[role]]) for role in ("rgb", "normals") if role in roles}
    arrays[NOTE_KEY] = np.array(table.note.to_json())
    arrays[CLASS_NAMES] = np.array(list(table.note.predicted_classes), str)
    for name, values in columns.items():
        arrays[unused_name(name, arrays)] = values.astype(str) if values.dtype == object else values
    if not table.note.predicted_classes:
        del arrays[CLASS_NAMES]
    # `np.savez` would take a field named `file` for its own argument.
    with zipfile.ZipFile(path, "w") as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                np.lib.format.write_array(file, values, allow_pickle=False)


def _read_array(file: IO[bytes], size: int) -> np.ndarray:
    version = np.lib.format.read_magic(file)
    read_header = np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise PhytosegError(
            "The file holds pickled Python objects, which could run code. Save plain arrays of numbers."
        )
    if math.prod(shape) * dtype.itemsize > size - file.tell():
        raise cut_off(f"it declares an array of shape {shape} but holds only {size:,} bytes")
    check_size(max(shape, default=1))
    check_values(math.prod(shape) * math.ceil(dtype.itemsize / 8))
    file.seek(0)
    return np.lib.format.read_array(file, allow_pickle=False)


def _points_name(arrays: dict[str, np.ndarray]) -> str:
    by_key = {key_of(name): name for name in reversed(arrays)}
    if name := next((by_key[key] for key in POINT_NAMES if key in by_key), None):
        return name
    tables = [name for name, values in arrays.items() if values.dtype.names or (values.ndim > 1 and values.size > 2)]
    candidates = [name for name in tables if key_of(name) not in TRIPLES]
    if len(candidates) != 1:
        raise PhytosegError(
            f"It is not clear which array holds the points, among: {', '.join(arrays)[:200] or 'none'}. "
            "Save the (N, 3) coordinates under the name xyz."
        )
    return candidates[0]


def _columns_of(array: np.ndarray) -> dict[str, np.ndarray]:
    if array.dtype.names:
        return {name: array.reshape(-1)[name] for name in array.dtype.names}
    if array.ndim < 2:
        raise too_few_columns(1)
    array = array.reshape(math.prod(array.shape[:-1]), array.shape[-1])
    if len(array) in range(3, 16) and array.shape[1] > 64:
        array = array.T
    check_size(*array.shape)
    return name_columns(list(array.T))
