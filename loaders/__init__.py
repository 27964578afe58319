"""Scans, the files and datasets that they come from, and generated plants."""

from loaders.datasets import load_dataset
from loaders.errors import PhytosegError
from loaders.formats import read_scan, write_scan
from loaders.generator import generate_plant
from loaders.organs import ORGANS
from loaders.scan import Prediction, Scan

__all__ = ["ORGANS", "PhytosegError", "Prediction", "Scan", "generate_plant", "load_dataset", "read_scan", "write_scan"]
