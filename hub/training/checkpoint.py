"""What a run leaves in its folder besides the weights: the state to resume from, and its curves."""

import csv
import io
from pathlib import Path
from typing import Literal

import torch
from pydantic import BaseModel, ValidationError
from torch import nn

from hub.training.optimiser import Optimiser
from hub.training.plan import Plan
from loaders.errors import PhytosegError
from loaders.storage import write_text
from models.network import read_tensors, write_tensors

CHECKPOINT_FILE = "checkpoint.safetensors"
CURVES_FILE = "curves.csv"


class Validation(BaseModel):
    """One point of the curves. `miou` has a figure for each dataset with validation plants."""

    step: int
    minutes: float
    learning_rate: float
    loss: float
    miou: dict[str, float]

    @property
    def mean_miou(self) -> float | None:
        return sum(self.miou.values()) / len(self.miou) if self.miou else None

    @property
    def score(self) -> float:
        """Higher is better. Without validation plants, only the training loss can show a plateau."""
        return -self.loss if self.mean_miou is None else self.mean_miou


class RunState(BaseModel):
    """How far a run has come."""

    format_version: Literal[1] = 1
    plan: Plan
    fingerprints: list[str]
    step: int = 0
    seconds: float = 0.0
    curves: list[Validation] = []


def save_checkpoint(folder: Path, state: RunState, network: nn.Module, optimiser: Optimiser) -> None:
    """One file holds everything, so a kill cannot leave parts of different steps."""
    tensors = {f"network/{name}": value for name, value in network.state_dict().items()}
    tensors |= {f"optimiser/{name}": value for name, value in optimiser.tensors().items()}
    tensors["state"] = torch.frombuffer(bytearray(state.model_dump_json().encode()), dtype=torch.uint8)
    write_tensors(folder / CHECKPOINT_FILE, tensors)


def restore_checkpoint(folder: Path, fresh: RunState, network: nn.Module, optimiser: Optimiser) -> RunState:
    """Load the folder's checkpoint, if it was made under the plan and on the data of `fresh`."""
    tensors = read_tensors(folder / CHECKPOINT_FILE)
    try:
        state = RunState.model_validate_json(tensors["state"].numpy().tobytes())
    except (KeyError, ValidationError) as error:
        raise PhytosegError(f"{folder / CHECKPOINT_FILE} is no checkpoint of this version of phytoseg.") from error
    if state.plan != fresh.plan:
        raise PhytosegError(
            f"The run in {folder} had other options. Resume it with those of: {state.plan.command(None, None)}"
        )
    if state.fingerprints != fresh.fingerprints:
        raise PhytosegError(f"The data has changed since the run in {folder}. Start a new run with --weights {folder}.")

    def part(prefix: str) -> dict[str, torch.Tensor]:
        return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}

    network.load_state_dict(part("network/"))
    optimiser.restore(part("optimiser/"))
    return state


def save_curves(folder: Path, curves: list[Validation]) -> None:
    """A row for each validation."""
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(["step", "minutes", "learning_rate", "loss", *(f"miou_{name}" for name in curves[0].miou)])
    for point in curves:
        figures = point.minutes, point.learning_rate, point.loss, *point.miou.values()
        table.writerow([point.step, *(f"{figure:.4g}" for figure in figures)])
    write_text(folder / CURVES_FILE, text.getvalue())
