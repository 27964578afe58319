"""Starts or resumes a training in its folder."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from hub.training.checkpoint import CHECKPOINT_FILE, CURVES_FILE, RunState, Validation, restore_checkpoint
from hub.training.feed import Feed
from hub.training.loop import Budget, Training, half_precision
from hub.training.optimiser import Optimiser
from hub.training.plan import Plan, assignments, build_network
from hub.training.team import join_team
from loaders.datasets import Dataset
from loaders.errors import PhytosegError
from loaders.progress import Progress
from models.config import CONFIG_FILE, TENSOR_FILE

_RUN_FILES = (CHECKPOINT_FILE, TENSOR_FILE, CONFIG_FILE, CURVES_FILE)


def train(
    plan: Plan,
    datasets: list[Dataset],
    folder: Path,
    budget: Budget,
    *,
    resume: bool,
    force: bool,
    device: str | None,
    progress: Progress,
    report: Callable[[Validation], None],
) -> RunState:
    """Train `plan.model` on the datasets' training plants, and leave the best weights in `folder`."""
    for dataset in datasets:
        if dataset.card.evaluation_only:
            raise PhytosegError(f"{dataset.name} is for evaluation only: it has no licence that allows training.")
        if not dataset.split("train"):
            raise PhytosegError(f"{dataset.name} has no training plants. Add scans to it, or change its split.")
    with join_team(device) as team, _locked(folder) if team.rank == 0 else nullcontext():
        torch.manual_seed(plan.seed)
        network, recipe = build_network(plan, datasets, team.device)
        feed = Feed(network, recipe, datasets, assignments(plan.shares))
        optimiser = Optimiser(network, recipe, scale_gradients=half_precision(team.device) == torch.float16)
        fingerprints = [dataset.split(split).fingerprint for dataset in datasets for split in ("train", "val")]
        state = RunState(plan=plan, fingerprints=fingerprints)
        if resume and (folder / CHECKPOINT_FILE).exists():
            state = restore_checkpoint(folder, state, network, optimiser)
        elif not force and any((folder / name).exists() for name in _RUN_FILES):
            raise PhytosegError(f"{folder} already holds weights. Use --resume to go on, or --force to replace them.")
        torch.set_flush_denormal(True)  # Tiny gradients would otherwise slow a CPU down many times.
        try:
            Training(network, feed, optimiser, state, budget, team, folder).run(progress, report)
        finally:
            torch.set_flush_denormal(False)
        return state


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", blocking=False):
            yield
    except Timeout as error:
        raise PhytosegError(
            f"Another training is writing to {folder}. Wait for it, or choose another --out."
        ) from error
