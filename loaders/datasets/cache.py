"""Folders of the cache that several processes may want to fill at once."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from loaders.errors import PhytosegError


def digest(*parts: object) -> str:
    """A short name that changes when any of the parts does."""
    return hashlib.sha256(ascii([str(part) for part in parts]).encode()).hexdigest()[:16]


def remove(path: Path) -> None:
    """Delete a file or a folder."""
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Wait to be the only writer of `folder`, and clear away what a killed writer left there."""
    from filelock import FileLock

    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire()
    except OSError as error:
        raise PhytosegError(
            f"Could not write to {folder}: {error.strerror or error}. Set PHYTOSEG_HOME to a folder with room."
        ) from error
    with lock:
        for partial in folder.glob(".*.partial"):
            remove(partial)
        yield
