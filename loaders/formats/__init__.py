"""Scan files. A format is one module that turns a file into a `Table` or back, and one line of `FORMATS`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from loaders.errors import PhytosegError
from loaders.formats import arrays, e57, las, obj, parquet, pcd, ply, text
from loaders.formats.checks import MAX_POINTS, check_is_scan, point_limit
from loaders.formats.interpret import to_scan
from loaders.formats.records import unpack
from loaders.formats.table import Table
from loaders.formats.tabulate import stored_prediction, to_table
from loaders.scan import Prediction, Scan
from loaders.storage import atomic_path

__all__ = [
    "FORMATS",
    "READ_SUFFIXES",
    "WRITE_SUFFIXES",
    "Format",
    "check_output",
    "read_scan",
    "read_table",
    "stored_prediction",
    "write_scan",
]


@dataclass(frozen=True)
class Format:
    """A kind of file.

    Attributes:
        suffixes: Its extensions, in lower case.
        signature: How such a file starts, which counts for more than its extension.
    """

    suffixes: tuple[str, ...]
    read: Callable[[Path], Table]
    write: Callable[[Path, Table], None] | None = None
    signature: tuple[bytes, ...] = ()


FORMATS = {
    "ply": Format((".ply",), ply.read, ply.write, (b"ply\n", b"ply\r")),
    "pcd": Format((".pcd",), pcd.read, pcd.write, (b"# .PCD",)),
    "las": Format((".las",), las.read, las.write, (b"LASF",)),
    "laz": Format((".laz",), las.read, las.write_compressed),
    "e57": Format((".e57",), e57.read, signature=(b"ASTM-E57",)),
    "obj": Format((".obj",), obj.read),
    "csv": Format((".csv",), text.read, text.write),
    "text": Format((".xyz", ".txt", ".asc", ".pts", ".tsv", ".xyzn", ".xyzrgb"), text.read),
    "npy": Format((".npy",), arrays.read_npy, signature=(b"\x93NUMPY",)),
    "npz": Format((".npz",), arrays.read_npz, arrays.write_npz),
    "parquet": Format((".parquet",), parquet.read, parquet.write, (b"PAR1",)),
}
_BY_SUFFIX = {suffix: kind for kind in FORMATS.values() for suffix in kind.suffixes}
READ_SUFFIXES = tuple(_BY_SUFFIX)
WRITE_SUFFIXES = tuple(suffix for suffix, kind in _BY_SUFFIX.items() if kind.write)


def read_scan(path: str | Path, *, label_field: str | int | None = None, max_points: int = MAX_POINTS) -> Scan:
    """Read a scan file of any format in `FORMATS`, with every row and every field.

    Args:
        label_field: The field with the labels, by name or by position from 0. Default: one with a usual name.
        max_points: A larger scan is refused before it is unpacked.
    """
    path = Path(path).expanduser()
    with point_limit(max_points):
        table = read_table(path)
    with _naming(path, "read"):
        return to_scan(table, path.stem, label_field)


def read_table(path: Path) -> Table:
    """A file's columns under their own names, before any is taken for colour or labels."""
    with _naming(path, "read"):
        if path.is_dir():
            raise PhytosegError("It is a folder. Name a scan file in it.")
        if not path.is_file():
            raise PhytosegError("There is no such file. Check its name and folder.")
        with path.open("rb") as file:
            start = file.read(256)
        check_is_scan(start)
        signed = (kind for kind in FORMATS.values() if start.startswith(kind.signature))
        kind = next(signed, _BY_SUFFIX.get(path.suffix.lower()))
        if kind is None:
            raise PhytosegError(f"Its format is unknown. Export the scan as one of: {', '.join(READ_SUFFIXES)}.")
        return unpack(kind.read(path))


def write_scan(
    path: str | Path, scan: Scan, prediction: Prediction | None = None, *, paint: bool = False, force: bool = False
) -> None:
    """Write every row and field of a scan, atomically, in the format that the extension names.

    Args:
        prediction: Adds the fields `pred_organ`, `pred_confidence` and `pred_leaf`.
        paint: Colour the points by class. The scan's own colour is kept as `original_red` and so on.
        force: Replace an existing file.
    """
    path = Path(path).expanduser()
    write = check_output(path, force)
    with atomic_path(path) as partial, _naming(path, "write"):
        write(partial, to_table(scan, prediction, paint))


def check_output(path: Path, force: bool = False) -> Callable[[Path, Table], None]:
    """The writer for `path`. Call it before a long job, to hear at once of a name that cannot be written."""
    kind = _BY_SUFFIX.get(path.suffix.lower())
    if kind is None or kind.write is None:
        raise PhytosegError(f"Cannot write {path}: its name must end in one of {', '.join(WRITE_SUFFIXES)}.")
    if path.is_dir():
        raise PhytosegError(f"Cannot write {path}: it is a folder. Choose another name.")
    if path.exists() and not force:
        raise PhytosegError(f"{path} exists already. Choose another name, or pass --force to replace it.")
    return kind.write


@contextmanager
def _naming(path: Path, verb: str) -> Iterator[None]:
    """Put the file's name in front of whatever goes wrong with it."""
    try:
        with np.errstate(all="ignore"):
            yield
    except PhytosegError as error:
        raise PhytosegError(f"Cannot {verb} {path}. {error}") from error
    except OSError as error:
        raise PhytosegError(f"Cannot {verb} {path}: {error.strerror or error}.") from error
    except MemoryError as error:
        raise PhytosegError(f"Cannot {verb} {path}: there is not enough memory. Split or thin the scan.") from error
