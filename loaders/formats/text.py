"""Text with one point to a line: XYZ, TXT, CSV, ASC and PTS. The rows are parsed a chunk on each core."""

import csv
import io
import json
import os
import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from loaders.errors import PhytosegError
from loaders.formats.checks import MAX_HEADER_BYTES, MAX_LINE_LENGTH, check_declared, check_size
from loaders.formats.interpret import COORDINATE_NAMES, find_columns
from loaders.formats.numbers import arrow_reader, chunks_of_lines, line_too_long
from loaders.formats.table import PREDICTED, Note, Table, exactly_as, key_of, named
from loaders.formats.text_layout import COUNT_LINE, MISSING, NUMBER, Layout, find_layout, is_blank
from loaders.formats.unnamed import name_columns

if TYPE_CHECKING:
    import pyarrow as pa

SAMPLE_LINES = 1000
COMPILED_FROM_BYTES = 16 << 20
"""A smaller file is parsed by Arrow alone, which is done before the compiled parser would have loaded."""

HARMLESS = re.compile(
    rf"[+-][xyz]?|{NUMBER.pattern}( {NUMBER.pattern})*", re.IGNORECASE
)  # An axis, a number or a vector.
WRITTEN_ROWS = 1 << 18


def open_text(path: Path, errors: str = "replace") -> IO[str]:
    """Open UTF-8, or the Unicode that a byte order mark names, with any line ends."""
    with path.open("rb") as file:
        return path.open(encoding=json.detect_encoding(file.read(4)), errors=errors)


def read(path: Path) -> Table:
    """The rows of a text file, under its header's names or, with no header, under guessed ones."""
    with open_text(path) as file:
        layout = find_layout(_first_lines(file))
        file.seek(0)
        deque(islice(file, layout.first_row), maxlen=0)
        parts: list[list[np.ndarray]] = [[] for _ in layout.kinds]
        declared, rows = layout.declared, 0
        try:
            for arrays, counted in _parse_in_parallel(file, layout, path.stat().st_size >= COMPILED_FROM_BYTES):
                declared, rows = declared + counted, rows + len(arrays[0])
                check_size(rows, len(arrays))
                for column, values in zip(parts, arrays, strict=True):
                    column.append(values)
        except ValueError as error:
            file.seek(0)
            raise _first_fault(file, layout, rows) from error
    check_declared(declared, rows)

    columns = []
    for name, kind in zip(layout.names or [""] * len(parts), layout.kinds, strict=True):
        values = np.concatenate(parts.pop(0))
        if kind == "text":
            values = _text_column(values, layout)
        if name or values.dtype.kind != "O" or values.any():
            columns.append((name, values))
    if layout.names is None:
        return Table(name_columns([values for _, values in columns], path.suffix.lower() == ".pts"))
    _check_header(layout.names)
    by_name = named((name or f"column_{index}", values) for index, (name, values) in enumerate(columns))
    return Table(by_name, Note(units=layout.units))


def write(path: Path, table: Table) -> None:
    """Write CSV with a header and every digit. It has no place for class names, units or a coordinate system."""
    import pyarrow as pa
    import pyarrow.csv

    columns = named(
        (name if values.ndim == 1 else f"{name}_{index}", part)
        for name, values in table.columns.items()
        for index, part in enumerate(values.reshape(len(values), -1).T)
    )
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(map(as_spreadsheet_text, columns))
    with path.open("wb") as file:
        file.write(header.getvalue().encode())
        for start in range(0, len(table), WRITTEN_ROWS):
            block = {name: _printable(name, values[start : start + WRITTEN_ROWS]) for name, values in columns.items()}
            pyarrow.csv.write_csv(pa.table(block), file, pyarrow.csv.WriteOptions(include_header=False))


def as_spreadsheet_text(text: str) -> str:
    """`text` with an apostrophe in front if a spreadsheet would run it as a formula."""
    is_formula = text.startswith(("=", "+", "-", "@", "\t", "\r")) and not HARMLESS.fullmatch(text)
    return f"'{text}" if is_formula else text


def _printable(name: str, values: np.ndarray) -> np.ndarray:
    if values.dtype.kind in "UOS":
        return np.array([as_spreadsheet_text(" ".join(text.splitlines())) for text in values.astype(str)], object)
    if values.dtype.kind == "f" and name not in PREDICTED:
        return values.astype(np.float64)  # The short digits of a float32 would be read back as another number.
    return values.astype(np.uint8 if values.dtype.kind == "b" else values.dtype.newbyteorder("="))


def _first_lines(file: IO[str]) -> list[str]:
    """Enough whole lines to hold any title and header, and some rows."""
    text = file.read(MAX_HEADER_BYTES)
    if "\0" in text[:4096]:
        raise PhytosegError("The file is binary, not text. Give it its format's extension, or export it as text.")
    lines = text.split("\n")
    if max(map(len, lines)) > MAX_LINE_LENGTH:
        raise line_too_long()
    lines = lines[:-1] if len(text) == MAX_HEADER_BYTES else lines
    first_filled = next((index for index, line in enumerate(lines) if not is_blank(line)), None)
    if first_filled is None and len(text) == MAX_HEADER_BYTES:
        raise PhytosegError(f"The header is longer than the limit of {MAX_HEADER_BYTES:,} bytes. Shorten it.")
    return lines[: (first_filled or 0) + SAMPLE_LINES]


def _parse_in_parallel(file: IO[str], layout: Layout, is_large: bool) -> Iterator[tuple[list[np.ndarray], int]]:
    parse = _parse_plain_chunk if is_large and set(layout.kinds) <= {"float", "integer"} else _parse_chunk
    workers = min(os.cpu_count() or 1, 8)
    with ThreadPoolExecutor(workers) as pool:
        pending: deque[Future] = deque()
        for chunk in chunks_of_lines(file):
            pending.append(pool.submit(parse, chunk, layout))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _parse_plain_chunk(text: str, layout: Layout) -> tuple[list[np.ndarray], int]:
    from loaders.formats.plain_rows import parse_plain_rows

    columns = parse_plain_rows(text.encode(), len(layout.kinds), layout.dialect.separator, layout.dialect.decimal)
    if columns is None:
        return _parse_chunk(text, layout)
    return list(map(_narrowed, columns, layout.kinds)), 0


def _parse_chunk(text: str, layout: Layout) -> tuple[list[np.ndarray], int]:
    """A chunk's columns, and the sum of its count lines. Each slower tidying is done only if it is needed."""
    try:
        return _parse_rows(text.encode(), layout), 0
    except ValueError:
        pass
    try:
        return _parse_rows(_tidy(text, layout), layout), 0
    except ValueError:
        lines = [line for line in text.split("\n") if not is_blank(line) and line != layout.header]
    counts = [COUNT_LINE.fullmatch(line) for line in lines]
    rows = "\n".join(line for line, count in zip(lines, counts, strict=True) if not count)
    return _parse_rows(_tidy(rows, layout), layout), sum(int(count[1]) for count in counts if count)


def _tidy(text: str, layout: Layout) -> bytes:
    """Rows with one space between cells, or with none after a separator."""
    separator = layout.dialect.separator
    text = text.replace("\xa0", " ").replace("\N{MINUS SIGN}", "-")
    if separator != " ":
        return text.replace(f'{separator} "', f'{separator}"').encode() + b"\n"
    data = np.frombuffer(b"\n" + text.encode().replace(b"\t", b" ") + b"\n", np.uint8)
    return data[1:][(data[1:] != ord(" ")) | (data[:-1] > ord(" "))].tobytes().replace(b" \n", b"\n")


def _parse_rows(data: bytes, layout: Layout) -> list[np.ndarray]:
    import pyarrow as pa
    import pyarrow.csv

    types = {"text": pa.string(), "long": pa.int64()}
    column_types = {str(index): types.get(kind, pa.float64()) for index, kind in enumerate(layout.kinds)}
    may_be_empty = layout.dialect.separator != " "
    table = pyarrow.csv.read_csv(
        arrow_reader(data),
        pyarrow.csv.ReadOptions(column_names=list(column_types), use_threads=False, block_size=len(data) + 1),
        pyarrow.csv.ParseOptions(delimiter=layout.dialect.separator),
        pyarrow.csv.ConvertOptions(
            column_types=column_types,
            decimal_point=layout.dialect.decimal,
            null_values=[*MISSING, ""] if may_be_empty else MISSING,
        ),
    )
    if any(column.null_count for column in table.columns) and any(
        map(is_blank, filter(None, data.decode().split("\n")))
    ):
        raise ValueError("A row of nothing but separators is no point.")
    return [_to_numpy(column, kind) for column, kind in zip(table.columns, layout.kinds, strict=True)]


def _to_numpy(column: "pa.ChunkedArray", kind: str) -> np.ndarray:
    if kind == "text" or column.null_count or column.num_chunks != 1:
        return column.to_numpy()
    return _narrowed(np.from_dlpack(column.chunk(0)), kind)  # Unlike `to_numpy`, this does not import pandas.


def _narrowed(values: np.ndarray, kind: str) -> np.ndarray:
    whole = exactly_as(values, np.int32) if kind == "integer" else None
    return values.copy() if whole is None else whole


def _text_column(values: np.ndarray, layout: Layout) -> np.ndarray:
    """A column whose first rows held no numbers: text, or numbers after all if it starts with gaps."""
    texts = [text.strip() for text in values]
    filled = {text for text in texts if text and text not in MISSING}
    if filled and all(map(layout.dialect.is_number, filled)):
        return np.array([float(text.replace(",", ".")) if text in filled else np.nan for text in texts])
    return np.array(texts, object)


def _check_header(names: list[str]) -> None:
    keys = [key_of(name) for name in names]
    for axis in find_columns(names, COORDINATE_NAMES) or ():
        if names.count(axis) > 1 or (keys.count(key_of(axis)) > 1 and axis not in ("x", "y", "z")):
            raise PhytosegError(f"The header has more than one column {axis!r}. Rename all but the coordinate.")


def _first_fault(file: IO[str], layout: Layout, good_rows: int) -> PhytosegError:
    """Go through the lines one by one, to name the first that Arrow refused."""
    width, start = len(layout.kinds), layout.first_row + good_rows
    for number, line in enumerate(islice(file, start, None), start + 1):
        if len(line) > MAX_LINE_LENGTH:
            return line_too_long()
        if is_blank(line) or line.rstrip("\n") == layout.header or COUNT_LINE.fullmatch(line):
            continue
        cells = layout.dialect.split(line.rstrip("\n"))
        if len(cells) != width:
            problem = f"line {number} has {len(cells)} values where the others have {width}"
            if len(cells) < width and not line.endswith("\n"):
                return PhytosegError(f"The file is cut off (truncated): its last {problem}. Copy or export it again.")
            return PhytosegError(f"The rows are ragged: {problem}. Correct or delete that line.")
        for cell, kind in zip(cells, layout.kinds, strict=True):
            if kind != "text" and cell and cell not in MISSING and not layout.dialect.is_number(cell):
                return PhytosegError(
                    f"Line {number} has {cell[:40]!r} where the others have a number such as "
                    f"1234{layout.dialect.decimal}5. Correct or delete that line."
                )
    return PhytosegError("Its rows cannot be read as numbers. Export the scan again, with one point on each line.")
