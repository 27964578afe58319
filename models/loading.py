"""From a name and a source of weights to a model that is ready to predict."""

from pathlib import Path
from typing import Any

from loaders.errors import PhytosegError
from models.base import Model
from models.config import ModelInfo
from models.registry import DEFAULT, entry, model_class
from models.weights import locate, read_config, shipped_config, tensor_hash


def load(
    name: str | None = None,
    weights: str | Path | None = None,
    *,
    device: str | None = None,
    batch_size: int | None = None,
    **settings: Any,
) -> Model:
    """Load a model.

    Args:
        name: A model in the registry. Default: the one that `weights` are for, or else `DEFAULT`.
        weights: A folder or `hf://OWNER/REPO[@REVISION]`. Default: the weights that come with the package.
        device: "cpu", "cuda" or "mps". Default: the best one present.
        batch_size: Blocks in one pass of the network.
        settings: Replace stored settings that no tensor depends on, as in `blocks="cubes"`.
    """
    wanted = name or DEFAULT
    entry(wanted)
    if batch_size is not None and batch_size < 1:
        raise PhytosegError(f"The batch size must be at least 1, not {batch_size}.")
    folder, source = locate(wanted, weights)
    config = read_config(folder) if folder else shipped_config(wanted)
    if name and config.model != name:
        raise PhytosegError(
            f"The weights in {source} are for the model {config.model!r}, not {name!r}. "
            f"Use them with --model {config.model}, or give other weights."
        )
    config.settings |= settings
    chosen = model_class(config.model)
    if getattr(chosen, "runs_on_torch", False):
        from models.devices import choose_device

        device = choose_device(device)
    return chosen.load(ModelInfo(config, source, tensor_hash(folder), device or "cpu"), folder, batch_size)
