"""Spots the two slips that make a good method look bad: classes numbered differently, and points reordered."""

from collections.abc import Sequence

import numpy as np

from leaderboard.metrics import mean_iou
from leaderboard.result import ScanScore

SWAP_GAIN = 10.0
"""The points of mIoU that renumbering must gain to be pointed out."""

UNRELATED = 0.1
"""Labels whose association with the truth (Cramér's V, from 0 to 1) is below this look shuffled."""


def likely_mistakes(scans: Sequence[ScanScore], classes: Sequence[str]) -> list[str]:
    """A sentence for each slip that the confusion matrices suggest."""
    unrelated = sum(_unrelated(np.array(scan.confusion)) for scan in scans)
    if 2 * unrelated > len(scans):
        return [
            f"The labels look shuffled: in {unrelated} of {len(scans)} scans they fit the truth hardly better than "
            "chance. Each file must list the points in the order of the exported scan."
        ]
    pooled = np.sum([scan.confusion for scan in scans], axis=0)
    order = _best_order(pooled)
    renumbered = mean_iou(pooled[:, [*order, -1]])
    if renumbered > mean_iou(pooled) + SWAP_GAIN:
        readings = ", ".join(f"{given} as {classes[meant]}" for meant, given in enumerate(order) if given != meant)
        expected = ", ".join(f"{label} = {name}" for label, name in enumerate(classes))
        return [
            f"The classes look swapped: reading {readings} would give mIoU {renumbered:.1f}. "
            f"The dataset's numbers are {expected}."
        ]
    return []


def _best_order(confusion: np.ndarray) -> np.ndarray:
    """For each true class, the predicted number that gives the highest mIoU."""
    from scipy.optimize import linear_sum_assignment

    counts = confusion[:, :-1]
    union = confusion.sum(axis=1, keepdims=True) + counts.sum(axis=0) - counts
    # The tiny bonus leaves classes without points where they are.
    return linear_sum_assignment(counts / np.maximum(union, 1) + 1e-9 * np.eye(len(counts)), maximize=True)[1]


def _unrelated(confusion: np.ndarray) -> bool:
    """Whether labels have about the right shares and yet say nothing about the truth, however they are numbered."""
    # Shuffling keeps the shares. A weak method that seldom names the small classes does not.
    true_rest, predicted_rest = (confusion.sum() - confusion.sum(axis=axis).max() for axis in (1, 0))
    if not 0 < true_rest <= 2 * predicted_rest:
        return False
    counts = confusion[confusion.any(axis=1)][:, confusion.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0) / counts.sum())
    chi_squared = ((counts - expected) ** 2 / expected).sum()
    return bool(np.sqrt(chi_squared / counts.sum() / (min(counts.shape) - 1)) < UNRELATED)
