"""What every reader returns and every writer takes: named columns, and a note on what they mean."""

import json
import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ValidationError

from loaders.errors import PhytosegError
from loaders.formats.checks import damaged

NOTE_KEY = "phytoseg"
NOTE_VERSION = 1

XYZ = ("x", "y", "z")
RGB = ("red", "green", "blue")
NORMALS = ("nx", "ny", "nz")
PREDICTED = ("pred_organ", "pred_confidence", "pred_leaf")

BLOCK_ROWS = 1 << 15
"""Rows copied at a time between layouts, so that a block stays in the processor's cache."""

Role = Literal["rgb", "normals", "intensity", "labels", "instances"]


class Packed(BaseModel):
    """How a field was stored in a format that has only plain names and single numbers.

    Attributes:
        columns: The columns that hold it.
        dtype: Its own type, unless it is text.
        shape: The shape of one row.
        texts: For text, the strings that the column indexes.
    """

    columns: list[str]
    dtype: str | None = None
    shape: tuple[int, ...] = ()
    texts: list[str] | None = None


class Note(BaseModel):
    """What is known of a table besides its values. Our own files carry it as JSON; other headers fill in a part.

    Attributes:
        roles: The columns of each of the scan's attributes. None: go by the columns' names.
        packed: The fields that the format could not hold as they are.
    """

    format_version: int = NOTE_VERSION
    roles: dict[Role, list[str]] | None = None
    classes: tuple[str, ...] | None = None
    predicted_classes: dict[str, tuple[str, ...]] = {}
    label_organs: dict[int, str] = {}
    packed: dict[str, Packed] = {}
    units: str | None = None
    up: str | None = None
    crs: str | None = None
    id: str | None = None
    plant: str | None = None

    def to_json(self) -> str:
        """One line of ASCII."""
        return json.dumps({"format_version": NOTE_VERSION, **self.model_dump(exclude_defaults=True)})

    @classmethod
    def from_json(cls, text: str | bytes | None) -> "Note":
        """The note that a file carries, or an empty one."""
        if not text:
            return cls()
        try:
            stored = json.loads(text)
            if stored["format_version"] > NOTE_VERSION:
                raise PhytosegError("A newer phytoseg wrote this file. Upgrade phytoseg to read it.")
            return cls.model_validate(stored)
        except (ValidationError, ValueError, KeyError, TypeError, RecursionError) as error:
            raise damaged("the description that phytoseg stored in it cannot be read") from error

    def to_comments(self) -> list[str]:
        """The note in short header lines, since many programs refuse long ones."""
        text = json.dumps(json.loads(self.to_json()), separators=(",", ":")).replace(" ", r"\u0020")
        return [f"{NOTE_KEY}: {text[start : start + 200]}" for start in range(0, len(text), 200)]

    @classmethod
    def from_comments(cls, comments: Iterable[str]) -> "Note":
        """The inverse of `to_comments`, which passes over other programs' comments."""
        parts = (comment.partition(": ") for comment in comments)
        text = "".join(text for key, _, text in parts if key == NOTE_KEY)
        return cls.from_json(text if text.startswith("{") else None)


@dataclass
class Table:
    """The columns of a file, each with one row per point.

    Attributes:
        colour_max: The value of full brightness, where the file states it.
        headers: What only one format can hold, by the format's name.
        named_by_us: The columns of labels whose names no input file has fixed.
    """

    columns: dict[str, np.ndarray]
    note: Note = field(default_factory=Note)
    colour_max: float | None = None
    headers: dict[str, Any] = field(default_factory=dict)
    named_by_us: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))


def key_of(name: str) -> str:
    """A column's name without case, punctuation, a unit in brackets or CloudCompare's prefix."""
    return re.sub(r"^scalar_|[(\[].*[)\]]|[\W_]", "", name.strip().lower())


def unused_name(name: str, taken: Container[str]) -> str:
    """`name`, with a number added if it is taken."""
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def named(columns: Iterable[tuple[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Columns by name, none lost to a repeated name."""
    result: dict[str, np.ndarray] = {}
    for name, values in columns:
        result[unused_name(name, result)] = values
    return result


def stack(columns: Sequence[np.ndarray], dtype: Any = None) -> np.ndarray:
    """(N, K) from K strided columns, in one pass over their memory."""
    result = np.empty((len(columns[0]), len(columns)), dtype or np.result_type(*columns))
    for start in range(0, len(result), BLOCK_ROWS):
        for index, values in enumerate(columns):
            result[start : start + BLOCK_ROWS, index] = values[start : start + BLOCK_ROWS]
    return result


def exactly_as(values: np.ndarray, dtype: Any) -> np.ndarray | None:
    """`values` in another type of number, or None if that would change one."""
    with np.errstate(all="ignore"):
        cast = values.astype(dtype, copy=False)
        if cast is values:
            return cast
        same = cast == values
        if not (np.can_cast(cast.dtype, values.dtype) and cast.itemsize < values.itemsize):
            same &= cast.astype(values.dtype) == values  # Comparing a long integer with a float rounds it.
        return cast if same.all() or (same | ((cast != cast) & (values != values))).all() else None


def is_numbers(values: np.ndarray) -> bool:
    """Whether a column holds one number per point."""
    return values.ndim == 1 and values.dtype.kind in "biuf"
