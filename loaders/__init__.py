"""Scans, the files and datasets that they come from, and generated plants."""

from loaders.errors import PhytosegError
from loaders.generator import generate_plant
from loaders.organs import ORGANS
from loaders.scan import Prediction, Scan

__all__ = ["ORGANS", "PhytosegError", "Prediction", "Scan", "generate_plant"]
