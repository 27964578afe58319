"""From rows to ranks: per benchmark, over the suite, and between two results."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from leaderboard import metrics
from leaderboard.result import Benchmark, Result
from leaderboard.row import Row
from loaders.errors import PhytosegError

SUITE = {
    "conn": "1ee24b721b7dd94e",
    "soybean": "ce4c98fc19f649f7",
    "maize": "7a23345aa51fddb7",
    "pottedmaize": "df05f176190b85ba",
    "fieldmaize": "7895f4823bc69e60",
}
"""The benchmarks of the overall rank: the fingerprint of each dataset's test split."""


@dataclass(frozen=True)
class Board:
    """The rows of one fingerprint, best first, each with its rank. Unranked rows come last, with None."""

    title: str
    benchmark: Benchmark
    entries: list[tuple[int | None, Row]]


@dataclass(frozen=True)
class Standing:
    """One method over the whole suite: its mean mIoU, and its row on each dataset."""

    rank: int
    name: str
    miou: float
    rows: dict[str, Row]


@dataclass(frozen=True)
class Comparison:
    """Two results on one benchmark.

    Attributes:
        plants: Each plant's mIoU in the first and in the second result.
        difference: The first mIoU minus the second.
        interval: Its 95% interval from a paired bootstrap over plants, where there are enough of them.
    """

    plants: dict[str, tuple[float, float]]
    difference: float
    interval: tuple[float, float] | None


def boards(rows: Iterable[Row]) -> list[Board]:
    """One board for each fingerprint: the suite's first, then the others by title."""
    groups: dict[str, list[Row]] = {}
    for row in sorted(rows, key=lambda row: (bool(row.unranked), -row.miou, row.method.name)):
        groups.setdefault(row.benchmark.fingerprint, []).append(row)

    found = []
    for group in groups.values():
        ranks: list[int | None] = [*_ranks([row.miou for row in group if not row.unranked])]
        ranks += [None] * (len(group) - len(ranks))
        # Copies of one dataset under several names share a fingerprint.
        benchmark = max((row.benchmark for row in group), key=_in_suite)
        found.append(Board(_title(benchmark), benchmark, list(zip(ranks, group, strict=True))))
    place = {fingerprint: position for position, fingerprint in enumerate(SUITE.values())}
    return sorted(found, key=lambda board: (place.get(board.benchmark.fingerprint, len(SUITE)), board.title))


def overall(rows: Iterable[Row]) -> list[Standing]:
    """Rank by mean mIoU the methods that have a ranked row on all of the suite. The newest row counts, not the best."""
    methods: dict[tuple[str, str, str], dict[str, Row]] = {}
    for row in sorted(rows, key=lambda row: row.run.created):
        if not row.unranked and _in_suite(row.benchmark):
            method = (row.method.name, row.method.origin, row.method.weights_sha256)
            methods.setdefault(method, {})[row.benchmark.dataset] = row

    complete = [{name: found[name] for name in SUITE} for found in methods.values() if len(found) == len(SUITE)]
    scored = sorted(((fmean(row.miou for row in found.values()), found) for found in complete), key=lambda s: -s[0])
    ranks = _ranks([miou for miou, _ in scored])
    return [
        Standing(rank, next(iter(found.values())).name, miou, found)
        for rank, (miou, found) in zip(ranks, scored, strict=True)
    ]


def compare(first: Result, second: Result) -> Comparison:
    """Compare two results plant by plant."""
    ours, theirs = first.by_plant(), second.by_plant()
    if first.benchmark.fingerprint != second.benchmark.fingerprint or ours.keys() != theirs.keys():
        raise PhytosegError(
            f"{first.id} is on {_title(first.benchmark)} and {second.id} on {_title(second.benchmark)}, "
            "which differ in points, labels, split or classes. Compare two rows of one table."
        )
    interval = None
    if len(ours) >= metrics.MIN_PLANTS_FOR_INTERVAL:
        resampled = [metrics.bootstrap_mious(np.array(list(plants.values()))) for plants in (ours, theirs)]
        interval = metrics.interval(resampled[0] - resampled[1])
    plants = {plant: (metrics.mean_iou(ours[plant]), metrics.mean_iou(theirs[plant])) for plant in ours}
    return Comparison(plants, first.miou - second.miou, interval)


def _in_suite(benchmark: Benchmark) -> bool:
    return SUITE.get(benchmark.dataset) == benchmark.fingerprint


def _title(benchmark: Benchmark) -> str:
    """Outside the suite one name can stand for several benchmarks, so the fingerprint is shown."""
    if _in_suite(benchmark):
        return benchmark.dataset
    details = [f"{benchmark.split} split", *["by organ"] * benchmark.by_organ, benchmark.fingerprint[:8]]
    return f"{benchmark.dataset} ({', '.join(details)})"


def _ranks(descending: Sequence[float]) -> list[int]:
    """Equal scores share a rank: 1, 2, 2, 4."""
    ascending = [-score for score in descending]
    return [bisect_left(ascending, score) + 1 for score in ascending]
