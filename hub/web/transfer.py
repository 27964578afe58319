"""Scans on their way in and out of the browser. The formats work on files, so each passes through a temporary one."""

import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from loaders.errors import PhytosegError
from loaders.formats import read_scan, write_scan
from loaders.scan import Prediction, Scan


def read_upload(name: str, content: bytes, max_points: int) -> Scan:
    """Read an uploaded file, and keep no copy of it."""
    with _stand_in(name) as path:
        path.write_bytes(content)
        scan = read_scan(path, max_points=max_points)
    if scan.id == path.stem:
        scan.id = stem_of(name)
    return scan


def labelled_file(name: str, scan: Scan, prediction: Prediction, paint: bool) -> bytes:
    """What `phytoseg segment -o NAME` writes."""
    with _stand_in(name) as path:
        write_scan(path, scan, prediction, paint=paint)
        return path.read_bytes()


def stem_of(name: str) -> str:
    """A file's name without its extension, and without the folders of any system."""
    return PureWindowsPath(name).stem


@contextmanager
def _stand_in(name: str) -> Iterator[Path]:
    """A temporary path with the extension of `name`. Errors speak of `name`, not of the server's folders."""
    suffix = re.search(r"\.[A-Za-z0-9]{1,10}\Z", name)
    with tempfile.TemporaryDirectory(prefix="phytoseg-") as folder:
        path = Path(folder, f"upload{suffix[0] if suffix else ''}")
        try:
            yield path
        except PhytosegError as error:
            raise PhytosegError(str(error).replace(str(path), name)) from error
        except OSError as error:
            raise PhytosegError(f"The server could not handle {name}: {error.strerror}.") from error
