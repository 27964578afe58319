"""From a declaration to a loaded dataset: locate the files, find the scans, convert what is new."""

import os
from collections import Counter
from pathlib import Path
from typing import Literal, TypeAlias

from loaders.datasets.dataset import Dataset
from loaders.datasets.declaration import Declaration, Item
from loaders.datasets.fetching import downloaded, fetch
from loaders.datasets.files import list_files
from loaders.datasets.store import Index, convert, latest_index, store_folder
from loaders.datasets.user import current_user
from loaders.errors import PhytosegError

Status: TypeAlias = Literal["ready", "to convert", "to download", "needs files"]


def local_source(declaration: Declaration, data_dir: Path | str | None = None) -> Path | None:
    """The dataset's files on this machine: in `data_dir`, under PHYTOSEG_DATA, where they last were, or downloaded."""
    if declaration.provider is None:
        return None
    if data_dir is not None:
        source = Path(data_dir).expanduser().resolve()
        if not source.exists():
            raise PhytosegError(f"{data_dir} does not exist. Give the folder or archive with {declaration.name}.")
        return source
    places = []
    if shelf := os.environ.get("PHYTOSEG_DATA"):
        if not (root := Path(shelf).expanduser()).is_dir():
            raise PhytosegError(f"PHYTOSEG_DATA is {shelf}, which is not a folder. Correct it or unset it.")
        places += [root / declaration.name, root / (declaration.provider.family or declaration.name)]
    index = latest_index(declaration.name)
    places += [Path(place) for place in (declaration.provider.kept_at, index and index.source) if place]
    return next((place.resolve() for place in places if place.exists()), None) or downloaded(declaration)


def stored_dataset(declaration: Declaration) -> Dataset | None:
    """The converted copy that was used last, if there is one. Its original files are not looked at."""
    index = latest_index(declaration.name)
    return _dataset(declaration, index) if index and index.version == declaration.version else None


def status(declaration: Declaration) -> Status:
    """How near a dataset is to being usable. It opens no scan and no connection."""
    if stored_dataset(declaration):
        return "ready"
    if declaration.provider is None or local_source(declaration):
        return "to convert"
    return "to download" if declaration.provider.downloads else "needs files"


def open_dataset(declaration: Declaration, data_dir: Path | str | None = None, labels: str | None = None) -> Dataset:
    """Load a declared dataset. Its stored copy serves alone once the original files are gone."""
    provider = declaration.provider
    source = local_source(declaration, data_dir)
    if provider and source is None:
        if labels is None and (stored := stored_dataset(declaration)):
            return _counted(stored, declaration)
        source = fetch(declaration)
    files = list_files(source, provider.folder) if provider and source else []
    declaration = declaration.settle(source, files, labels)
    items = list(declaration.find(files))
    _check_items(declaration, source, items)
    return _counted(_dataset(declaration, convert(declaration, source, items)), declaration)


def _check_items(declaration: Declaration, source: Path | None, items: list[Item]) -> None:
    if not items:
        remedy = f" Get the files from {declaration.provider.where}." if declaration.provider else ""
        raise PhytosegError(f"Found no scans of {declaration.name} in {source}.{remedy}")
    scan_id, count = Counter(item.id for item in items).most_common(1)[0]
    if count > 1:
        first, second, *_ = (item.files[0].name if item.files else item.id for item in items if item.id == scan_id)
        raise PhytosegError(
            f"{source} has the scan {scan_id} twice: {first} and {second}. Give a folder with one copy."
        )


def _dataset(declaration: Declaration, index: Index) -> Dataset:
    folder = store_folder(declaration.name, index.source)
    return Dataset(declaration.name, declaration.card, index.classes, folder, index.entries)


def _counted(dataset: Dataset, declaration: Declaration) -> Dataset:
    if declaration.scans not in (None, len(dataset.entries)):
        current_user.get().tell(
            f"Found {len(dataset.entries):,} scans of {dataset.name}, which is published with {declaration.scans:,}. "
            "A split with other scans is a different benchmark, and is ranked apart."
        )
    return dataset
