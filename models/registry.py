"""The models that phytoseg knows: its own, and those that other packages add through an entry point."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

from loaders.errors import PhytosegError, unknown_name

ENTRY_POINT_GROUP = "phytoseg.models"
DEFAULT = "phytonet"


@dataclass(frozen=True)
class ModelEntry:
    """What can be said of a model without importing it.

    Attributes:
        title: Its name in print.
        summary: One or two sentences on what it is.
        target: Its class, as "module:Class".
        has_weights: Whether weights come with the package.
        separates_leaves: Whether its predictions have `instances`.
    """

    title: str
    summary: str
    target: str
    has_weights: bool = True
    separates_leaves: bool = False


MODELS = {
    "phytonet": ModelEntry(
        "phytonet",
        "Our own model. It sees the whole plant at a resolution that suits its leaves, and tells the leaves apart.",
        "models.phytonet.model:Phytonet",
        separates_leaves=True,
    ),
    "dgcnn": ModelEntry(
        "DGCNN with KD-SS",
        "OmniPlantSeg's pipeline: edge convolutions on sub-samples of 2,048 points that together hold the whole scan.",
        "models.dgcnn:DGCNN",
    ),
    "maspc": ModelEntry(
        "MASPC_Transform",
        "A point transformer with a position code, whose attention heads are trained to look at different places.",
        "models.maspc:MASPC",
    ),
    "pointnet2": ModelEntry(
        "PointNet++",
        "Multi-scale grouping over four levels: the strongest baseline that both papers share.",
        "models.pointnet2:PointNet2",
    ),
    "majority": ModelEntry(
        "Majority class",
        "Calls every point a leaf: the floor that every model must beat.",
        "models.majority:Majority",
        has_weights=False,
    ),
}


@cache
def available() -> dict[str, ModelEntry]:
    """Every model by name, ours first. A plug-in cannot take the name of one of ours."""
    added = {
        point.name: ModelEntry(point.name, f"A plug-in: {point.value}.", point.value, has_weights=False)
        for point in entry_points(group=ENTRY_POINT_GROUP)
        if point.name not in MODELS
    }
    return MODELS | added


def entry(name: str) -> ModelEntry:
    """The registry's entry for a name that the user gave."""
    if name not in available():
        raise unknown_name("model", name, available())
    return available()[name]


def model_class(name: str) -> Any:
    """Import the class of the model `name`."""
    target = entry(name).target
    try:
        return resolve_name(target)
    except (ImportError, AttributeError) as error:
        raise PhytosegError(f"The model {name!r} could not be imported from {target}: {error}.") from error
