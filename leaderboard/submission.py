"""Reads submitted labels: a folder or ZIP archive with `<scan id>.npy` or `<scan id>.txt` for each scan."""

import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import TypeAlias

import numpy as np

from loaders.errors import PhytosegError
from loaders.organs import ClassOrgans
from loaders.scan import Prediction

File: TypeAlias = Path | zipfile.Path

SUFFIXES = (".npy", ".txt")
MAX_BYTES_PER_POINT = 64
MAX_HEADER_BYTES = 4096

_SEPARATORS = str.maketrans(',;"', "   ")
_FIRST_ROW = re.compile(r"^[ \t]*[-+]?\d[-+\d.eE \t]*$", re.MULTILINE)


@contextmanager
def open_submission(source: Path, wanted: Sequence[str], known: Collection[str]) -> Iterator[list[File]]:
    """The file of each `wanted` scan. Files of the dataset's other `known` scans are passed over."""
    if source.is_dir():
        yield _match(source, [path for path in source.iterdir() if path.is_file()], wanted, known)
    elif zipfile.is_zipfile(source):
        try:
            with zipfile.ZipFile(source) as archive:
                yield _match(source, [zipfile.Path(archive, name) for name in archive.namelist()], wanted, known)
        except (zipfile.BadZipFile, zlib.error) as error:
            raise PhytosegError(f"{source.name} is a damaged ZIP archive ({error}). Pack it again.") from error
    else:
        cause = "is neither a folder nor a ZIP archive" if source.exists() else "does not exist"
        raise PhytosegError(f"{source} {cause}. Give a folder with {wanted[0]}.npy and the like, one for each scan.")


def read_prediction(file: File, points: int, class_organs: ClassOrgans) -> Prediction:
    """One scan's labels, with leaf numbers if there is a second column. Its confidence is unknown: NaN."""
    table = _read_table(file, limit=points * MAX_BYTES_PER_POINT + MAX_HEADER_BYTES)
    if table.shape == (1, points):
        table = table.T
    if len(table) != points:
        raise PhytosegError(
            f"{file.name} has {len(table):,} labels, but the scan has {points:,} points. "
            "Give one label for each point of the exported scan, in its order."
        )
    if table.ndim != 2 or table.shape[1] not in (1, 2):
        raise PhytosegError(
            f"{file.name} has shape {table.shape}. Give one class number per point, and leaf numbers as a second "
            "column if you have them; turn scores into class numbers with argmax."
        )

    numbers = ", ".join(f"{label} = {name}" for label, name in enumerate(class_organs))
    labels = _whole_numbers(
        file, table[:, 0], range(-1, len(class_organs)), f"The dataset's class numbers are {numbers}."
    )
    leaves = None
    if table.shape[1] == 2:
        leaves = _whole_numbers(file, table[:, 1], range(2**31), "Number the leaves from 1, with 0 elsewhere.")
        # Instance methods often number the stem too.
        leaves *= np.array([*("leaf" in organs for organs in class_organs.values()), False])[labels]
    return Prediction(tuple(class_organs), labels, np.full(points, np.nan, np.float32), leaves, class_organs)


def _match(source: Path, files: Sequence[File], wanted: Sequence[str], known: Collection[str]) -> list[File]:
    named = [
        (PurePath(file.name).stem, file)
        for file in files
        if file.name.lower().endswith(SUFFIXES) and not file.name.startswith(".")
    ]
    by_id = dict(named)
    problems = {
        "no file for": [scan_id for scan_id in wanted if scan_id not in by_id],
        "files that are no scan of the dataset:": sorted(file.name for stem, file in named if stem not in known),
        "more than one file for": [stem for stem, count in Counter(stem for stem, _ in named).items() if count > 1],
    }
    if found := [f"{problem} {_some(names)}" for problem, names in problems.items() if names]:
        raise PhytosegError(
            f"{source.name or source} has {'; and '.join(found)}. "
            f"Give one <scan id>.npy or .txt for each of the split's {len(wanted):,} scans."
        )
    return [by_id[scan_id] for scan_id in wanted]


def _some(names: Sequence[str], shown: int = 5) -> str:
    return ", ".join(names[:shown]) + (f" and {len(names) - shown:,} more" if len(names) > shown else "")


def _read_table(file: File, limit: int) -> np.ndarray:
    """The file's numbers, with at least two axes."""
    size = file.stat().st_size if isinstance(file, Path) else file.root.getinfo(file.at).file_size
    if size > limit:
        raise PhytosegError(
            f"{file.name} is too large for one label per point of its scan. Check that it is the right file."
        )
    try:
        with file.open("rb") as stream:
            content = stream.read(limit)
        table = np.load(io.BytesIO(content)) if file.name.lower().endswith(".npy") else _parse_text(content)
        if not isinstance(table, np.ndarray) or table.dtype.kind not in "biuf":
            raise ValueError("it holds no array of numbers")
    except Exception as error:  # numpy and zipfile raise many kinds, down to the errors of Python's own parser.
        cause = "it holds Python objects or is no NPY file" if "pickle" in str(error) else str(error).rstrip(".")
        raise PhytosegError(
            f"{file.name} cannot be read: {cause}. Save class numbers with numpy.save, or one per line as UTF-8 text."
        ) from error
    return table.reshape(-1, 1) if table.ndim < 2 else table


def _parse_text(content: bytes) -> np.ndarray:
    """Rows of numbers below any title or header. Their count is checked afterwards, so no row is lost unnoticed."""
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read().translate(_SEPARATORS)
    first_row = _FIRST_ROW.search(text)
    if not first_row:
        raise ValueError("it has no line of numbers")
    return np.loadtxt(io.StringIO(text[first_row.start() :]), ndmin=2)


def _whole_numbers(file: File, values: np.ndarray, allowed: range, remedy: str) -> np.ndarray:
    """`values` as int32, if all are whole numbers in the `allowed` range."""
    exact = values.astype(np.float64)
    valid = (exact >= allowed.start) & (exact < allowed.stop) & (exact == np.floor(exact))
    if not valid.all():
        row = int(valid.argmin())
        raise PhytosegError(f"{file.name} has {exact[row]:g} for point {row + 1:,}. {remedy}")
    return values.astype(np.int32)
