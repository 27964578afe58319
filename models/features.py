"""What a network reads from a scan besides the coordinates."""

from collections.abc import Sequence

import numpy as np

from loaders.errors import PhytosegError
from loaders.scan import Scan
from models.config import Feature

CHANNELS: dict[Feature, int] = {"rgb": 3, "normals": 3, "intensity": 1}


def upright(up: str) -> np.ndarray:
    """The (3, 3) rotation after which the axis `up`, such as "y" or "-z", is +z."""
    sign = -1 if up.startswith("-") else 1
    return np.roll(np.eye(3), 2 - "xyz".index(up[-1]), axis=1) * [1, sign, sign]


def channel_count(features: Sequence[Feature]) -> int:
    """The columns that `point_features` gives."""
    return sum(CHANNELS[feature] for feature in features)


def point_features(scan: Scan, features: Sequence[Feature], frame: np.ndarray) -> np.ndarray:
    """(N, channels) float32: colour from -1 to 1, normals in the (3, 3) `frame`, intensity standardised per scan."""
    columns = [np.empty((len(scan), 0), np.float32)]
    for feature in features:
        if getattr(scan, feature) is None:
            raise PhytosegError(
                f"These weights need {feature}, which {scan.id or 'the scan'} does not have. "
                "Use weights that were trained without it, such as the shipped ones."
            )
        values = np.nan_to_num(getattr(scan, feature).astype(np.float32), posinf=0, neginf=0)
        if feature == "rgb":
            values = values / 127.5 - 1
        elif feature == "normals":
            values = values @ frame
        else:  # Scanners disagree on its range.
            values = ((values - values.mean()) / (values.std() or 1))[:, None]
        columns.append(values)
    return np.concatenate(columns, axis=1, dtype=np.float32)
