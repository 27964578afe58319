"""Every dataset in one schema. A new one is a file with a `Declaration`, and a line in `DATASETS`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from loaders.datasets import conn, fieldmaize, generated, maize, papers, pheno4d, planest3d, pottedmaize, soybean
from loaders.datasets.dataset import Dataset, Split
from loaders.datasets.declaration import Card, Declaration
from loaders.datasets.importer import Imported
from loaders.datasets.importer.description import NAME, Description, described_names, read_description
from loaders.datasets.loading import open_dataset, status, stored_dataset
from loaders.errors import PhytosegError, unknown_name

__all__ = [
    "DATASETS",
    "Card",
    "Dataset",
    "Declaration",
    "Split",
    "dataset_names",
    "declaration_of",
    "import_dataset",
    "load_dataset",
    "status",
    "stored_dataset",
]

DATASETS: dict[str, Declaration] = {
    declaration.name: declaration
    for declaration in (
        conn.CONN,
        soybean.SOYBEAN,
        maize.MAIZE,
        pottedmaize.POTTED_MAIZE,
        fieldmaize.FIELD_MAIZE,
        generated.GENERATED,
        *planest3d.BENCHMARKS,
        papers.ROSE_X,
        papers.SORGHUM,
        papers.CHERRY,
        papers.WHEAT,
        pheno4d.PHENO4D,
    )
}


def dataset_names() -> list[str]:
    """The datasets in the registry, then those imported on this machine."""
    return [*DATASETS, *(name for name in described_names() if name not in DATASETS)]


def declaration_of(name: str) -> Declaration:
    """The declaration of a dataset, which needs none of its files."""
    if name.startswith("hf://"):
        from loaders.exchange.reading import declare

        return declare(name)
    if name not in dataset_names():
        raise unknown_name("dataset", name, dataset_names())
    return (DATASETS.get(name) or Imported.of_lab(name)).remembered()


def load_dataset(name: str, *, data_dir: Path | str | None = None, labels: str | None = None) -> Dataset:
    """Load a dataset, downloading and converting it first where that is needed.

    Args:
        name: A name that `phytoseg data list` shows.
        data_dir: A folder or archive with the original files. By default they are looked for under PHYTOSEG_DATA,
            then where they were last time, and then downloaded.
        labels: What the label values mean, as in `1=stem,2=leaf`, for a dataset whose layout is not known.
    """
    return open_dataset(declaration_of(name), data_dir, labels)


def import_dataset(
    source: Path | str | None,
    name: str,
    *,
    test: Sequence[str] | None = None,
    val: Sequence[str] | None = None,
    afresh: bool = False,
    **answers: str | None,
) -> Dataset:
    """Make a dataset of a lab's labelled scans, or change how an imported one is read.

    Args:
        source: A folder or archive. None keeps the one from before.
        test: The test plants, in place of the present ones.
        val: The validation plants, in place of the present ones.
        afresh: Forget the earlier answers and split.
        answers: Parts of the dataset's `Description`, such as `labels="1=stem,2=leaf"`.
    """
    taken = next((other for other in dataset_names() if other.lower() == name.lower()), name)
    declaration = DATASETS.get(taken) or Imported.of_lab(name)
    if not isinstance(declaration, Imported) or taken != name:
        raise PhytosegError(f"The name {taken} is taken by another dataset. Choose another --name.")
    if not NAME.fullmatch(name):
        raise PhytosegError(f"{name!r} cannot name a dataset. Use up to 64 letters, digits, '-', '_' and '.'.")
    description = Description() if afresh else read_description(name)
    source = source or description.source
    if source is None and name not in DATASETS:
        raise PhytosegError(f"Give the folder or archive with the scans of {name}.")
    pending = description.changed(**answers)
    return open_dataset(replace(declaration, pending=pending, afresh=afresh, test=test, val=val), source)
