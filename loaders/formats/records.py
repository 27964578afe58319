"""Fields as fixed-size records of plain numbers under plain names, which is all that PLY, PCD and LAS can hold."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import BinaryIO

import numpy as np

from loaders.errors import PhytosegError
from loaders.formats.checks import damaged
from loaders.formats.table import BLOCK_ROWS, XYZ, Packed, Table, exactly_as, stack, unused_name

ALL_TYPES = ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8")
LONGEST_NOTE = 65_535  # What one record of a LAS header holds.
WIDER_TYPES = ("i4", "u4", "f8")


def pack(
    table: Table,
    types: Collection[str],
    format_name: str,
    unfit: str = r"[^!-~]",
    longest_name: int = 200,
    reserved: Collection[str] = (),
) -> Table:
    """A table of single numbers of the given `types`, with no `reserved` name and no `unfit` character in one.

    Its note says how to get the fields back.
    """
    columns: dict[str, np.ndarray] = {}
    packed = {}
    for name, values in table.columns.items():
        texts = None
        if values.dtype.kind in "UOS":
            distinct, codes = np.unique(values.astype(str), return_inverse=True)
            texts, values = distinct.tolist(), codes.astype(np.int32).reshape(values.shape)
        plain = re.sub(unfit, "_", name)[:longest_name] or "field"
        parts: dict[str, np.ndarray] = {}
        for index, part in enumerate(values.reshape(len(values), np.prod(values.shape[1:], dtype=int)).T):
            wanted = plain if values.ndim == 1 else f"{plain}_{index}"
            free = unused_name(wanted, {*columns, *parts, *reserved, *table.columns.keys() - {name}})
            parts[free] = _storable(name, part, types, format_name)
        columns |= parts
        if texts is not None or name not in parts or parts[name].dtype != values.dtype:
            dtype = values.dtype.name if texts is None else None
            packed[name] = Packed(columns=list(parts), dtype=dtype, shape=values.shape[1:], texts=texts)
    note = table.note.model_copy(update={"packed": packed})
    if len(note.to_json()) > LONGEST_NOTE:
        raise PhytosegError(f"{format_name} cannot hold this scan's text fields. Write .csv, .npz or .parquet.")
    return replace(table, columns=columns, note=note)


def unpack(table: Table) -> Table:
    """The inverse of `pack`, for the fields whose columns are still there."""
    columns = dict(table.columns)
    for name, packed in table.note.packed.items():
        if packed.columns and columns.keys() >= set(packed.columns):
            try:
                values = stack([columns.pop(part) for part in packed.columns]).reshape(-1, *packed.shape)
                restored = np.array(packed.texts)[values] if packed.texts else exactly_as(values, packed.dtype)
            except (ValueError, TypeError, IndexError, KeyError, SyntaxError) as error:
                raise damaged(f"the field {name!r} does not match its description") from error
            columns[name] = values if restored is None else restored
    return replace(table, columns=columns)


def with_narrow_coordinates(columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The columns with x, y and z as float32 where that is exact, since many programs read nothing else."""
    narrow = {}
    for axis in XYZ:
        if (values := exactly_as(np.ascontiguousarray(columns[axis]), np.float32)) is None:
            return columns
        narrow[axis] = values
    return columns | narrow


def write_records(file: BinaryIO, header: list[str], columns: Collection[np.ndarray]) -> None:
    """Write text lines, then one little-endian record per row, a block at a time."""
    file.write("".join(f"{line}\n" for line in header).encode())
    dtype = np.dtype([("", values.dtype.newbyteorder("<")) for values in columns])
    count = len(next(iter(columns)))
    for start in range(0, count, BLOCK_ROWS):
        block = np.empty(min(BLOCK_ROWS, count - start), dtype)
        for name, values in zip(dtype.names or (), columns, strict=True):
            block[name] = values[start : start + BLOCK_ROWS]
        file.write(block.data)


def _storable(name: str, values: np.ndarray, types: Collection[str], format_name: str) -> np.ndarray:
    if values.dtype.str[1:] in types:
        return values
    if values.dtype.kind in "biuf":
        for dtype in {"b": ("u1",), "f": ("f4", "f8")}.get(values.dtype.kind, WIDER_TYPES):
            if (cast := exactly_as(values, dtype)) is not None:
                return cast
    raise PhytosegError(
        f"{format_name} cannot hold the field {name!r} ({values.dtype}) exactly. Write .parquet or .npz."
    )
