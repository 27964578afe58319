"""What is done to one scan. A single file, a folder and a cluster's worker all go through `process`."""

import base64
import io
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import BaseModel

from loaders import PhytosegError, Prediction, Scan, read_scan, write_scan
from loaders.organs import ORGAN_COLOURS
from loaders.progress import Progress, no_progress
from models import Model

if TYPE_CHECKING:
    from hub.traits import Traits

METRES = {"um": 1e-6, "mm": 1e-3, "cm": 1e-2, "dm": 0.1, "m": 1.0, "in": 0.0254, "ft": 0.3048}
UNIT_NAMES = {
    **{"micrometer": "um", "millimeter": "mm", "centimeter": "cm", "decimeter": "dm", "meter": "m"},
    **{"µm": "um", "inch": "in", "inche": "in", "foot": "ft", "feet": "ft"},
}
PICTURE_SIZE = 220

Row = dict[str, Any]


@dataclass(frozen=True)
class Options:
    """Everything besides the input and the weights that decides a scan's result.

    Attributes:
        measure: Measure traits.
        draw: Also draw a picture for the report.
        scale: What the coordinates are multiplied by to be in `units`.
    """

    measure: bool = False
    draw: bool = False
    paint: bool = False
    use_labels: bool = False
    labels: str | None = None
    label_field: str | None = None
    units: str | None = None
    up: str | None = None
    scale: float | None = None

    def checked(self) -> "Options":
        """The options with the unit's usual symbol. A slip in them is refused here, not once for every scan."""
        if self.up is not None:
            from hub.traits import parse_up

            parse_up(self.up)
        if self.labels is not None:
            from loaders.datasets.importer.label_map import LabelMap

            LabelMap.parse(self.labels)
        return replace(self, units=self.units and unit_named(self.units))


@dataclass(frozen=True)
class Job:
    """One scan to segment, and where its labelled copy goes, if anywhere."""

    name: str
    source: Path
    output: Path | None
    options: Options


class Outcome(BaseModel):
    """What a run keeps of a scan: small enough to hold for thousands, and to send back from a worker.

    Attributes:
        class_points: The number of points of each class, in the order of their labels.
        picture: A JPEG in base64.
        error: Why the scan has no result.
        reused: The result is an earlier run's.
        edited: Someone has changed that run's output since.
    """

    name: str
    points: int = 0
    class_points: dict[str, int] = {}
    plants: list[Row] = []
    leaves: list[Row] = []
    picture: str | None = None
    error: str | None = None
    reused: bool = False
    edited: bool = False


def process(job: Job, model: Model | None, progress: Progress = no_progress, force: bool = False) -> Outcome:
    """Read, label, measure and write one scan. With no model, the file's own labels are taken."""
    options = job.options
    scan = read_scan(job.source, label_field=options.label_field)
    if model is None:
        from hub.segmenting.own_labels import own_prediction

        prediction, source = own_prediction(scan, options.labels, field_chosen=options.label_field is not None)
    else:
        prediction, source = model.predict(scan, progress), f"predicted: {model.info.config.model}"
    counts = np.bincount(prediction.labels + 1, minlength=len(prediction.classes) + 1)[1:].tolist()
    outcome = Outcome(name=job.name, points=len(scan), class_points=dict(zip(prediction.classes, counts, strict=True)))

    if options.measure:
        traits = _measure(replace(scan, id=Path(job.name).stem), prediction, options, source)
        outcome.plants, outcome.leaves = traits.plants.to_dict("records"), traits.leaves.to_dict("records")
        if prediction.instances is None:  # The table's leaf numbers must be found in the file.
            prediction = replace(prediction, instances=traits.instances)
        if options.draw:
            outcome.picture = _picture(scan, prediction, traits.up)
    if job.output is not None:
        scan.up = options.up or scan.up
        scan.units = scan.units or (options.units if options.scale is None else None)
        write_scan(job.output, scan, prediction, paint=options.paint, force=force)
    return outcome


def unit_named(text: str) -> str:
    """The symbol of a unit of length, however it is spelt."""
    word = text.strip().lower().replace("metre", "meter").removesuffix("s")
    if (symbol := UNIT_NAMES.get(word, word)) not in METRES:
        raise PhytosegError(f"{text!r} is no unit of length that phytoseg knows. Use one of {', '.join(METRES)}.")
    return symbol


def _measure(scan: Scan, prediction: Prediction, options: Options, source: str) -> "Traits":
    from hub.traits import measure

    scale = options.scale
    if scale is None and options.units and scan.units in METRES:
        scale = METRES[scan.units] / METRES[options.units]
    return measure(scan, prediction, up=options.up, units=options.units, scale=scale, source=source)


def _picture(scan: Scan, prediction: Prediction, up: np.ndarray) -> str:
    from hub.picture import UNLABELLED, label_colours, render

    palette = [ORGAN_COLOURS[organs[0]] if organs else UNLABELLED for organs in prediction.class_organs.values()]
    encoded = io.BytesIO()
    image = render(scan.xyz, label_colours(prediction.labels, palette), size=PICTURE_SIZE, up=up)
    image.save(encoded, "JPEG", quality=85, subsampling=0)
    return base64.b64encode(encoded.getvalue()).decode()
