"""What every model offers, and the part of predicting that all share."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar, Protocol, Self

import numpy as np

from loaders.errors import PhytosegError
from loaders.progress import Progress, no_progress
from loaders.scan import Prediction, Scan
from models.config import ModelInfo

FARTHEST = 1e100
"""Coordinates beyond this count as not finite, since distances between them overflow."""


class Model(Protocol):
    """All that commands, evaluation and the app need of a model, ours or a user's."""

    info: ModelInfo

    @classmethod
    def load(cls, info: ModelInfo, folder: Path | None, batch_size: int | None) -> Self:
        """Make the model from the weights in `folder`, which is None if it has none."""
        ...

    def predict(self, scan: Scan, progress: Progress = no_progress) -> Prediction:
        """Label every row of the scan."""
        ...


class Segmenter(ABC):
    """A base for models that hides rows without coordinates from them."""

    info: ModelInfo
    runs_on_torch: ClassVar[bool] = False

    @abstractmethod
    def label(self, scan: Scan, progress: Progress) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
        """(N,) labels, (N,) confidence and (N,) leaves or None, for a scan of N > 0 finite points."""

    def predict(self, scan: Scan, progress: Progress = no_progress) -> Prediction:
        """Label every row of the scan. Rows without finite coordinates get -1."""
        classes = self.info.config.classes
        if len(scan) and scan.xyz.min() > -FARTHEST and scan.xyz.max() < FARTHEST:
            return Prediction(tuple(classes), *self.label(scan, progress), class_organs=classes)
        finite = (np.abs(scan.xyz) < FARTHEST).all(axis=1)
        if not finite.any():
            raise PhytosegError("The scan has no point with finite coordinates, so there is nothing to segment.")

        def spread(values: np.ndarray, missing: int) -> np.ndarray:
            rows = np.full(len(scan), missing, values.dtype)
            rows[finite] = values
            return rows

        labels, confidence, leaves = self.label(scan.select(finite), progress)
        leaves = None if leaves is None else spread(leaves, 0)
        return Prediction(tuple(classes), spread(labels, -1), spread(confidence, 0), leaves, classes)
