"""Weights on the Hugging Face Hub. Only the config and the safetensors file are fetched, so no code or pickle is."""

import os
from pathlib import Path

from loaders.errors import PhytosegError
from loaders.huggingface import SCHEME, Pushed, Repository, download, upload
from models.config import CONFIG_FILE, TENSOR_FILE
from models.weights import read_config

ZOO_SETTING = "PHYTOSEG_ZOO"


def zoo_source(name: str) -> str | None:
    """Where PHYTOSEG_ZOO=OWNER keeps a model's weights: `hf://OWNER/phytoseg-NAME`. None if it is not set."""
    owner = os.environ.get(ZOO_SETTING, "").strip().removeprefix(SCHEME).rstrip("/")
    if "/" in owner:
        raise PhytosegError(f"{ZOO_SETTING} is {owner!r}. Set it to the name of a user or organisation on the Hub.")
    return f"{SCHEME}{owner}/phytoseg-{name}" if owner else None


def pull(source: str, *, force: bool = False) -> tuple[Path, str]:
    """The cached folder with the weights at `hf://OWNER/REPO[@REVISION]`, and `hf://OWNER/REPO@COMMIT`."""

    def tensors_if_ours(folder: Path) -> list[str]:
        try:
            read_config(folder)
        except PhytosegError as error:  # Found before another library's model of many gigabytes is fetched.
            raise PhytosegError(str(error).replace(str(folder), source)) from error
        return [TENSOR_FILE]

    folder, commit = download(Repository.parse("model", source), CONFIG_FILE, tensors_if_ours, force=force)
    return folder, str(commit)


def push(folder: Path, target: str, card: str, *, public: bool = False) -> Pushed:
    """Upload the weights in `folder` with their card. Nothing else in the folder leaves the machine."""
    config = read_config(folder)
    if public and config.private:
        private = ", ".join(data.dataset for data in config.trained_on or () if data.private)
        raise PhytosegError(
            f"These weights learnt from private scans ({private}), so they are private too. Leave out --public."
        )
    files: dict[str, Path | bytes] = {name: folder / name for name in (CONFIG_FILE, TENSOR_FILE)}
    return upload(Repository.parse("model", target), files | {"README.md": card.encode()}, public=public)
