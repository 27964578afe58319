"""Scores a model, or submitted labels, on a whole split, and puts the result on the board."""

import platform
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TypeAlias

import numpy as np

import models
from hub.provenance import checked_name, model_method, submitted_method
from leaderboard.hardware import describe_hardware
from leaderboard.mistakes import likely_mistakes
from leaderboard.result import Method, Result, Run
from leaderboard.scoring import ScoredScan, assemble_result, score_prediction
from leaderboard.store import save_result
from leaderboard.submission import open_submission, read_prediction
from loaders.datasets import Dataset, Split, load_dataset
from loaders.errors import PhytosegError
from loaders.organs import ClassOrgans
from loaders.progress import Progress, no_progress
from loaders.scan import Scan

SEED = 0
"""The seed with which the models cut a scan into blocks."""

WARM_UP_POINTS = 2048


@dataclass(frozen=True)
class ScanRun:
    """One scan's score, with the time that the model took for it and where."""

    scored: ScoredScan
    seconds: float
    hardware: str


Runner: TypeAlias = Callable[[models.Model, Split, Progress], Iterable[ScanRun]]
"""Applies `run_scan` to each scan of a split, and gives the runs in the split's order."""


def run_scan(model: models.Model, scan: Scan, class_organs: ClassOrgans, progress: Progress = no_progress) -> ScanRun:
    """Label and score one scan. It reads and writes no file, so it can run on any machine."""
    # The model gets the points without the answers.
    blind = Scan(
        scan.xyz, scan.rgb, scan.normals, scan.intensity, units=scan.units, up=scan.up, crs=scan.crs, id=scan.id
    )
    start = time.perf_counter()
    prediction = model.predict(blind, progress)
    seconds = time.perf_counter() - start
    return ScanRun(score_prediction(scan, prediction, class_organs), seconds, describe_hardware(model.info.device))


def warm_up(model: models.Model, scan: Scan, class_organs: ClassOrgans) -> None:
    """Run on a few points, which keeps loading compiled code out of the model's speed."""
    run_scan(model, scan.select(np.flatnonzero(scan.finite())[:WARM_UP_POINTS]), class_organs)


def run_here(model: models.Model, scans: Split, progress: Progress) -> Iterable[ScanRun]:
    """The `Runner` for this process: one scan in memory at a time, with progress in points."""
    before, total = 0, sum(scans.points)
    for scan in scans:

        def scan_progress(done: int, steps: int, before: int = before, points: int = len(scan)) -> None:
            progress(before + points * done // max(steps, 1), total)

        if before == 0:
            warm_up(model, scan, scans.class_organs)
        yield run_scan(model, scan, scans.class_organs, scan_progress)
        before += len(scan)
        progress(before, total)


def evaluate(
    model: str | models.Model | None,
    dataset: str | Dataset,
    *,
    weights: str | Path | None = None,
    data_dir: str | Path | None = None,
    labels: str | None = None,
    split: str = "test",
    device: str | None = None,
    batch_size: int | None = None,
    name: str | None = None,
    progress: Progress = no_progress,
    runner: Runner = run_here,
) -> Result:
    """Label every point of a split, score it, and store the result with its predictions.

    Args:
        model: A name for `models.load`, with `weights`, `device` and `batch_size`; or a loaded model.
        dataset: A name for `loaders.load_dataset`, with `data_dir` and `labels`; or a loaded dataset.
        name: The row's name. Default: the model's.
        progress: Called with points done and points in all. If it raises, nothing is stored.
    """
    name = None if name is None else checked_name(name)
    if model is None or isinstance(model, str):
        model = models.load(model, weights=weights, device=device, batch_size=batch_size)
    dataset, scans = open_split(dataset, split, data_dir, labels)
    runs = list(runner(model, scans, progress))
    run = Run(
        versions=_versions("numpy", "numba", "torch"),
        seed=SEED,
        hardware="; ".join(sorted({run.hardware for run in runs})),
        seconds=sum(run.seconds for run in runs),
    )
    method = model_method(model.info, dataset, split, name)
    return _store(dataset, split, method, run, [run.scored for run in runs])


def evaluate_predictions(
    source: str | Path,
    dataset: str | Dataset,
    *,
    name: str,
    trained_on: Sequence[str] | None = None,
    data_dir: str | Path | None = None,
    labels: str | None = None,
    split: str = "test",
    progress: Progress = no_progress,
) -> Result:
    """Score the labels of any method, and store the result. `run.notes` says if they look swapped or shuffled.

    Args:
        source: A folder or ZIP archive with `<scan id>.npy` or `.txt` for each scan.
        trained_on: The datasets that the method learnt from. Without it the row is listed but not ranked.
    """
    name = checked_name(name)
    dataset, scans = open_split(dataset, split, data_dir, labels)
    scored, with_leaves = [], set()
    with open_submission(Path(source).expanduser(), scans.ids, set(dataset.split("all").ids)) as files:
        for scan, file in zip(scans, files, strict=True):
            prediction = read_prediction(file, len(scan), dataset.class_organs)
            with_leaves.add(prediction.instances is not None)
            if len(with_leaves) > 1:
                raise PhytosegError(
                    f"Only one of {files[0].name} and {file.name} has leaf numbers. Give them for all scans or none."
                )
            scored.append(score_prediction(scan, prediction, dataset.class_organs))
            progress(len(scored), len(scans))
    run = Run(versions=_versions("numpy"), notes=likely_mistakes([scan.score for scan in scored], dataset.classes))
    return _store(dataset, split, submitted_method(name, trained_on, dataset, split), run, scored)


def open_split(
    dataset: str | Dataset, split: str, data_dir: str | Path | None = None, labels: str | None = None
) -> tuple[Dataset, Split]:
    """A dataset and one of its splits, which must have something to score."""
    if isinstance(dataset, str):
        dataset = load_dataset(dataset, data_dir=data_dir, labels=labels)
    scans = dataset.split(split)
    if not any(scans.class_points.values()):
        raise PhytosegError(
            f"The {split} split of {dataset.name} has no labelled points. "
            f"`phytoseg data show {dataset.name}` lists its splits."
        )
    return dataset, scans


def _store(dataset: Dataset, split: str, method: Method, run: Run, scored: Sequence[ScoredScan]) -> Result:
    result = assemble_result(dataset, split, method, run, scored)
    save_result(result, [scan.packed for scan in scored])
    return result


def _versions(*packages: str) -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in ("phytoseg", *packages)}
