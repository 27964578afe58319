"""The training loop. What a batch and a loss are is each network's own business."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch

from hub.training.checkpoint import RunState, Validation, save_checkpoint, save_curves
from hub.training.feed import Feed
from hub.training.optimiser import Optimiser
from hub.training.team import Team
from leaderboard.classes import match_classes
from leaderboard.hardware import describe_hardware
from leaderboard.metrics import confusion_matrix, mean_iou
from loaders.datasets import Dataset
from loaders.progress import Progress
from models.config import TrainingRun
from models.network import Network

_VALIDATIONS = 12
_VALIDATION_POINTS = 150_000
_MOST_SECONDS_BETWEEN_VALIDATIONS = 600
_SECONDS_BETWEEN_CHECKPOINTS = 30


@dataclass(frozen=True)
class Budget:
    """A run ends when its minutes or its steps are spent, counted over all its resumptions."""

    minutes: float | None
    steps: int | None

    def spent(self, step: int, seconds: float) -> float:
        """The share that is gone."""
        return max(seconds / 60 / (self.minutes or np.inf), step / (self.steps or np.inf))


def half_precision(device: str) -> torch.dtype | None:
    """The type for mixed precision, where the device has one that is faster than float32."""
    if device.startswith("cuda"):
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if device == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16") else None


def validation_miou(network: Network, dataset: Dataset) -> float:
    """The mIoU on the validation plants: on evenly spaced scans, if they have very many points."""
    scans = dataset.split("val")
    classes = match_classes(dataset.class_organs, network.info.config.classes)
    confusions = []
    for scan in scans[:: min(sum(scans.points) // _VALIDATION_POINTS + 1, len(scans) // 3 + 1)]:
        assert scan.labels is not None
        predicted = classes.predicted(network.predict(scan).labels)
        confusions.append(confusion_matrix(classes.truth(scan.labels), predicted, len(classes.classes)))
    return mean_iou(np.sum(confusions, axis=0))


@dataclass
class Training:
    """One run, which keeps the best weights so far in `folder`."""

    network: Network
    feed: Feed
    optimiser: Optimiser
    state: RunState
    budget: Budget
    team: Team
    folder: Path

    def run(self, progress: Progress, report: Callable[[Validation], None]) -> None:
        """Train until the budget is spent. `report` gets each validation."""
        state, precision = self.state, half_precision(self.team.device)
        loss_of = self.team.loss_of(self.network)
        class_weights = self.network.tensor(self.feed.class_weights())
        started, saved_at, losses = time.monotonic() - state.seconds, state.seconds, []
        spent = self.budget.spent(state.step, state.seconds)
        for examples in self._batches() if spent < 1 else ():
            rate = self.optimiser.rate(spent, [point.score for point in state.curves])
            if spent > 1 - self.feed.recipe.settle:
                self.network.settle()
            with torch.autocast(self.team.device.partition(":")[0], precision, enabled=precision is not None):
                loss = loss_of(examples, class_weights)
            self.optimiser.step(loss, rate)
            losses.append(loss.item())
            state.step += 1
            state.seconds = self.team.leaders(time.monotonic() - started)
            spent = self.budget.spent(state.step, state.seconds)
            progress(min(int(1000 * spent), 1000), 1000)

            if due := self._validation_is_due(spent):
                state.curves.append(self.team.leaders(self._validate(rate, fmean(losses))))
                report(state.curves[-1])
                losses = []
            if self.team.rank == 0 and (due or state.seconds > saved_at + _SECONDS_BETWEEN_CHECKPOINTS):
                self._save(validated=due)
                saved_at = state.seconds
            if spent >= 1:
                break

    def _batches(self) -> Iterator[list[Any]]:
        """Each batch is made while the one before is trained on."""
        rng = np.random.default_rng([self.state.plan.seed, self.team.rank, self.state.step])
        with ThreadPoolExecutor(1) as maker:
            coming = maker.submit(self.feed.batch, rng)
            while True:
                batch, coming = coming.result(), maker.submit(self.feed.batch, rng)
                yield batch

    def _validation_is_due(self, spent: float) -> bool:
        state = self.state
        step, seconds = (state.curves[-1].step, state.curves[-1].minutes * 60) if state.curves else (0, 0.0)
        waited = state.seconds - seconds
        its_turn = spent - self.budget.spent(step, seconds) >= 1 / _VALIDATIONS and state.step - step >= 100
        return spent >= 1 or its_turn or waited > _MOST_SECONDS_BETWEEN_VALIDATIONS

    def _validate(self, rate: float, loss: float) -> Validation:
        datasets = [dataset for dataset in self.feed.datasets if dataset.split("val") and self.team.rank == 0]
        self.network.eval()
        miou = {dataset.name: validation_miou(self.network, dataset) for dataset in datasets}
        self.network.train()
        return Validation(
            step=self.state.step, minutes=self.state.seconds / 60, learning_rate=rate, loss=loss, miou=miou
        )

    def _save(self, validated: bool) -> None:
        state = self.state
        if validated:
            latest = state.curves[-1]
            if latest.mean_miou is None or latest.score >= max(point.score for point in state.curves):
                run = TrainingRun(
                    command=state.plan.command(self.budget.minutes, self.budget.steps),
                    steps=latest.step,
                    minutes=round(latest.minutes, 2),
                    hardware=describe_hardware(self.team.device),
                    validation_miou=latest.mean_miou,
                )
                self.network.save(self.folder, run)
            save_curves(self.folder, state.curves)
        save_checkpoint(self.folder, state, self.network, self.optimiser)
