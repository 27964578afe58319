"""The scan on the Segment page and all that is computed from it. Each step runs once, in the queue."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import models
from hub.traits import Traits, measure
from hub.web.cloud import Preview, make_preview
from hub.web.shelf import shipped_model
from hub.web.transfer import labelled_file
from hub.web.widgets import computed, plain
from loaders.generator import generate_plant
from loaders.progress import Progress
from loaders.scan import Prediction, Scan

SAMPLES = {
    "Broad-leaf plant in a pot": partial(generate_plant, "broadleaf", seed=3, points=30_000, age=0.8, pot=True),
    "Rose": partial(generate_plant, "rose", seed=1, points=30_000, age=0.8),
    "Cereal": partial(generate_plant, "cereal", seed=2, points=20_000, age=0.9),
}


@dataclass(frozen=True)
class Choice:
    """A model, with the owner's own weights or else the shipped ones."""

    model: str
    weights: str | None = None

    @property
    def title(self) -> str:
        return self.model + " (own weights)" * (self.weights is not None)


@dataclass(frozen=True)
class Measuring:
    """The user's word on the scan's up axis and size. None leaves each to the file or to an estimate."""

    up: str | None = None
    units: str | None = None
    scale: float | None = None


class Subject:
    """A scan in one browser tab. `identity` tells it from the tab's earlier ones, whose results it frees."""

    def __init__(self, identity: str, read: Callable[[], Scan]) -> None:
        self.identity = identity
        self.scan = computed("scan", identity, "Reading the scan", lambda _: read())

    def prediction(self, choice: Choice) -> Prediction:
        def work(progress: Progress) -> Prediction:
            model = models.load(choice.model, weights=choice.weights) if choice.weights else shipped_model(choice.model)
            return model.predict(self.scan, progress)

        return computed(f"scan/{choice.title}", choice, f"Segmenting with {plain(choice.model)}", work)

    def traits(self, choice: Choice, how: Measuring) -> Traits:
        prediction = self.prediction(choice)
        work = partial(measure, self.scan, prediction, up=how.up, units=how.units, scale=how.scale, source=choice.title)
        return computed(f"scan/{choice.title}/traits", how, "Measuring the plant", lambda _: work())

    def preview(self, up: tuple[float, ...]) -> Preview:
        return computed("scan/(preview)", up, "Drawing", lambda _: make_preview(self.scan, up))

    def file(self, choice: Choice, name: str, paint: bool) -> bytes:
        work = partial(labelled_file, name, self.scan, self.prediction(choice), paint)
        return computed("scan/(file)", (choice, name, paint), "Writing the file", lambda _: work())
