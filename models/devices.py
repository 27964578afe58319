"""Chooses where a network runs."""

import torch

from loaders.errors import PhytosegError


def choose_device(name: str | None) -> str:
    """`name` if this machine has it, or without a name the best device present."""
    gpus = ["cuda", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    present = [*(gpus if torch.cuda.is_available() else []), *(["mps"] if torch.backends.mps.is_available() else [])]
    present.append("cpu")
    if name is not None and name not in present:
        raise PhytosegError(f"The device {name!r} is not available here. Choose from: {', '.join(present)}.")
    return name or present[0]
