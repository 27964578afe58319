"""Where phytoseg keeps things, and how it writes them so that a kill leaves nothing half-done."""

import os
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import platformdirs

from loaders.errors import PhytosegError

_ABANDONED_SECONDS = 3 * 24 * 3600


def data_home() -> Path:
    """The folder for what cannot be made again: results and dataset descriptions."""
    home = os.environ.get("PHYTOSEG_HOME")
    return Path(home).expanduser() if home else platformdirs.user_data_path("phytoseg")


def cache_home() -> Path:
    """The folder for what can be made again: downloads and converted datasets."""
    return data_home() / "cache" if os.environ.get("PHYTOSEG_HOME") else platformdirs.user_cache_path("phytoseg")


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """Yield a hidden path beside `target` to write a file or a new folder to. It becomes `target` on success."""
    partial = target.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(target.parent)
        yield partial
        if partial.is_file():
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise PhytosegError(f"Could not write {target}: {error.strerror or error}.") from error
    finally:
        _remove(partial)


@cache
def _remove_abandoned(folder: Path) -> None:
    """Clear what killed writers left, once for each folder. Anything recent may belong to a live one."""
    for partial in folder.glob(f".{'[0-9a-f]' * 12}.partial"):
        with suppress(OSError):
            if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                _remove(partial)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()


def write_text(target: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_path(target) as partial:
        partial.write_text(text, encoding="utf-8", newline="")
