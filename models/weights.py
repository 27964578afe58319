"""Finds a folder of weights and reads its config. Nothing here imports torch."""

import hashlib
import json
from pathlib import Path

from pydantic import ValidationError

from loaders.errors import PhytosegError
from models.config import CONFIG_FILE, TENSOR_FILE, WeightsConfig
from models.registry import MODELS, entry

SHIPPED = Path(__file__).parent / "shipped"
_CONFIG_BYTES = 64 << 20


def locate(name: str, weights: str | Path | None) -> tuple[Path | None, str]:
    """The folder with the weights that `weights` names for the model `name`, and their source for the record."""
    from models.remote import zoo_source

    if weights is None and entry(name).has_weights:
        weights = zoo_source(name)
    if weights is None:
        return (SHIPPED / name if entry(name).has_weights else None), "shipped"
    return locate_source(weights)


def locate_source(weights: str | Path) -> tuple[Path, str]:
    """The local folder for a folder's path or an `hf://` address, and the source for the record."""
    if str(weights).startswith("hf://"):
        from models.remote import pull

        return pull(str(weights))
    folder = Path(weights).expanduser()
    if not folder.is_dir():
        raise PhytosegError(f"{folder} is not a folder. Weights are a folder with {CONFIG_FILE} and {TENSOR_FILE}.")
    return folder, str(folder)


def shipped_config(name: str) -> WeightsConfig:
    """The config that the model has without `--weights`. A plug-in's training data is undeclared."""
    if entry(name).has_weights:
        return read_config(SHIPPED / name)
    return WeightsConfig(model=name, trained_on=[] if name in MODELS else None)


def read_config(folder: Path) -> WeightsConfig:
    """The config of the weights in `folder`."""
    path = folder / CONFIG_FILE
    if not path.is_file():
        raise PhytosegError(f"{folder} has no {CONFIG_FILE}. Give a folder that `phytoseg train` wrote.")
    if path.stat().st_size > _CONFIG_BYTES:
        raise PhytosegError(f"{path} is larger than {_CONFIG_BYTES >> 20} MB, so it is no config of phytoseg weights.")
    try:
        return WeightsConfig.model_validate(json.loads(path.read_bytes()))
    except ValidationError as error:
        problems = {".".join(map(str, problem["loc"])): problem["msg"] for problem in error.errors()}
        if "format_version" in problems:
            raise PhytosegError(f"The weights in {folder} need a newer phytoseg. Upgrade it to use them.") from error
        field, problem = next(iter(problems.items()))
        raise PhytosegError(f"{path} is no config of phytoseg weights ({field}: {problem}).") from error
    except (ValueError, RecursionError) as error:
        raise PhytosegError(f"{path} is damaged ({error}). Copy or download the weights again.") from error


def tensor_hash(folder: Path | None) -> str:
    """The SHA-256 of the folder's tensor file, or "" if there is none."""
    if folder is None or not (folder / TENSOR_FILE).is_file():
        return ""
    with (folder / TENSOR_FILE).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
