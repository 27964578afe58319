"""What travels with a set of weights: `config.json`, beside `model.safetensors`."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from loaders.organs import ORGAN_CLASSES

CONFIG_FILE = "config.json"
TENSOR_FILE = "model.safetensors"

Feature = Literal["rgb", "normals", "intensity"]


class TrainingData(BaseModel):
    """One dataset that the weights learnt from or were chosen on, in this training or an earlier one."""

    dataset: str
    plants: list[str]
    validation_plants: list[str] = []
    scan_hashes: list[str]
    private: bool = False
    generated: bool = False


class TrainingRun(BaseModel):
    """One run of `phytoseg train`."""

    command: str
    steps: int
    minutes: float
    hardware: str
    validation_miou: float | None


class WeightsConfig(BaseModel):
    """Everything needed to rebuild a network, feed it, and say where its skill comes from.

    Attributes:
        model: The architecture's name in the registry.
        classes: The output classes in label order, each with the organs that it covers.
        features: What the network reads from a scan besides xyz.
        settings: The architecture's widths and preprocessing.
        trained_on: All data seen, through every fine-tuning. None if it is not declared.
        runs: The trainings that led to these weights, oldest first.
    """

    model_config = ConfigDict(extra="forbid")

    format_version: Literal[1] = 1
    model: str
    classes: dict[str, tuple[str, ...]] = dict(ORGAN_CLASSES)
    features: list[Feature] = []
    settings: dict[str, Any] = {}
    trained_on: list[TrainingData] | None = None
    runs: list[TrainingRun] = []

    @property
    def private(self) -> bool:
        """Weights are as private as the most private scans that they saw."""
        return any(data.private for data in self.trained_on or ())


@dataclass(frozen=True)
class ModelInfo:
    """Which weights a loaded model has, and where it runs.

    Attributes:
        config: The weights' config.
        source: "shipped", a folder, or `hf://OWNER/REPO@COMMIT`.
        sha256: The hash of the tensor file; empty for a model without weights.
        device: "cpu", "cuda" or "mps".
    """

    config: WeightsConfig
    source: str = "shipped"
    sha256: str = ""
    device: str = "cpu"
