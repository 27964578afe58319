"""The record of one evaluation. It stores counts per scan; every total is computed from them, also when it is read."""

# mypy does not know pydantic's `computed_field`.
# mypy: disable-error-code="prop-decorator"

import hashlib
from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, computed_field, model_validator

from leaderboard import metrics
from leaderboard.leaves import LeafScores, ScanLeaves, total_leaves

FORMAT_VERSION = 1
MAX_NAME_LENGTH = 80

Count = Annotated[int, Field(ge=0, lt=2**40)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Benchmark(BaseModel):
    """What was scored.

    Attributes:
        fingerprint: Of the points, labels, split and class map. Only equal ones are ranked together.
        classes: The rows of the confusion matrices, each with the organs that it covers.
        by_organ: Whether classes that the model cannot tell apart were merged.
    """

    dataset: str
    split: str
    fingerprint: str
    classes: dict[str, tuple[str, ...]] = Field(min_length=1)
    by_organ: bool = False
    species: str = ""
    sensor: str = ""
    generated: bool = False
    private: bool = False


class Method(BaseModel):
    """What was evaluated, and what it knew beforehand.

    Attributes:
        origin: Whether phytoseg ran the model or scored submitted predictions.
        weights: "shipped", `hf://OWNER/REPO@COMMIT` or a folder's name (never its path); empty for a submission.
        trained_on: The names of the datasets that it learnt from; None if they are not declared.
        transfer: It has learnt, but never from this dataset.
        saw_scored_plants: It learnt from, or was chosen on, plants that were scored.
        watched: Its designers looked at its score on this split while they developed it.
        private: It learnt from private scans.
    """

    name: str = Field(min_length=1, max_length=MAX_NAME_LENGTH)
    origin: Literal["run", "submitted"]
    weights: str = ""
    weights_sha256: str = ""
    trained_on: list[str] | None = None
    transfer: bool = False
    saw_scored_plants: bool = False
    watched: bool = False
    private: bool = False


class Run(BaseModel):
    """When and where the record was made.

    Attributes:
        seconds: The time spent in the model, without loading or scoring; None for a submission.
        elsewhere: The record was made on another machine and added to this board.
        notes: What looked wrong in submitted labels.
    """

    created: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    versions: dict[str, str] = {}
    seed: int | None = None
    hardware: str = ""
    seconds: Amount | None = None
    elsewhere: bool = False
    notes: list[str] = []


class ScanScore(BaseModel):
    """One scan's confusion matrix, (C, C + 1), and its leaf figures if both sides have leaves."""

    id: str
    plant: str
    confusion: list[list[Count]]
    leaves: ScanLeaves | None = None

    @property
    def miou(self) -> float:
        return metrics.mean_iou(np.array(self.confusion))


class Result(BaseModel):
    """One method on the whole of one split. Scores are in percent.

    Attributes:
        calibration: Points, correct points and summed confidence in each bin of confidence; None without confidence.
    """

    model_config = ConfigDict(frozen=True)

    format_version: Literal[1] = 1
    benchmark: Benchmark
    method: Method
    run: Run = Field(default_factory=Run)
    per_scan: list[ScanScore] = Field(min_length=1, repr=False)
    calibration: list[tuple[Count, Count, Amount]] | None = Field(default=None, min_length=1, repr=False)

    @model_validator(mode="after")
    def _matrices_fit_the_classes(self) -> Self:
        size = len(self.benchmark.classes)
        for scan in self.per_scan:
            if [len(row) for row in scan.confusion] != [size + 1] * size:
                raise ValueError(f"the confusion matrix of {scan.id} is not {size} by {size + 1}")
        return self

    @computed_field
    @cached_property
    def id(self) -> str:
        """A hash of who scored what, so that repeating a run replaces its record and no other."""
        claim = self.model_dump_json(include={"benchmark", "method", "per_scan"})
        return hashlib.sha256(claim.encode()).hexdigest()[:10]

    @computed_field
    @property
    def miou(self) -> float:
        return metrics.mean_iou(self._pooled)

    @computed_field
    @property
    def miou_interval(self) -> tuple[float, float] | None:
        """The 95% interval from a bootstrap over plants, where there are enough of them."""
        plants = list(self.by_plant().values())
        if len(plants) < metrics.MIN_PLANTS_FOR_INTERVAL:
            return None
        return metrics.interval(metrics.bootstrap_mious(np.array(plants)))

    @computed_field
    @property
    def accuracy(self) -> float:
        return metrics.accuracy(self._pooled)

    @computed_field
    @property
    def mean_accuracy(self) -> float:
        return metrics.mean_accuracy(self._pooled)

    @computed_field
    @property
    def per_class(self) -> dict[str, metrics.ClassScores]:
        return dict(zip(self.benchmark.classes, metrics.class_scores(self._pooled), strict=True))

    @computed_field
    @property
    def leaves(self) -> LeafScores | None:
        return total_leaves([scan.leaves for scan in self.per_scan if scan.leaves])

    @computed_field
    @property
    def calibration_error(self) -> float | None:
        """The expected calibration error of the confidence."""
        return metrics.expected_calibration_error(np.array(self.calibration)) if self.calibration else None

    @computed_field
    @cached_property
    def confusion(self) -> list[list[int]]:
        """Pooled over the split. The last column holds predictions that no class covers."""
        return np.sum([scan.confusion for scan in self.per_scan], axis=0).tolist()

    @computed_field
    @property
    def scans(self) -> int:
        return len(self.per_scan)

    @computed_field
    @property
    def plants(self) -> int:
        return len({scan.plant for scan in self.per_scan})

    @computed_field
    @property
    def points(self) -> int:
        """The scored points: those with coordinates and a true label."""
        return int(self._pooled.sum())

    @computed_field
    @property
    def private(self) -> bool:
        return self.benchmark.private or self.method.private

    def by_plant(self) -> dict[str, np.ndarray]:
        """Each plant's confusion matrix, pooled over its scans, in the order of the plants' names."""
        plants: dict[str, list] = {}
        for scan in self.per_scan:
            plants.setdefault(scan.plant, []).append(scan.confusion)
        return {plant: np.sum(plants[plant], axis=0) for plant in sorted(plants)}

    def worst_scans(self, count: int = 5) -> list[ScanScore]:
        """The scored scans with the lowest mIoU, worst first."""
        return sorted((scan for scan in self.per_scan if np.any(scan.confusion)), key=lambda scan: scan.miou)[:count]

    @property
    def _pooled(self) -> np.ndarray:
        return np.array(self.confusion)
