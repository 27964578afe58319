"""The ways to colour a cloud. Each sorts the M drawn points into layers of one colour."""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from plotly.colors import sample_colorscale

from hub.picture import UNLABELLED
from leaderboard.classes import match_classes
from loaders.organs import ORGAN_COLOURS, ClassOrgans
from loaders.scan import Prediction

# Paul Tol's colour-blind-safe colours, without those that vanish on a white or a black page.
DISTINCT_COLOURS = ("#0077BB", "#EE7733", "#009988", "#EE3377", "#33BBEE", "#CCBB44", "#AA4499", "#CC3311", "#228833")
FAINT = "#8F9A96"
STRIKING = "#EE3377"
CONFIDENCE_EDGES = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
SCAN_COLOURS = 96
MOST_LEAF_LAYERS = 60


@dataclass(frozen=True, eq=False)
class Layer:
    """Points of one colour: `points` is an (M,) mask. `name` shows under the pointer, and in the legend if asked.

    A `shaded` layer is darker where the surface turns from the light, which shows the form of large parts.
    """

    name: str
    colour: str
    points: np.ndarray
    in_legend: bool = True
    shaded: bool = False


def class_colours(class_organs: ClassOrgans) -> dict[str, str]:
    """Each class has its first organ's colour, unless an earlier class took that."""
    free = dict(ORGAN_COLOURS)
    return {
        name: free.pop((*organs, "")[0], DISTINCT_COLOURS[place % len(DISTINCT_COLOURS)])
        for place, (name, organs) in enumerate(class_organs.items())
    }


def by_class(labels: np.ndarray, class_organs: ClassOrgans) -> list[Layer]:
    layers = [
        Layer(*named, labels == label, shaded=True) for label, named in enumerate(class_colours(class_organs).items())
    ]
    return [*layers, Layer("no label", UNLABELLED, labels < 0)]


def by_confidence(confidence: np.ndarray) -> list[Layer]:
    """The steps narrow towards 1, where most points are."""
    steps = np.digitize(confidence, np.array(CONFIDENCE_EDGES, confidence.dtype))
    names = [f"under {CONFIDENCE_EDGES[0]:.0%}", *(f"from {edge:.0%}" for edge in CONFIDENCE_EDGES)]
    colours = sample_colorscale("Plasma", np.linspace(0.88, 0.18, len(names)).tolist())
    return [Layer(name, colour, steps == step) for step, (name, colour) in enumerate(zip(names, colours, strict=True))]


def by_scan_colour(rgb: np.ndarray) -> list[Layer]:
    """(M, 3) uint8 colours, reduced to the `SCAN_COLOURS` that fit them best."""
    reduced = Image.fromarray(rgb[None]).quantize(SCAN_COLOURS)
    palette, indices = np.reshape(reduced.getpalette() or [], (-1, 3)), np.asarray(reduced)[0]
    return [
        Layer("", "#" + bytes(palette[index].tolist()).hex(), indices == index, False) for index in np.unique(indices)
    ]


def by_leaf(instances: np.ndarray, chosen: int | None = None) -> list[Layer]:
    """Each leaf in a colour of its own, or only the `chosen` one."""
    if chosen is not None:
        return [
            Layer(f"leaf {chosen}", STRIKING, instances == chosen),
            Layer("the rest", FAINT, instances != chosen, shaded=True),
        ]
    leaves, colours = np.unique(instances[instances > 0]).tolist(), DISTINCT_COLOURS
    if len(leaves) <= MOST_LEAF_LAYERS:
        layers = [Layer(f"leaf {leaf}", colours[leaf % len(colours)], instances == leaf, False) for leaf in leaves]
    else:  # The browser is slow with hundreds of layers, so leaves of one colour share one.
        turns = np.where(instances > 0, instances % len(colours), -1)
        layers = [Layer("", colour, turns == turn, False) for turn, colour in enumerate(colours)]
    return [*layers, Layer("not a leaf", FAINT, instances <= 0, shaded=True)]


def by_error(truth: np.ndarray, truth_organs: ClassOrgans, prediction: Prediction, rows: np.ndarray) -> list[Layer]:
    """Right and wrong as the benchmark counts them, for (M,) true labels and those `rows` of the prediction."""
    classes = match_classes(truth_organs, prediction.class_organs)
    true, predicted = classes.truth(truth), classes.predicted(prediction.labels[rows])
    return [
        Layer("wrong", STRIKING, (true >= 0) & (true != predicted)),
        Layer("right", FAINT, (true >= 0) & (true == predicted), shaded=True),
        Layer("not scored", DISTINCT_COLOURS[0], true < 0),
    ]
