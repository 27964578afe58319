"""The user's table with a row for each scan: its scale, unit and up direction, and columns to carry along."""

import csv
import io
import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from unicodedata import normalize

from hub.segmenting.job import Options, unit_named
from hub.traits import parse_up
from loaders.errors import PhytosegError
from loaders.formats import READ_SUFFIXES
from loaders.formats.table import key_of
from loaders.formats.text import open_text

FILE_COLUMNS = ("file", "filename", "files", "path", "filepath", "scan", "scanname", "scanid", "name", "id")
SETTINGS = {
    **{"scale": "scale", "scalefactor": "scale", "unit": "units", "units": "units"},
    **{"up": "up", "upaxis": "up", "updirection": "up"},
}
BLANKS = ("", "na", "n/a", "nan", "-")
MAX_BYTES = 64 << 20


@dataclass(frozen=True)
class Entry:
    """One row. `carried` has its other cells, by the names of their columns."""

    line: int
    file: str
    scale: float | None = None
    units: str | None = None
    up: str | None = None
    carried: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Metadata:
    """The rows that belong to a run's scans, by the scans' names, and those that belong to none."""

    entries: dict[str, Entry] = field(default_factory=dict)
    unmatched: tuple[Entry, ...] = ()

    def options_for(self, name: str, options: Options) -> Options:
        """A row's own settings go before the command's."""
        entry = self.entries.get(name, Entry(0, name))
        # --units names the unit after scaling, which a scan that lacks its scale is not in.
        units = entry.units or (None if self.lacks_scale(name) else options.units)
        return replace(options, scale=entry.scale, units=units, up=entry.up or options.up)

    def lacks_scale(self, name: str) -> bool:
        """Whether other scans have a scale, and this one has neither a scale nor a unit."""
        entry = self.entries.get(name)
        return not (entry and (entry.scale or entry.units)) and self._has_scales

    @cached_property
    def _has_scales(self) -> bool:
        return any(entry.scale for entry in (*self.entries.values(), *self.unmatched))


def read_metadata(path: Path, scans: dict[str, Path]) -> Metadata:
    """Read a CSV as a spreadsheet saves it. A row names its scan by path or name, with or without the extension."""
    try:
        return _match(_entries(path), scans)
    except (PhytosegError, csv.Error) as error:
        raise PhytosegError(f"Cannot use {path}. {error}") from error


def _entries(path: Path) -> list[Entry]:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        raise PhytosegError(f"It must be a CSV file of at most {MAX_BYTES >> 20} MB. Check its name.")
    try:
        with open_text(path, errors="strict") as file:
            text = normalize("NFC", file.read()).replace("\xa0", " ")
    except UnicodeError as error:
        raise PhytosegError('It is not UTF-8 text. Save it as "CSV UTF-8".') from error

    # A title may have a cell such as "Name" too, so the header is the widest line that could be one.
    tables = {separator: _rows(text, separator) for separator in ",;\t|"}
    headers = [
        (sum(map(bool, cells)), -index, separator)
        for separator, rows in tables.items()
        for index, (_, cells) in enumerate(rows[:50])
        if any(key_of(cell) in FILE_COLUMNS for cell in cells)
    ]
    if not headers:
        raise PhytosegError("It has no column named 'file'. Add a header, as in: file,scale,up,plant,date")
    _, place, separator = max(headers)
    (_, header), *rows = tables[separator][-place:]
    keys = [SETTINGS.get(key_of(name), key_of(name)) for name in header]
    keys[keys.index(next(key for key in FILE_COLUMNS if key in keys))] = "file"
    roles = [key if key in ("file", *SETTINGS.values()) else name for key, name in zip(keys, header, strict=True)]
    if repeated := [role for role in roles if role and roles.count(role) > 1]:
        raise PhytosegError(f"It has two columns for {repeated[0]!r}. Rename or delete one.")
    scale_unit = re.search(r"[(\[](\w+)(/.*)?[)\]]", header[keys.index("scale")]) if "scale" in keys else None

    rows = [(line, cells) for line, cells in rows if cells != header and not _is_comment(cells)]
    scales = [cells[keys.index("scale")] for _, cells in rows if "scale" in keys[: len(cells)]]
    entries = []
    for line, cells in rows:
        try:
            if any(cells[len(header) :]):
                raise PhytosegError(f"It has more values than the header has names. Quote any that hold {separator!r}.")
            row = dict(zip(roles, [*cells, *[""] * len(header)], strict=False))
            row.pop("", None)
            entries.append(_entry(line, row, scales, separator, scale_unit[1] if scale_unit else ""))
        except PhytosegError as error:
            raise PhytosegError(f"Line {line}: {error}") from error
    return entries


def _rows(text: str, separator: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip().strip("\x1a") for cell in cells]) for cells in reader)
    return [(line, cells) for line, cells in rows if any(cells)]


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("# ")


def _entry(line: int, row: dict[str, str], scales: list[str], separator: str, scale_unit: str) -> Entry:
    file = row.pop("file")
    scale, units, up = (
        "" if (text := row.pop(key, "")).lower() in BLANKS else text for key in ("scale", "units", "up")
    )
    if not file:
        raise PhytosegError("It names no file. Fill that in, or delete the line.")
    if up := up.removeprefix("'"):
        parse_up(up)
    units = units or (scale_unit if scale else "")
    factor = _scale(scale, scales, separator) if scale else None
    return Entry(line, file, factor, unit_named(units) if units else None, up or None, row)


def _scale(text: str, column: list[str], separator: str) -> float:
    """A number with either decimal mark. One that could be thousands needs its file to settle the mark."""
    if grouped := re.fullmatch(r"[1-9]\d{0,2}([.,])\d{3}", text):
        other_mark = "," if grouped[1] == "." else "."
        settled = any(grouped[1] in cell and not re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", cell) for cell in column)
        if any(other_mark in cell for cell in column) or (grouped[1] == separator and not settled):
            raise PhytosegError(f"The scale {text} may be thousands or decimals. Write all with a point, as in 1234.5.")
    if not re.fullmatch(r"\+?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", text, re.I) or not float(text.replace(",", ".")):
        raise PhytosegError(f"The scale {text!r} is no number above 0. Write it as in 1234.5.")
    return float(text.replace(",", "."))


def _parts(name: str) -> tuple[str, ...]:
    return PurePosixPath(normalize("NFC", name).replace("\\", "/").casefold()).parts


def _match(entries: list[Entry], scans: dict[str, Path]) -> Metadata:
    """A row fits a scan if the shorter of their paths is the end of the longer. The closest fit wins."""
    by_stem = defaultdict(list)
    for name in scans:
        by_stem[_without_suffix(_parts(name)[-1])].append(name)
    matched: dict[str, Entry] = {}
    unmatched = []
    for entry in entries:
        *folders, last = _parts(entry.file) or ("",)
        fits = {}
        for name in by_stem.get(_without_suffix(last), ()):
            *own_folders, own_last = _parts(name)
            depth = min(len(folders), len(own_folders))
            if not depth or folders[-depth:] == own_folders[-depth:]:
                on_disk = _parts(scans[name].as_posix())[:-1]
                shared = sum(a == b for a, b in zip(reversed(folders), reversed(on_disk), strict=False))
                fits[name] = (name == entry.file, shared, folders == own_folders, last == own_last)
        best = [name for name, fit in fits.items() if fit == max(fits.values())]
        if len(best) > 1:
            raise PhytosegError(f"Line {entry.line}: {entry.file!r} fits both {best[0]} and {best[1]}. Write its path.")
        if best and best[0] in matched:
            raise PhytosegError(f"Lines {matched[best[0]].line} and {entry.line} are both for {best[0]}. Keep one.")
        if best:
            matched[best[0]] = entry
        else:
            unmatched.append(entry)
    if not matched:
        raise PhytosegError(f"None of its rows names a scan of this run, such as {next(iter(scans))}.")
    return Metadata(matched, tuple(unmatched))


def _without_suffix(name: str) -> str:
    """The extension may be that of the scan before it was segmented. Spreadsheets drop the zeros of a name like 007."""
    stem = name.rpartition(".")[0] if name.endswith(READ_SUFFIXES) else name
    return stem.lstrip("0") if stem.isdigit() else stem
