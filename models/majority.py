"""The floor that every model must beat."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from loaders.progress import Progress
from loaders.scan import Scan
from models.base import Segmenter
from models.config import ModelInfo


@dataclass
class Majority(Segmenter):
    """Calls every point a leaf, the commonest organ in every training split that we have."""

    info: ModelInfo

    @classmethod
    def load(cls, info: ModelInfo, folder: Path | None, batch_size: int | None) -> Self:
        return cls(info)

    def label(self, scan: Scan, progress: Progress) -> tuple[np.ndarray, np.ndarray, None]:
        progress(len(scan), len(scan))
        leaf = list(self.info.config.classes).index("leaf")
        return np.full(len(scan), leaf, np.int8), np.ones(len(scan), np.float32), None
