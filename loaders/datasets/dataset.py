"""A loaded dataset and its splits, which read one scan at a time from the store."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import overload

from loaders.datasets.declaration import SPLITS, Card
from loaders.datasets.store import Entry
from loaders.errors import PhytosegError, unknown_name
from loaders.formats import read_scan
from loaders.organs import ClassOrgans
from loaders.scan import Scan


@dataclass(frozen=True, repr=False)
class Split(Sequence[Scan]):
    """A lazy sequence of scans. Its properties have one value per scan and load no points."""

    folder: Path
    entries: tuple[Entry, ...]
    class_organs: ClassOrgans

    def __len__(self) -> int:
        return len(self.entries)

    @overload
    def __getitem__(self, index: int) -> Scan: ...
    @overload
    def __getitem__(self, index: slice) -> "Split": ...
    def __getitem__(self, index: int | slice) -> "Scan | Split":
        if isinstance(index, slice):
            return Split(self.folder, self.entries[index], self.class_organs)
        entry = self.entries[index]
        try:
            return read_scan(self.folder / entry.file)
        except PhytosegError as error:
            raise PhytosegError(
                f"The stored copy of {entry.id} has changed or is damaged. Run the command again; "
                f"if that does not help, delete {self.folder} first."
            ) from error

    def __repr__(self) -> str:
        return f"Split(scans={len(self):,}, plants={len(set(self.plants)):,}, points={sum(self.points):,})"

    @property
    def ids(self) -> list[str]:
        return [entry.id for entry in self.entries]

    @property
    def plants(self) -> list[str]:
        return [entry.plant for entry in self.entries]

    @property
    def points(self) -> list[int]:
        return [entry.points for entry in self.entries]

    @property
    def content_hashes(self) -> list[str]:
        return [entry.content_hash for entry in self.entries]

    @property
    def class_points(self) -> dict[str, int]:
        """The points of each class in the whole split."""
        return {
            name: sum(entry.class_points[label] for entry in self.entries)
            for label, name in enumerate(self.class_organs)
        }

    @property
    def fingerprint(self) -> str:
        """Equal for splits with the same points, labels, leaves and class map, whatever their files are called."""
        scans = sorted((entry.content_hash, entry.label_hash) for entry in self.entries)
        return hashlib.sha256(json.dumps([list(self.class_organs.items()), scans]).encode()).hexdigest()[:16]


@dataclass(frozen=True, repr=False)
class Dataset:
    """A dataset whose scans are in the store."""

    name: str
    card: Card
    class_organs: ClassOrgans
    folder: Path
    entries: tuple[Entry, ...]

    def __repr__(self) -> str:
        return f"Dataset(name={self.name!r}, scans={len(self.entries):,}, classes={self.classes})"

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.class_organs)

    def split(self, name: str) -> Split:
        """The scans of "train", "val", "test" or "all". No plant is in two of the first three, and any may be empty."""
        if name not in (*SPLITS, "all"):
            raise unknown_name("split", name, (*SPLITS, "all"))
        entries = tuple(entry for entry in self.entries if name in (entry.split, "all"))
        return Split(self.folder, entries, self.class_organs)
