"""Hands scans to torch_geometric."""

from collections.abc import Sequence

import numpy as np
import torch
from torch_geometric.data import Data, Dataset

from loaders.scan import Scan
from models.config import Feature
from models.features import point_features


def to_data(scan: Scan, features: Sequence[Feature] = ()) -> Data:
    """A scan's finite points as `Data`.

    It has `pos` (N, 3) float32 about the float64 `origin` (1, 3), `row` (N,) each point's row in the scan, and where
    there are any, `x` (N, channels) of `features`, `y` (N,) labels and `leaf` (N,) leaf numbers.
    """
    rows = np.flatnonzero(scan.finite())
    scan = scan.select(rows)
    origin = scan.xyz.mean(axis=0, keepdims=True)
    arrays = {"pos": (scan.xyz - origin).astype(np.float32), "origin": origin, "row": rows}
    if features:
        arrays["x"] = point_features(scan, features, np.eye(3))
    for name, values in (("y", scan.labels), ("leaf", scan.instances)):
        if values is not None:
            arrays[name] = values.astype(np.int64)
    return Data(**{name: torch.from_numpy(values) for name, values in arrays.items()}, name=scan.id or "")


class GeometricSplit(Dataset):
    """A split as a torch_geometric dataset, which reads each scan when it is asked for."""

    def __init__(self, scans: Sequence[Scan], features: Sequence[Feature] = ()) -> None:
        super().__init__()
        self.scans, self.features = scans, features

    def len(self) -> int:
        return len(self.scans)

    def get(self, idx: int) -> Data:
        return to_data(self.scans[idx], self.features)
