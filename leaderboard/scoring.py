"""From predictions to a `Result`: score each scan, anywhere and in any order, then assemble the split."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from leaderboard import metrics
from leaderboard.classes import ClassMap, match_classes
from leaderboard.leaves import score_leaves
from leaderboard.predictions import pack_prediction
from leaderboard.result import Benchmark, Method, Result, Run, ScanScore
from loaders.datasets.dataset import Dataset
from loaders.errors import PhytosegError
from loaders.organs import ClassOrgans
from loaders.scan import Prediction, Scan


@dataclass(frozen=True)
class ScoredScan:
    """All that a result needs of one scan. It is small enough to send between machines.

    Attributes:
        calibration: `metrics.calibration_bins`; None if the prediction has no confidence (it is NaN).
        packed: The prediction, to keep beside the result.
    """

    score: ScanScore
    class_map: ClassMap
    calibration: np.ndarray | None
    packed: bytes


def score_prediction(scan: Scan, prediction: Prediction, class_organs: ClassOrgans) -> ScoredScan:
    """Score every point of a dataset's scan that has coordinates and a true label."""
    assert scan.labels is not None
    if len(prediction) != len(scan):
        raise PhytosegError(f"The prediction for {scan.id} has {len(prediction):,} labels for {len(scan):,} points.")
    class_map = match_classes(class_organs, prediction.class_organs)
    scored = (scan.labels >= 0) & scan.finite()
    truth, predicted = class_map.truth(scan.labels[scored]), class_map.predicted(prediction.labels[scored])
    confusion = metrics.confusion_matrix(truth, predicted, len(class_map.classes))

    leaves = None
    if scan.instances is not None and prediction.instances is not None:
        leaves = score_leaves(scan.instances[scored], prediction.instances[scored])
    confidence = prediction.confidence[scored]
    calibration = metrics.calibration_bins(confidence, truth == predicted) if np.isfinite(confidence).all() else None
    score = ScanScore(id=str(scan.id), plant=str(scan.plant), confusion=confusion.tolist(), leaves=leaves)
    return ScoredScan(score, class_map, calibration, pack_prediction(prediction))


def assemble_result(dataset: Dataset, split: str, method: Method, run: Run, scored: Sequence[ScoredScan]) -> Result:
    """The record of a whole split, from its scans in the split's order."""
    scans = dataset.split(split)
    if [scan.score.id for scan in scored] != scans.ids:
        raise PhytosegError(f"Not every scan of {dataset.name} was scored, and a partial run gets no result.")
    class_map = scored[0].class_map
    if any(scan.class_map.classes != class_map.classes for scan in scored):
        raise PhytosegError(f"{method.name} changes its classes from scan to scan. Give every prediction the same.")

    identity = json.dumps([scans.fingerprint, class_map.from_dataset])
    benchmark = Benchmark(
        dataset=dataset.name,
        split=split,
        fingerprint=hashlib.sha256(identity.encode()).hexdigest()[:16],
        classes=dict(class_map.classes),
        by_organ=class_map.by_organ,
        species=dataset.card.species,
        sensor=dataset.card.sensor,
        generated=dataset.card.generated,
        private=dataset.card.private,
    )
    bins = [scan.calibration for scan in scored if scan.calibration is not None]
    calibration = np.sum(bins, axis=0).tolist() if len(bins) == len(scored) else None
    per_scan = [scan.score for scan in scored]
    return Result(benchmark=benchmark, method=method, run=run, per_scan=per_scan, calibration=calibration)
