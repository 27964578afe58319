"""`phytoseg eval`: score a model or submitted labels on a dataset, and record the result."""

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hub.console import (
    BatchSizeOption,
    ClusterOption,
    DeviceOption,
    WeightsOption,
    messages,
    new_command,
    output,
    progress_bar,
    run,
)
from hub.sharing import DataDirOption, LabelsOption
from loaders.errors import PhytosegError

if TYPE_CHECKING:
    from leaderboard import Result
    from loaders.datasets import Dataset

command = new_command()


@command.command("eval")
def evaluate(
    dataset: Annotated[str, typer.Option(metavar="NAME", help="A name from `data list`, or hf://OWNER/REPO.")],
    model: Annotated[str | None, typer.Option(metavar="NAME", help="A name from `zoo list`.")] = None,
    weights: WeightsOption = None,
    predictions: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Score <scan id>.npy or .txt files, in a folder or ZIP archive.")
    ] = None,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="The row's name on the board.")] = None,
    trained_on: Annotated[
        list[str] | None,
        typer.Option(metavar="NAMES", help="What the predictions' method learnt from: `conn,maize`, or `nothing`."),
    ] = None,
    data_dir: DataDirOption = None,
    labels: LabelsOption = None,
    split: Annotated[str, typer.Option(help="test, val, train or all.")] = "test",
    cluster: ClusterOption = None,
    device: DeviceOption = None,
    batch_size: BatchSizeOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print only the result record.")] = False,
) -> None:
    """Score a model, or any method's predictions, on every point of a dataset's test plants."""
    _check_options(predictions, name, trained_on, running=[model, weights, device, batch_size, cluster])

    from hub import evaluation
    from hub.cluster import evaluation_runner
    from hub.workers import ModelChoice
    from loaders import load_dataset

    # The model comes first, so that a mistake in its name is not reported after a long download.
    choice = ModelChoice(model, weights, device, batch_size)
    loaded = None if predictions else choice.load(for_cluster=cluster is not None)
    data = load_dataset(dataset, data_dir=data_dir, labels=labels)
    with progress_bar(f"Evaluating on {data.name}") as progress:
        if predictions:
            result = evaluation.evaluate_predictions(
                predictions, data, name=str(name), trained_on=_declared(trained_on), split=split, progress=progress
            )
        else:
            runner = evaluation.run_here if cluster is None else evaluation_runner(cluster, choice)
            result = evaluation.evaluate(loaded, data, split=split, name=name, progress=progress, runner=runner)

    if as_json:
        print(json.dumps(result.model_dump(mode="json")))
    else:
        _print_scores(result)
    for remark in _remarks(result):
        messages.print(remark)
    if loaded and result.method.transfer:
        messages.print(_how_to_train(loaded.info.config.model, dataset, data, data_dir))


def _check_options(predictions: Path | None, name: str | None, trained_on: list[str] | None, running: list) -> None:
    if predictions is None and trained_on:
        raise PhytosegError("--trained-on goes with --predictions. A model's training data is read from its weights.")
    if predictions and any(running):
        raise PhytosegError("--predictions runs no model. Leave out --model, --weights, --cluster and their options.")
    if predictions and name is None:
        raise PhytosegError("Give the method a name for the board, as in --name my-method.")


def _declared(trained_on: list[str] | None) -> list[str] | None:
    """The option may be repeated, or hold several names."""
    names = [name.strip() for names in trained_on or () for name in names.split(",") if name.strip()]
    return [name for name in names if name.lower() not in ("nothing", "none")] if names else None


def _print_scores(result: "Result") -> None:
    from hub.printing import print_table
    from leaderboard import quoted_tables, tables

    for table in tables.result_tables(result):
        print_table(table)
    if quoted := quoted_tables(result.benchmark.dataset):
        output.print(
            "From the papers. Not comparable with the above: they are of other weights, trained on this dataset, "
            "and follow the protocol under each table.\n",
            soft_wrap=not output.is_terminal,
        )
        for paper in quoted:
            print_table(tables.quoted_table(paper))


def _remarks(result: "Result") -> list[str]:
    from leaderboard.store import result_path

    remarks = list(result.run.notes)
    if result.method.trained_on is None and result.method.origin == "submitted":
        remarks.append("To be ranked, say what the method learnt from, as in --trained-on conn,maize.")
    return [*remarks, f"Stored as {result.id} in {result_path(result)}"]


def _how_to_train(model: str, name: str, dataset: "Dataset", data_dir: Path | None) -> str:
    remark = f"These weights never saw {dataset.name}, so the row is marked as transfer."
    if not dataset.split("train"):
        return f"{remark} The dataset has no training plants."
    source = ["--data-dir", str(data_dir)] if data_dir else []
    folder = f"runs/{model}-{name.rpartition('/')[2]}"
    train = shlex.join(["phytoseg", "train", "--model", model, "--dataset", name, *source, "--out", folder])
    return f"{remark} To train on it:\n  {train}"


if __name__ == "__main__":
    run(command)
