"""What a dataset declares about itself. The shared machinery does the rest."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Literal, TypeAlias

from loaders.errors import PhytosegError
from loaders.organs import ClassOrgans
from loaders.scan import Scan

SplitName: TypeAlias = Literal["train", "val", "test"]
SPLITS: tuple[SplitName, ...] = ("train", "val", "test")


@dataclass(frozen=True)
class Card:
    """What a reader wants to know about a dataset.

    Attributes:
        split: How the plants are split, in words.
        private: The scans are a lab's own or semi-public, and so is all that is made from them.
        generated: The plants are not real.
        evaluation_only: The licence does not allow training.
        shareable: The data's own licence is known to allow publishing a copy.
    """

    species: str
    sensor: str
    licence: str
    citation: str
    split: str
    private: bool = False
    generated: bool = False
    evaluation_only: bool = False
    shareable: bool = False


@dataclass(frozen=True)
class Download:
    """One address of an archive that holds the whole dataset.

    Attributes:
        file_name: What the archive is called in the cache and on a mirror.
        size: In bytes, where known.
        reported_sha256: A third party's checksum of the archive. A mismatch is reported and does not stop the work.
        note: Said before the download starts.
    """

    url: str
    file_name: str
    size: int | None = None
    reported_sha256: str | None = None
    note: str = ""


@dataclass(frozen=True)
class Provider:
    """Where a dataset's original files come from.

    Attributes:
        where: Completes the sentence "Get the files from ...".
        downloads: Addresses to try, in order.
        folder: The folder that matters in an archive or a clone that holds other things too.
        checksum: `fetching.checksum` of the scans' files, which a download must match.
        family: The sub-folder of PHYTOSEG_DATA, for datasets that share their files.
        kept_at: The folder or archive that the user imported.
    """

    where: str
    downloads: tuple[Download, ...] = ()
    folder: str = ""
    checksum: str | None = None
    family: str | None = None
    kept_at: str | None = None

    @classmethod
    def github(cls, repository: str, commit: str, folder: str, checksum: str) -> "Provider":
        """A folder of one commit on GitHub."""
        site = f"https://github.com/{repository}"
        archive = Download(f"{site}/archive/{commit}.zip", f"{repository.split('/')[1]}-{commit}.zip")
        return cls(f"the folder '{folder}' of {site}/tree/{commit}", (archive,), folder, checksum)


@dataclass(frozen=True)
class SourceFile:
    """An original file: its `name` below the dataset's folder or archive, and the `path` to read it from."""

    name: PurePosixPath
    path: Path

    def stamp(self) -> str:
        """Changes when the file does."""
        status = self.path.stat()
        return f"{self.name}:{status.st_size}:{status.st_mtime_ns}"


@dataclass(frozen=True)
class Item:
    """One scan of a dataset, not yet read.

    Attributes:
        read: Gives the scan, with labels that index the dataset's classes. The store adds the classes, id and plant.
        files: The files that `read` opens. The scan is converted again when one changes.
        recipe: Whatever else decides what `read` gives. By default, the declaration's version.
    """

    id: str
    plant: str
    split: SplitName
    read: Callable[[], Scan]
    files: tuple[SourceFile, ...] = ()
    recipe: str | None = None


@dataclass(frozen=True)
class Declaration:
    """A dataset.

    Attributes:
        find: Picks the dataset's scans from a list of files, without reading their points.
        provider: None for a dataset that needs no files; `find` then gets an empty list.
        scans: How many scans a complete copy has, where known.
        up: The up axis of scans that do not state their own.
        units: The unit of scans that do not state their own.
        version: Change it when `find` would read other points or labels, and stored copies are converted again.
    """

    name: str
    card: Card
    classes: ClassOrgans
    find: Callable[[list[SourceFile]], Iterable[Item]]
    provider: Provider | None = None
    scans: int | None = None
    up: str | None = None
    units: str | None = None
    version: str = "1"

    def remembered(self) -> "Declaration":
        """The declaration with what the user has said about the dataset before."""
        return self

    def settle(self, source: Path | None, files: list[SourceFile], labels: str | None) -> "Declaration":
        """The declaration to read these files with. Only datasets of unknown layout have anything to settle."""
        if labels is not None:
            raise PhytosegError(f"The labels of {self.name} are known, so leave out --labels.")
        return self

    def complete(self, item: Item) -> Scan:
        """Read one scan and add what the dataset knows about it."""
        scan = item.read()
        known = {"up": scan.up or self.up, "units": scan.units or self.units}
        return replace(scan, classes=tuple(self.classes), id=item.id, plant=item.plant, **known)  # type: ignore[arg-type]


def matching(pattern: str, files: Iterable[SourceFile]) -> Iterator[tuple[re.Match[str], SourceFile]]:
    """The files whose own name, in any letter case, matches a regular expression."""
    for file in files:
        if match := re.fullmatch(pattern, file.name.name, re.IGNORECASE):
            yield match, file


def split_of(plant: str, *, test: Iterable[str], val: Iterable[str] = ()) -> SplitName:
    """The split of a plant, given the test and validation plants."""
    return "test" if plant in test else "val" if plant in val else "train"
