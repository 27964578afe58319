"""`phytoseg data`: list, fetch, import, show, convert, export and push datasets."""

from pathlib import Path
from typing import Annotated

import typer

from hub import sharing, summary
from hub.console import new_command, output, run
from hub.sharing import DataDirOption, LabelsOption
from loaders import datasets
from loaders.datasets.fetching import fetch as fetch_archive
from loaders.datasets.loading import local_source, open_dataset
from loaders.errors import PhytosegError, unknown_name
from loaders.formats import read_scan

command = new_command("List, fetch, import, inspect and share datasets.")


def _text(help: str, metavar: str = "TEXT") -> typer.models.OptionInfo:
    return typer.Option(metavar=metavar, help=help)


@command.command("list")
def list_datasets() -> None:
    """List the datasets, with their status, size and class balance."""
    summary.print_datasets()


@command.command()
def show(
    target: Annotated[str, typer.Argument(metavar="FILE_OR_DATASET")],
    data_dir: DataDirOption = None,
    labels: LabelsOption = None,
) -> None:
    """Describe a scan file, or a dataset with its card, counts and class balance. Missing files are not fetched."""
    if target in datasets.dataset_names() or target.startswith("hf://"):
        declaration = datasets.declaration_of(target)
        at_hand = data_dir or datasets.status(declaration) in ("ready", "to convert")
        summary.print_card(declaration, open_dataset(declaration, data_dir, labels) if at_hand else None)
    elif (path := Path(target).expanduser()).is_dir():
        raise PhytosegError(
            f"{target} is a folder. Name a scan in it, or make it a dataset with `phytoseg data import`."
        )
    elif path.exists() or path.suffix or len(path.parts) > 1:
        summary.print_scan(read_scan(path))
    else:
        raise unknown_name("file or dataset", target, datasets.dataset_names())


@command.command()
def fetch(
    names: Annotated[list[str], typer.Argument(metavar="DATASET...")],
    data_dir: DataDirOption = None,
) -> None:
    """Download datasets whose files are not on this machine yet."""
    for declaration in [datasets.declaration_of(name) for name in names]:
        if declaration.provider is None:
            place = open_dataset(declaration).folder
        else:
            place = local_source(declaration, data_dir) or fetch_archive(declaration)
        output.print(f"The files of {declaration.name} are in {place}", soft_wrap=True)


@command.command()
def convert(
    names: Annotated[list[str], typer.Argument(metavar="DATASET...")],
    data_dir: DataDirOption = None,
    labels: LabelsOption = None,
) -> None:
    """Convert datasets to the Parquet store now, as every other command does at first use."""
    for declaration in [datasets.declaration_of(name) for name in names]:
        dataset = open_dataset(declaration, data_dir, labels)
        output.print(f"{dataset.name} is stored in {dataset.folder}", soft_wrap=True)
        summary.print_splits(dataset)


@command.command("import")
def import_folder(
    name: Annotated[str, _text("What to call the dataset; or rosex, sorghum, cherry or wheat.", "NAME")],
    folder: Annotated[Path | None, typer.Argument(help="A folder or archive. Default: the one from before.")] = None,
    labels: LabelsOption = None,
    labels_from: Annotated[
        str | None, _text("A field, a column number from 0, 'colour', 'files' or a side file's ending.", "SOURCE")
    ] = None,
    leaves_from: Annotated[str | None, _text("The field or side file that numbers the leaves.", "SOURCE")] = None,
    files: Annotated[str | None, _text("Take only these clouds; * is any text, # any number.", "PATTERN")] = None,
    plant: Annotated[str | None, _text("A regular expression that finds the plant in a file's name.", "REGEX")] = None,
    test: Annotated[str | None, _text("The test plants, with commas between.", "PLANTS")] = None,
    val: Annotated[str | None, _text("The validation plants, with commas between.", "PLANTS")] = None,
    up: Annotated[str | None, _text("The axis that points up, such as z or -y.", "AXIS")] = None,
    units: Annotated[str | None, _text("mm, cm or m.", "UNIT")] = None,
    species: Annotated[str | None, _text("For the card.")] = None,
    sensor: Annotated[str | None, _text("For the card.")] = None,
    licence: Annotated[str | None, _text("For the card, such as 'CC BY 4.0'.")] = None,
    citation: Annotated[str | None, _text("For the card.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Forget the earlier answers and split of this name.")] = False,
) -> None:
    """Make a dataset of labelled scans, split by plant. Run it again to change an answer or the split."""
    dataset = datasets.import_dataset(
        folder,
        name,
        test=_plants(test),
        val=_plants(val),
        afresh=force,
        labels=labels,
        labels_from=labels_from,
        leaves_from=leaves_from,
        files=files,
        plant=plant,
        up=up,
        units=units,
        species=species,
        sensor=sensor,
        licence=licence,
        citation=citation,
    )
    summary.print_splits(dataset)


command.command()(sharing.export)
command.command()(sharing.push)


def _plants(text: str | None) -> list[str] | None:
    return None if text is None else [plant.strip() for plant in text.split(",") if plant.strip()]


if __name__ == "__main__":
    run(command)
