"""What users run: the commands, evaluation, training and the app."""

from pkgutil import resolve_name
from typing import Any

# Imported on first use, since every command starts by importing this package.
_EXPORTS = {
    "measure": "hub.traits:measure",
    "evaluate": "hub.evaluation:evaluate",
    "evaluate_predictions": "hub.evaluation:evaluate_predictions",
}


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(_EXPORTS[name])
