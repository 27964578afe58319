"""`phytoseg train`: train a model on one or more datasets, or adapt weights to new plants."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hub.console import BatchSizeOption, DeviceOption, ForceOption, messages, new_command, progress_bar, run
from loaders.errors import PhytosegError

if TYPE_CHECKING:
    from hub.training.checkpoint import Validation

DEFAULT_MINUTES = 20

command = new_command()


@command.command("train")
def train(
    dataset: Annotated[list[str], typer.Option(metavar="NAME...", help="One or more names from `data list`.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the weights, curves and checkpoint.")],
    more_datasets: Annotated[list[str] | None, typer.Argument(hidden=True, metavar="")] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="A name from `zoo list`.")] = None,
    minutes: Annotated[float | None, typer.Option(min=0.001, help=f"The budget. Default: {DEFAULT_MINUTES}.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="A budget in steps, the same on any machine.")] = None,
    weights: Annotated[
        str | None, typer.Option(metavar="SOURCE", help="Start from a folder, hf://OWNER/REPO, or `shipped`.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the checkpoint in --out.")] = False,
    feature: Annotated[list[str] | None, typer.Option(help="Also read rgb, normals or intensity.")] = None,
    preset: Annotated[list[str] | None, typer.Option(help="A named group of settings, such as `paper`.")] = None,
    change: Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change a setting.")] = None,
    share: Annotated[list[str] | None, typer.Option(metavar="NAME=WEIGHT", help="A dataset's part of batches.")] = None,
    data_dir: Annotated[Path | None, typer.Option(metavar="PATH", help="The datasets' original files.")] = None,
    labels: Annotated[str | None, typer.Option(metavar="MAP", help="What labels mean, as in 1=stem,2=leaf.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    device: DeviceOption = None,
    batch_size: BatchSizeOption = None,
    force: ForceOption = False,
) -> None:
    """Train a model on the training plants of one or more datasets, keeping the weights that validate best."""
    from hub.training import start
    from hub.training.loop import Budget
    from hub.training.plan import Plan, trainable_class
    from loaders import load_dataset
    from models import DEFAULT

    if resume and force:
        raise PhytosegError("--resume goes on with a run and --force replaces it. Give only one of them.")
    plan = Plan(
        model=model or DEFAULT,
        datasets=list(dict.fromkeys([*dataset, *(more_datasets or [])])),
        weights=weights,
        features=feature or [],
        presets=preset or [],
        changes=[*(change or []), *([f"batch_size={batch_size}"] if batch_size else [])],
        shares=share or [],
        seed=seed,
    )
    trainable_class(plan.model)  # A mistake in the name should not wait for a long download.
    datasets = [load_dataset(name, data_dir=data_dir, labels=labels) for name in plan.datasets]
    budget = Budget(minutes or (None if steps else DEFAULT_MINUTES), steps)
    messages.quiet = os.environ.get("RANK", "0") != "0"
    with progress_bar(f"Training {plan.model}") as progress:
        state = start.train(
            plan, datasets, out, budget, resume=resume, force=force, device=device, progress=progress, report=_report
        )
    messages.print(f"Done after {state.step:,} steps. Use the weights with: --model {plan.model} --weights {out}")


def _report(point: "Validation") -> None:
    scores = ", ".join(f"{name} {miou:.1f}" for name, miou in point.miou.items()) or "no validation plants"
    messages.print(f"Step {point.step:,}, {point.minutes:.1f} min: loss {point.loss:.3f}; validation mIoU: {scores}")


if __name__ == "__main__":
    run(command)
