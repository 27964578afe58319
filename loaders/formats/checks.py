"""The limits on a scan file, and the refusals that all readers share. `read_scan` adds the file's name."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import BinaryIO

from loaders.errors import PhytosegError

MAX_POINTS = 200_000_000
MAX_FIELDS = 1024
VALUES_PER_POINT = 20
MAX_HEADER_BYTES = 1 << 20
MAX_LINE_LENGTH = 1 << 16

_max_points = ContextVar("max_points", default=MAX_POINTS)


@contextmanager
def point_limit(points: int) -> Iterator[None]:
    """Have the readers in this thread refuse more than `points`."""
    token = _max_points.set(points)
    try:
        yield
    finally:
        _max_points.reset(token)


def cut_off(evidence: str) -> PhytosegError:
    """The error for a file that holds less than it declares."""
    return PhytosegError(f"The file is cut off (truncated): {evidence}. Copy or export it again.")


def damaged(evidence: str) -> PhytosegError:
    """The error for a file that breaks its format's rules."""
    return PhytosegError(f"The file is damaged: {evidence}. Copy or export it again.")


def too_few_columns(count: int) -> PhytosegError:
    """The error for a table with fewer than three numbers in a row."""
    return PhytosegError(
        f"The file has too few columns: {count} of numbers where x, y and z need 3. Choose the file with the 3D points."
    )


def check_size(points: int, fields: int = 1) -> None:
    """Refuse a table past the limits, before it is allocated."""
    if points > _max_points.get():
        raise PhytosegError(f"The scan has more points than the limit of {_max_points.get():,}. Split or thin it.")
    if fields > MAX_FIELDS:
        raise PhytosegError(f"The scan has more fields than the limit of {MAX_FIELDS:,}. Export it with fewer.")
    check_values(points * fields)


def check_values(count: int) -> None:
    """Refuse more numbers in all than the largest scan may have."""
    if count > (limit := VALUES_PER_POINT * _max_points.get()):
        raise PhytosegError(f"The file holds more values than the limit of {limit:,}. Export fewer points or fields.")


def check_declared(points: int, room_for: int) -> None:
    """Refuse a declared count that the file has no room for."""
    if points > room_for:
        raise cut_off(f"it declares {points:,} points but holds {max(room_for, 0):,}")


def check_is_scan(start: bytes) -> None:
    """Refuse the files that commonly turn up under a scan's name, by their first bytes."""
    text = start.removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if not start:
        raise PhytosegError("The file is empty. Copy or export it again.")
    if text.startswith(b"version https://git-lfs"):
        raise PhytosegError("The file is a Git LFS pointer, not the scan. Run `git lfs pull` in its repository.")
    if text.startswith((b"<!doctype html", b"<html", b"<head", b"<?xml")):
        raise PhytosegError("The file is a web page (HTML or XML), not a scan. Its download failed: fetch it again.")


def header_lines(file: BinaryIO, last: str) -> list[str]:
    """The text lines at the start of a file, up to and with the one whose first word is `last`."""
    lines = []
    while file.tell() < MAX_HEADER_BYTES:
        line = file.readline(MAX_HEADER_BYTES)
        if not line:
            raise cut_off(f"its header has no {last} line")
        lines.append(line.decode("utf-8-sig", errors="replace").strip())
        if lines[-1].lower().split()[:1] == [last.lower()]:
            return lines
    raise PhytosegError(f"The header is longer than the limit of {MAX_HEADER_BYTES:,} bytes, or has no {last} line.")


def count_in_header(word: str) -> int:
    """A count as a header spells it."""
    if not (word.isascii() and word.isdigit() and len(word) < 20):
        raise damaged(f"its header has {word[:40]!r} where a count belongs")
    return int(word)


@contextmanager
def library_errors(format_name: str) -> Iterator[None]:
    """Turn whatever another project's parser raises on a bad file into our own error."""
    try:
        yield
    except (PhytosegError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in Rust code is no Exception.
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0][:160].rstrip(".")
        raise PhytosegError(
            f"The file is cut off, damaged or not {format_name} ({reason}). Copy or export it again."
        ) from error
