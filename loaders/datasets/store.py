"""The converted copy of a dataset: a Parquet file per scan, and an index that describes them.

A file is named after the sources that it was made from, so a changed source is noticed, and a conversion that was
killed goes on where it stopped.
"""

import hashlib
import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from urllib.parse import quote

import numpy as np

from loaders.datasets.cache import digest, exclusive
from loaders.datasets.declaration import Declaration, Item, SplitName
from loaders.datasets.user import current_user
from loaders.errors import PhytosegError
from loaders.formats import read_scan, write_scan
from loaders.organs import ClassOrgans
from loaders.scan import Scan
from loaders.storage import cache_home, write_text

FORMAT_VERSION = 1
INDEX_FILE = "index.json"


@dataclass(frozen=True)
class Entry:
    """What is known of a stored scan without opening it."""

    id: str
    plant: str
    split: SplitName
    file: str
    size: int
    points: int
    class_points: list[int]
    content_hash: str
    label_hash: str


@dataclass(frozen=True)
class Index:
    """A converted dataset: the folder or archive that it came from, the declaration's version, and its scans."""

    source: str | None
    version: str
    classes: ClassOrgans
    entries: tuple[Entry, ...]


def store_folder(name: str, source: Path | str | None) -> Path:
    """Each source of a dataset has a folder of its own, so that runs on two copies do not disturb each other."""
    return _copies(name) / digest(source)


def read_index(folder: Path) -> Index | None:
    """The index of a finished conversion, or None."""
    try:
        stored = json.loads((folder / INDEX_FILE).read_bytes())
        if stored["format_version"] > FORMAT_VERSION:
            raise PhytosegError(f"{folder} was written by a newer phytoseg. Upgrade phytoseg, or delete that folder.")
        classes = {name: tuple(organs) for name, organs in stored["classes"].items()}
        return Index(stored["source"], stored["version"], classes, tuple(Entry(**row) for row in stored["entries"]))
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return None


def latest_index(name: str) -> Index | None:
    """The index of the copy of a dataset that was used last."""
    files = _copies(name).glob(f"*/{INDEX_FILE}")
    latest = max(files, key=lambda file: file.stat().st_mtime_ns, default=None)
    return read_index(latest.parent) if latest else None


def convert(declaration: Declaration, source: Path | None, items: list[Item]) -> Index:
    """Bring the store up to date with the items, holding one scan in memory at a time."""
    folder = store_folder(declaration.name, source)
    with exclusive(folder):
        before = read_index(folder)
        known = {entry.file: entry for entry in before.entries} if before else {}
        entries = []
        with current_user.get().progress(f"Converting {declaration.name}") as progress:
            for item in items:
                path = folder / _file_name(declaration, item)
                entry = known.get(path.name)
                if entry is None or not path.exists() or path.stat().st_size != entry.size:
                    entry = _store(declaration, item, path)
                entries.append(replace(entry, split=item.split))
                progress(len(entries), len(items))
        index = Index(str(source) if source else None, declaration.version, dict(declaration.classes), tuple(entries))
        if index != before:
            write_text(folder / INDEX_FILE, json.dumps({"format_version": FORMAT_VERSION, **asdict(index)}))
            for stale in set(folder.glob("*.parquet")) - {folder / entry.file for entry in entries}:
                stale.unlink()
        (folder / INDEX_FILE).touch()
    return index


def _copies(name: str) -> Path:
    return cache_home() / "store" / quote(name, safe="")


def _file_name(declaration: Declaration, item: Item) -> str:
    made_from = (item.recipe or declaration.version, *(file.stamp() for file in item.files))
    added = (item.id, item.plant, tuple(declaration.classes), declaration.up, declaration.units)
    return f"{digest(*made_from, *added)}.parquet"


def _store(declaration: Declaration, item: Item, path: Path) -> Entry:
    """Convert a scan, unless an interrupted run has left it whole."""
    try:
        scan = read_scan(path)
    except PhytosegError:
        scan = declaration.complete(item)
        write_scan(path, scan, force=True)
    assert scan.labels is not None
    return Entry(
        id=item.id,
        plant=item.plant,
        split=item.split,
        file=path.name,
        size=path.stat().st_size,
        points=len(scan),
        class_points=np.bincount(scan.labels[scan.labels >= 0], minlength=len(declaration.classes)).tolist(),
        content_hash=scan.content_hash(),
        label_hash=_label_hash(scan),
    )


def _label_hash(scan: Scan) -> str:
    checksum = hashlib.sha256()
    for values in (scan.labels, scan.instances):
        if values is not None:
            checksum.update(values.astype("<i4").data)
    return checksum.hexdigest()[:16]
