"""`phytoseg segment`: label the organs of scans, and measure them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hub.console import (
    BatchSizeOption,
    ClusterOption,
    DeviceOption,
    ForceOption,
    WeightsOption,
    messages,
    new_command,
    progress_bar,
    run,
)
from loaders.errors import PhytosegError

if TYPE_CHECKING:
    from hub.segmenting.run import Run

SOME_FAILED = 1

command = new_command()


@command.command("segment")
def segment(
    sources: Annotated[list[Path], typer.Argument(metavar="SCAN_OR_FOLDER...", show_default=False)],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="PATH", help="A file, or a folder. Default: NAME_segmented here."),
    ] = None,
    format: Annotated[
        str | None, typer.Option(help="ply, pcd, las, laz, csv, npz or parquet. Default: the input's, or else ply.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="A name from `zoo list`.")] = None,
    weights: WeightsOption = None,
    paint: Annotated[bool, typer.Option("--paint", help="Colour the points by organ.")] = False,
    traits: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="Write a row for each plant, and FILE.leaves.csv.")
    ] = None,
    units: Annotated[str | None, typer.Option(metavar="UNIT", help="The scans' unit, such as mm.")] = None,
    up: Annotated[
        str | None, typer.Option(metavar="AXIS", help="Such as z, -y or 0,0.2,1. Default: the file's, or estimated.")
    ] = None,
    metadata: Annotated[
        Path | None, typer.Option(metavar="FILE.csv", help="A row for each file: scale, up, and columns to carry.")
    ] = None,
    use_labels: Annotated[
        bool, typer.Option("--use-labels", help="Measure the files' own or corrected labels. No model runs.")
    ] = False,
    labels: Annotated[str | None, typer.Option(metavar="MAP", help="What they mean, as in 1=stem,2=leaf.")] = None,
    label_field: Annotated[str | None, typer.Option(metavar="NAME", help="Their field, or its place from 0.")] = None,
    cluster: ClusterOption = None,
    device: DeviceOption = None,
    batch_size: BatchSizeOption = None,
    force: ForceOption = False,
) -> None:
    """Label every point of scans as stem, leaf, flower, fruit or background, and measure plants and leaves."""
    if use_labels and (model or weights):
        raise PhytosegError("--use-labels runs no model. Leave out --model and --weights.")
    if not use_labels and (labels or label_field):
        raise PhytosegError("--labels and --label-field describe a file's own labels. Add --use-labels.")

    from hub.segmenting.job import Options
    from hub.segmenting.run import prepare
    from hub.workers import ModelChoice

    options = Options(paint=paint, use_labels=use_labels, labels=labels, label_field=label_field, units=units, up=up)
    work = prepare(
        [source.expanduser() for source in sources],
        output,
        options=options.checked(),
        format=format,
        traits=traits,
        metadata=metadata,
        force=force,
    )
    _remark_on_metadata(work)
    choice = None if use_labels else ModelChoice(model, weights, device, batch_size)
    with progress_bar("Measuring" if use_labels else "Segmenting") as progress:
        for outcome in work.execute(choice, cluster, progress):
            if outcome.error and len(sources) == len(work.jobs) == 1 and not sources[0].is_dir():
                raise PhytosegError(outcome.error)
            if outcome.error:
                messages.print(f"Failed: {outcome.error}")
    _summarise(work)
    if any(outcome.error for outcome in work.outcomes):
        raise typer.Exit(SOME_FAILED)


def _remark_on_metadata(work: "Run") -> None:
    if work.metadata is None:
        return
    if without := [job.name for job in work.jobs if job.name not in work.metadata.entries]:
        messages.print(f"The metadata has no row for {_some(without)}.")
    if work.metadata.unmatched:
        messages.print(f"No scan fits the metadata's {_some([entry.file for entry in work.metadata.unmatched])}.")


def _summarise(work: "Run") -> None:
    done = [outcome for outcome in work.outcomes if not outcome.error]
    if len(work.jobs) == 1 and done:
        counts = enumerate(done[0].class_points.items())
        shares = (f"{label} {name} {count / done[0].points:.1%}" for label, (name, count) in counts)
        messages.print(f"{done[0].name}: {done[0].points:,} points. pred_organ: {', '.join(shares)}.")
        for plant in done[0].plants[:1]:
            messages.print(f"Figures are in {plant['units']}. Up is {plant['up']} ({plant['up_source']}).")
    else:
        reused, failed = sum(outcome.reused for outcome in done), len(work.jobs) - len(done)
        messages.print(f"{len(done):,} of {len(work.jobs):,} scans done ({reused:,} reused), {failed:,} failed.")
    if edited := [outcome.name for outcome in done if outcome.edited]:
        messages.print(
            f"The output of {_some(edited)} has been edited, and is left as it is. The tables are of the model's "
            "labels: to measure the edited ones, give the output folder to --use-labels."
        )
    if done:
        scans = work.ledger.folder if work.ledger else work.jobs[0].output
        for path in filter(None, [scans, *work.summaries]):
            messages.print(f"Wrote {path}")


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


if __name__ == "__main__":
    run(command)
