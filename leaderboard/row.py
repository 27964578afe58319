"""A result's line on the board: its totals without its scans."""

from pydantic import BaseModel

from leaderboard.leaves import LeafScores
from leaderboard.result import Benchmark, Method, Result, Run


class Row(BaseModel):
    """The fields are those of `Result`, but `iou`, which is per class present in the truth."""

    id: str
    shipped: bool
    benchmark: Benchmark
    method: Method
    run: Run
    miou: float
    miou_interval: tuple[float, float] | None
    accuracy: float
    mean_accuracy: float
    iou: dict[str, float]
    leaves: LeafScores | None
    calibration_error: float | None
    scans: int
    plants: int
    points: int
    private: bool

    @classmethod
    def of(cls, result: Result, shipped: bool = False) -> "Row":
        """Sum up a result."""
        iou = {name: scores.iou for name, scores in result.per_class.items() if scores.points}
        shared = {name: getattr(result, name) for name in cls.model_fields.keys() - {"shipped", "iou"}}
        return cls(shipped=shipped, iou=iou, **shared)

    @property
    def name(self) -> str:
        """The method's name, with the start of the weights' hash unless they are the shipped ones."""
        method = self.method
        own_weights = method.weights != "shipped" and method.weights_sha256
        return f"{method.name} ({method.weights_sha256[:6]})" if own_weights else method.name

    @property
    def origin(self) -> str:
        """Where the row came from, in words."""
        if self.method.origin == "submitted":
            return "submitted predictions"
        return "run for this release" if self.shipped else "run elsewhere" if self.run.elsewhere else "run here"

    @property
    def points_per_second(self) -> float | None:
        """The model's speed on `run.hardware`; None for a submission."""
        return self.points / self.run.seconds if self.run.seconds else None

    @property
    def unranked(self) -> str | None:
        """Why the row gets no rank, if it gets none."""
        if self.method.saw_scored_plants:
            return f"trained on {'test' if self.benchmark.split == 'test' else 'the scored'} plants"
        return "training data not declared" if self.method.trained_on is None else None

    @property
    def marks(self) -> list[str]:
        """What a reader must know beside the score."""
        marks = {
            f"unranked: {self.unranked}": self.unranked,
            "transfer": self.method.transfer,
            "watched during development": self.method.watched,
            "scored by organ": self.benchmark.by_organ,
            "generated plants": self.benchmark.generated,
            "private": self.private,
        }
        return [mark for mark, applies in marks.items() if applies]
