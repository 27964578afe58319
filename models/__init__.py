"""The model zoo. Importing it is quick: torch is imported only when a network is loaded."""

from models.base import Model, Segmenter
from models.loading import load
from models.registry import DEFAULT, ModelEntry, available

__all__ = ["DEFAULT", "Model", "ModelEntry", "Segmenter", "available", "load"]
