"""`phytoseg data export` and `phytoseg data push`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from hub.console import messages, output, progress_bar

if TYPE_CHECKING:
    from loaders.huggingface import Pushed

PublicOption = Annotated[bool, typer.Option("--public", help="Allow a public repository. Default: private only.")]
NameArgument = Annotated[str, typer.Argument(metavar="DATASET", help="A name from `data list`, or hf://OWNER/REPO.")]
DataDirOption = Annotated[Path | None, typer.Option(metavar="PATH", help="The dataset's original files.")]
LabelsOption = Annotated[str | None, typer.Option(metavar="MAP", help="What labels mean, as in 1=stem,2=leaf.")]


def export(
    name: NameArgument,
    folder: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="A new or empty folder.")],
    only: Annotated[Literal["arrays", "parquet"] | None, typer.Option(help="Write one form, not both.")] = None,
    data_dir: DataDirOption = None,
    labels: LabelsOption = None,
) -> None:
    """Write every split as a Hugging Face dataset, and as plain arrays with the class list."""
    from loaders import load_dataset
    from loaders.exchange.writing import export_dataset

    dataset = load_dataset(name, data_dir=data_dir, labels=labels)
    with progress_bar(f"Exporting {name}") as progress:
        export_dataset(dataset, folder, arrays=only != "parquet", parquet=only != "arrays", progress=progress)
    private = " The scans are private: share them only with those who may have them." * dataset.card.private
    messages.print(f"Wrote {len(dataset.entries):,} scans to {folder}.{private}")


def push(
    name: NameArgument,
    target: Annotated[str, typer.Argument(metavar="hf://OWNER/REPO")],
    public: PublicOption = False,
    data_dir: DataDirOption = None,
    labels: LabelsOption = None,
) -> None:
    """Upload a dataset to the Hugging Face Hub. The repository is private by default."""
    from loaders import load_dataset
    from loaders.exchange.writing import push_dataset

    dataset = load_dataset(name, data_dir=data_dir, labels=labels)
    with progress_bar(f"Packing {name}") as progress:
        pushed = push_dataset(dataset, target, public=public, progress=progress)
    report_push(pushed, public)


def report_push(pushed: "Pushed", public: bool) -> None:
    """Say who can see what was pushed, and print its address with the commit."""
    remark = " It was private before, and only its settings on the Hub change that." * (public and pushed.private)
    messages.print(f"Pushed to a {'private' if pushed.private else 'public'} repository.{remark}")
    output.print(str(pushed.repository), soft_wrap=True)
