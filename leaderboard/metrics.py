"""Scores of per-point labels. All are in percent and all follow from a confusion matrix.

A confusion matrix has shape (C, C + 1): a row per true class, a column per predicted class, and a last column for
predictions that no class covers.
"""

from functools import lru_cache

import numpy as np
from pydantic import BaseModel

MIN_PLANTS_FOR_INTERVAL = 5
RESAMPLES = 2000
CONFIDENCE_BINS = 15
BLOCK_POINTS = 1 << 15
"""Labels counted at a time, so that they stay in the processor's cache."""


class ClassScores(BaseModel):
    """One class's scores and its number of true points."""

    precision: float
    recall: float
    f1: float
    iou: float
    points: int


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray, n_classes: int) -> np.ndarray:
    """Count (N,) labels. A true -1 is not scored; a prediction that is no class index goes to the last column."""
    width = n_classes + 1
    counts = np.zeros(width * width, np.int64)
    for start in range(0, len(truth), BLOCK_POINTS):
        # Read as unsigned, negative labels are huge, so one minimum moves them to the last row or column.
        rows, columns = (
            np.minimum(labels[start : start + BLOCK_POINTS].astype(np.uint32), n_classes)
            for labels in (truth, predicted)
        )
        counts += np.bincount(rows * width + columns, minlength=len(counts))
    return counts.reshape(width, width)[:-1]


def mean_iou(confusion: np.ndarray) -> float:
    """TP / (TP + FP + FN), averaged over the classes that are present in the truth."""
    return float(mean_ious(confusion))


def mean_ious(confusions: np.ndarray) -> np.ndarray:
    """`mean_iou` of a stack of matrices: (..., C, C + 1) -> (...)."""
    hits, true, predicted = _counts(confusions)
    return _percent(hits, true + predicted - hits).sum(axis=-1) / np.maximum((true > 0).sum(axis=-1), 1)


def accuracy(confusion: np.ndarray) -> float:
    """The share of points that have the right label."""
    hits, true, _ = _counts(confusion)
    return float(_percent(hits.sum(), true.sum()))


def mean_accuracy(confusion: np.ndarray) -> float:
    """Recall, averaged over the classes that are present in the truth."""
    hits, true, _ = _counts(confusion)
    return float(_percent(hits, true).sum() / max((true > 0).sum(), 1))


def class_scores(confusion: np.ndarray) -> list[ClassScores]:
    """The scores of each class. A ratio of nothing is 0."""
    return [
        ClassScores(
            precision=float(_percent(hits, predicted)),
            recall=float(_percent(hits, true)),
            f1=float(_percent(2 * hits, true + predicted)),
            iou=float(_percent(hits, true + predicted - hits)),
            points=int(true),
        )
        for hits, true, predicted in zip(*_counts(confusion), strict=True)
    ]


def bootstrap_mious(plants: np.ndarray) -> np.ndarray:
    """The pooled mIoU of seeded resamples of the plants: (P, C, C + 1) -> (RESAMPLES,).

    Equal P gives equal resamples, so the difference of two calls is a paired bootstrap.
    """
    return mean_ious(np.tensordot(_times_drawn(len(plants)), plants, axes=1))


def interval(samples: np.ndarray) -> tuple[float, float]:
    """The central 95% of bootstrap samples."""
    low, high = np.percentile(samples, [2.5, 97.5])
    return float(low), float(high)


def calibration_bins(confidence: np.ndarray, correct: np.ndarray) -> np.ndarray:
    """(CONFIDENCE_BINS, 3): points, correct points and summed confidence in equal bins. Scans add up."""
    bins = np.clip((confidence * CONFIDENCE_BINS).astype(np.intp), 0, CONFIDENCE_BINS - 1)
    return np.stack([np.bincount(bins, weights, CONFIDENCE_BINS) for weights in (None, correct, confidence)], axis=1)


def expected_calibration_error(bins: np.ndarray) -> float:
    """The gap between confidence and accuracy in each of the `calibration_bins`, weighted by its points."""
    points, correct, confidence = bins.T
    return float(_percent(np.abs(correct - confidence).sum(), points.sum()))


@lru_cache(maxsize=16)
def _times_drawn(plants: int) -> np.ndarray:
    """(RESAMPLES, P): how often each resample draws each plant."""
    return np.random.default_rng(0).multinomial(plants, np.full(plants, 1 / plants), size=RESAMPLES).astype(float)


def _counts(confusion: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Per class: true positives, true points and predicted points."""
    return np.diagonal(confusion, axis1=-2, axis2=-1), confusion.sum(axis=-1), confusion.sum(axis=-2)[..., :-1]


def _percent(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return 100 * (part / np.maximum(whole, 1))
