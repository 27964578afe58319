"""The base of every trainable model: its settings, its weights on disk, and what the training loop asks of it."""

from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import safetensors.torch
import torch
from pydantic import BaseModel, ConfigDict, ValidationError
from torch import Tensor, nn

from loaders.errors import PhytosegError
from loaders.scan import Scan
from loaders.storage import atomic_path, write_text
from models.base import Segmenter
from models.config import CONFIG_FILE, TENSOR_FILE, ModelInfo, TrainingRun
from models.features import channel_count
from models.recipe import Recipe


class Settings(BaseModel):
    """A network's widths and preprocessing. They are stored with its weights."""

    model_config = ConfigDict(extra="forbid")


class Network(Segmenter, nn.Module):
    """A model that learns. Its last layer is named `classify` and has one row for each class.

    In training, a scan's `labels` are bit masks: bit c is set if the model's class c is a right answer. So a
    dataset's class may cover several of the model's, and 0 means unlabelled.
    """

    runs_on_torch = True
    settings_type: ClassVar[type[Settings]]
    recipe: ClassVar[Recipe]
    most_points: ClassVar[int] = 100_000
    """The most points that training should make up for one scan."""
    presets: ClassVar[dict[str, dict[str, Any]]] = {}
    """Named changes to the settings and the recipe, for `train --preset`."""

    def __init__(self, info: ModelInfo) -> None:
        nn.Module.__init__(self)
        self.info = info
        self.batch_size: int | None = None
        self.settings: Any = validated(self.settings_type, info.config.settings)
        info.config.settings = self.settings.model_dump(mode="json")

    def excerpt(self, scan: Scan, rng: np.random.Generator) -> Scan:
        """As much of a training scan as `examples` has use for, so that no time goes into varying the rest."""
        return scan

    @abstractmethod
    def examples(self, draw: Callable[[], Scan], rng: np.random.Generator) -> list[Any]:
        """Make pieces for batches from one or more training scans. Each that `draw` gives stands upright on +z."""

    @abstractmethod
    def loss(self, examples: list[Any], class_weights: Tensor) -> Tensor:
        """The loss of one batch, given a (C,) weight for each class."""

    def settle(self) -> None:
        """Train on with the running statistics of batch normalisation, which a batch of few plants only hints at."""
        for module in self.modules():
            if any(isinstance(child, nn.BatchNorm1d) for child in module.children()):
                module.eval()

    def tensor(self, values: np.ndarray) -> Tensor:
        """An array on the network's device."""
        return torch.from_numpy(values).to(self.info.device)

    @classmethod
    def load(cls, info: ModelInfo, folder: Path | None, batch_size: int | None) -> Self:
        """The network with exactly the tensors in `folder`, ready to predict."""
        if folder is None:
            raise PhytosegError(f"The model {info.config.model!r} comes without weights. Give them with --weights.")
        tensors = read_tensors(folder / TENSOR_FILE)
        with torch.device("meta"):  # A config cannot make us allocate more than its tensors hold.
            network = cls(info)
        expected = {name: (tensor.shape, tensor.dtype) for name, tensor in network.state_dict().items()}
        found = {name: (tensor.shape, tensor.dtype) for name, tensor in tensors.items()}
        if misfits := sorted({name for name, _ in expected.items() ^ found.items()}):
            raise PhytosegError(
                f"The tensors in {info.source} do not fit the {info.config.model} network that its config describes "
                f"({len(misfits)} differ, first {misfits[0]!r}). Use a config and tensors from one training."
            )
        if not all(tensor.isfinite().all() for tensor in tensors.values()):
            raise PhytosegError(f"The weights in {info.source} are damaged: some are not finite. Get them again.")
        network.load_state_dict(tensors, assign=True)
        network.batch_size = batch_size
        return network.to(info.device).eval()

    @torch.no_grad()
    def start_from(self, earlier: "Network") -> None:
        """Take over an earlier network's weights. Each new class starts as the earlier one that is most like it."""
        old, new = earlier.info.config, self.info.config
        tensors, own = earlier.state_dict(), self.state_dict()
        if new.features != old.features:
            tensors |= self.widened(tensors, channel_count(new.features) - channel_count(old.features))
        if _shapes(tensors) != _shapes(own):
            raise PhytosegError("These settings or features change the network's shape. Train it without --weights.")
        for index, (name, organs) in enumerate(new.classes.items()):
            alike = [name] if name in old.classes else [was for was in old.classes if {*organs} & {*old.classes[was]}]
            for key in ("classify.weight", "classify.bias") if alike else ():
                own[key][index] = tensors[key][list(old.classes).index(alike[0])]
        self.load_state_dict(tensors | {key: own[key] for key in ("classify.weight", "classify.bias")})

    def widened(self, tensors: dict[str, Tensor], channels: int) -> dict[str, Tensor]:
        """The tensors that must change to read `channels` more features. By default that is not possible."""
        return {}

    def save(self, folder: Path, run: TrainingRun) -> None:
        """Write the config, with `run` added to its history, and the tensors.

        The config goes first: after a kill in between, weights may claim data they never saw, but not hide any.
        """
        config = self.info.config.model_copy(update={"runs": [*self.info.config.runs, run]})
        write_text(folder / CONFIG_FILE, config.model_dump_json(indent=1) + "\n")
        write_tensors(folder / TENSOR_FILE, self.state_dict())


def _shapes(tensors: dict[str, Tensor]) -> dict[str, torch.Size]:
    """Apart from the number of classes."""
    return {name: value.shape[name.startswith("classify.") :] for name, value in tensors.items()}


def validated(schema: type[BaseModel], values: dict[str, Any]) -> Any:
    """Settings or a recipe from a user's values."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(map(str, problem["loc"])) or "combination"
        raise PhytosegError(f"The setting {name!r} is not valid: {problem['msg']}.") from error


def read_tensors(path: Path) -> dict[str, Tensor]:
    """The tensors of a safetensors file, which cannot hold code."""
    if not path.is_file():
        raise PhytosegError(f"{path.parent} has no {path.name}. Only safetensors files are read, never pickles.")
    try:
        return safetensors.torch.load(path.read_bytes())
    except safetensors.SafetensorError as error:
        raise PhytosegError(f"{path} is damaged ({error}). Copy or download it again.") from error


def write_tensors(path: Path, tensors: dict[str, Tensor]) -> None:
    """Write a safetensors file atomically."""
    with atomic_path(path) as partial:
        partial.write_bytes(safetensors.torch.save({name: value.cpu().contiguous() for name, value in tensors.items()}))


def label_loss(logits: Tensor, masks: Tensor, class_weights: Tensor) -> Tensor:
    """The negative log-likelihood that each point's class is among its right answers.

    Shapes: logits (..., C), masks (...) int64, class_weights (C,).
    """
    right = (masks[..., None] >> torch.arange(logits.shape[-1], device=masks.device)) & 1
    losses = -(logits.float().log_softmax(-1) - 1e4 * (1 - right)).logsumexp(-1)
    weights = (right * class_weights).sum(-1) / right.sum(-1).clamp(min=1)
    return (losses * weights).sum() / weights.sum().clamp(min=1e-6)
