"""Everything in a scan's files that could be its labels: fields, columns, colours, side files, a file per organ."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np

from loaders.datasets.files import natural_key
from loaders.datasets.importer.clouds import Cloud
from loaders.datasets.importer.label_map import is_number, normal_value
from loaders.datasets.labelling import join_organs
from loaders.errors import PhytosegError
from loaders.formats import read_table
from loaders.formats.checks import MAX_LINE_LENGTH
from loaders.formats.interpret import to_scan
from loaders.formats.table import PREDICTED, RGB, Table, exactly_as, key_of
from loaders.formats.text import open_text
from loaders.scan import Scan

COLOUR, FILES = "colour", "files"
SIDE_SUFFIXES = (".txt", ".csv", ".npy", ".labels", ".label", ".seg")
MOST_VALUES = 5000
MOST_COLOURS = 64
_ROW_NUMBER = re.compile(r"(\d{1,12})[,;\t ]+(.+)")


@dataclass(frozen=True)
class Values:
    """One value per point.

    Attributes:
        names: The values, spelt as `normal_value` does.
        codes: (N,) the position in `names` of each point's value.
        role: "labels" or "instances" where the file itself says so.
        column: The position among the file's columns, from 0.
    """

    names: list[str]
    codes: np.ndarray
    role: str | None = None
    column: int | None = None


def read_cloud(cloud: Cloud) -> tuple[Scan, dict[str, Values]]:
    """A cloud's points, and each possible source of its labels by name."""
    if cloud.organs:
        scan, codes = join_organs(cloud.files)
        return scan, {FILES: Values([normal_value(organ) for organ in cloud.organs], codes, "labels")}
    path = cloud.files[0].path
    table = read_table(path)
    try:
        scan = to_scan(table, path.stem)
    except PhytosegError as error:
        raise PhytosegError(f"Cannot read {path}. {error}") from error
    sources = _columns(table, scan)
    for name, side in cloud.sides.items():
        if values := _read_side(side.path, len(scan)):
            role = "instances" if "instance" in name else "labels" if re.search("label|seg|gt", name) else None
            sources[name] = Values(values.names, values.codes, role)
    if scan.rgb is not None and (values := _colours(scan.rgb)):
        sources[COLOUR] = values
    return scan, sources


def is_side_file(path: Path) -> bool:
    """Whether a file holds one value per row, with or without a row number."""
    if path.suffix.lower() not in SIDE_SUFFIXES:
        return False
    if path.suffix.lower() == ".npy":
        try:
            array = np.load(path, mmap_mode="r", allow_pickle=False)
            return array.shape[1:] in ((), (1,)) and array.dtype.kind in "biufU"
        except (ValueError, EOFError, AttributeError):
            return False
    rows = list(islice(_rows(path), 50))[-10:]
    return len(rows) > 3 and all(is_number(normal_value(row)) or not re.search(r"[\s,;|]", row) for row in rows[1:])


def _columns(table: Table, scan: Scan) -> dict[str, Values]:
    roles = {name: role for role, (name, _) in scan.origin.columns.items()}
    # In a file without a header, the reader only guessed which of several columns is the label.
    guessed = any(re.fullmatch(r"column_\d+", name) for name in table.columns) and "label" in roles
    sources = {}
    for position, (name, column) in enumerate(table.columns.items()):
        if (name not in roles and name not in scan.fields) or name in (*PREDICTED, *RGB):
            continue
        if (values := _distinct(column)) is None:
            continue
        role, names = roles.get(name), values.names
        if role == "labels" and guessed:
            name, role = f"column_{position}", None
        elif role == "labels" and column.dtype.kind in "iuf":
            meanings = dict(enumerate(scan.classes or ())) or scan.origin.label_organs
            names = [normal_value(meanings.get(int(n), n)) if is_number(n) else n for n in names]
        sources[key_of(name) or f"column{position}"] = Values(names, values.codes, role, position)
    return sources


def _distinct(column: np.ndarray, most: int = MOST_VALUES) -> Values | None:
    """The values of a column of whole numbers or words, unless they are too many to be labels."""
    if column.ndim != 1 or column.dtype.kind not in "biufUO":
        return None
    for part in (column[:: max(len(column) // 50_000, 1)], column):
        if part.dtype.kind == "f" and exactly_as(np.nan_to_num(part), np.int64) is None:
            return None
        distinct = np.unique(part)
        if len(distinct) > min(most, max(len(column) // 4, 16)):
            return None
    texts = (distinct.astype(int) if column.dtype.kind == "b" else distinct).tolist()
    return Values([normal_value(str(text)) for text in texts], np.searchsorted(distinct, column).astype(np.int32))


def _colours(rgb: np.ndarray) -> Values | None:
    packed = (rgb[:, 0].astype(np.int32) << 16) | (rgb[:, 1].astype(np.int32) << 8) | rgb[:, 2]
    values = _distinct(packed, MOST_COLOURS)
    return values and Values([f"#{int(name):06x}" for name in values.names], values.codes)


def _read_side(path: Path, points: int) -> Values | None:
    if path.suffix.lower() == ".npy":
        values = _distinct(np.load(path, allow_pickle=False).reshape(-1))
    else:
        values = _read_lines(path, points)
    if values and len(values.codes) != points:
        raise PhytosegError(f"{path} has {len(values.codes):,} values for {points:,} points. Export both again.")
    return values


def _rows(path: Path) -> Iterator[str]:
    """The lines of a text file that are not empty or comments, without the row numbers that pandas adds."""
    with open_text(path) as file:
        lines = (line.strip(" \t\n,;") for line in iter(partial(file.readline, MAX_LINE_LENGTH), ""))
        rows = (line for line in lines if line and not line.startswith("# "))
        first = list(islice(rows, 50))
        numbers = [int(match[1]) for match in map(_ROW_NUMBER.fullmatch, first[-10:]) if match]
        if len(numbers) > 3 and numbers == list(range(numbers[0], numbers[0] + len(numbers))):
            yield from (match[2] for match in map(_ROW_NUMBER.fullmatch, chain(first, rows)) if match)
        else:
            yield from chain(first, rows)


def _read_lines(path: Path, points: int) -> Values | None:
    """One value per row, below any title or header."""
    seen: dict[str, int] = {}
    codes = np.fromiter((seen.setdefault(row, len(seen)) for row in _rows(path)), np.int32)
    if len(seen) > MOST_VALUES:
        return None
    texts, counts = np.array([normal_value(row) for row in seen], object), np.bincount(codes)
    has_numbers = any(map(is_number, texts))
    # What stands above the values is a row too many, or a lone word above numbers. It is never a number.
    for code in codes[:100]:
        lone_word = bool(texts[code]) and counts[code] == 1
        above = (lone_word or not texts[code]) if len(codes) > points else (lone_word and has_numbers)
        if is_number(texts[code]) or not above:
            break
        codes = codes[1:]
    names = sorted(set(texts[np.unique(codes)]), key=natural_key)
    if any(re.fullmatch(r"-?\d*[. ]\d+(e.*)?", name) for name in names):
        return None
    position = {name: index for index, name in enumerate(names)}
    return Values(names, np.array([position.get(text, 0) for text in texts], np.int32)[codes])
