"""Scores of separated leaves, in percent but for the count error."""

from collections.abc import Sequence
from statistics import fmean
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt

MATCH_IOU = 0.5

Percent = Annotated[float, Field(ge=0, le=100)]


class ScanLeaves(BaseModel):
    """How the leaves of one scan were found.

    Attributes:
        true: The number of true leaves.
        predicted: The number of predicted leaves.
        matched: Pairs of a true and a predicted leaf with IoU of at least 0.5; a leaf is in at most one.
        coverage: Each true leaf's best IoU, averaged.
        weighted_coverage: The same, weighted by the true leaves' points.
    """

    true: NonNegativeInt
    predicted: NonNegativeInt
    matched: NonNegativeInt
    coverage: Percent
    weighted_coverage: Percent


class LeafScores(BaseModel):
    """Totals over scans.

    Attributes:
        mcov: Coverage, averaged over the scans that have leaves.
        mwcov: Weighted coverage, averaged likewise.
        precision: The share of all predicted leaves that are matched.
        recall: The share of all true leaves that are matched.
        count_error: The mean absolute error of a scan's number of leaves.
    """

    mcov: float
    mwcov: float
    precision: float
    recall: float
    count_error: float


def score_leaves(truth: np.ndarray, predicted: np.ndarray) -> ScanLeaves:
    """Compare two (N,) numberings of leaves, in which 0 is no leaf. The numbers need not be consecutive."""
    true_ids, true_sizes = np.unique(truth[truth > 0], return_counts=True)
    found_ids, found_sizes = np.unique(predicted[predicted > 0], return_counts=True)
    both = (truth > 0) & (predicted > 0)
    # Only overlapping pairs are counted: a full table would be quadratic in the leaves of a field.
    codes = np.searchsorted(true_ids, truth[both]) * len(found_ids) + np.searchsorted(found_ids, predicted[both])
    pairs, overlap = np.unique(codes, return_counts=True)
    true_leaf, found_leaf = np.divmod(pairs, max(len(found_ids), 1))
    iou = overlap / (true_sizes[true_leaf] + found_sizes[found_leaf] - overlap)

    best = np.zeros(len(true_ids))
    np.maximum.at(best, true_leaf, iou)
    # A leaf cut into exact halves is in two pairs, and counts once.
    match = iou >= MATCH_IOU
    matched = len(np.unique(true_leaf[match])) + len(np.unique(found_leaf[match])) - int(match.sum())
    return ScanLeaves(
        true=len(true_ids),
        predicted=len(found_ids),
        matched=matched,
        coverage=100 * float(best.sum() / max(len(best), 1)),
        weighted_coverage=100 * float(best @ true_sizes / max(true_sizes.sum(), 1)),
    )


def total_leaves(scans: Sequence[ScanLeaves]) -> LeafScores | None:
    """The totals, or None if no scan has a true leaf."""
    leafy = [scan for scan in scans if scan.true]
    if not leafy:
        return None
    matched = sum(scan.matched for scan in scans)
    return LeafScores(
        mcov=fmean(scan.coverage for scan in leafy),
        mwcov=fmean(scan.weighted_coverage for scan in leafy),
        precision=100 * matched / max(sum(scan.predicted for scan in scans), 1),
        recall=100 * matched / sum(scan.true for scan in scans),
        count_error=fmean(abs(scan.predicted - scan.true) for scan in scans),
    )
