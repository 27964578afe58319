"""From what the user asked for to a network that is ready to train."""

import json
import shlex
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from loaders.datasets import Dataset
from loaders.errors import PhytosegError, unknown_name
from loaders.organs import ORGAN_CLASSES, ClassOrgans
from models import load
from models.config import ModelInfo, TrainingData, WeightsConfig
from models.features import CHANNELS
from models.network import Network, validated
from models.recipe import Recipe
from models.registry import model_class

_FINE_TUNING_RATE = 0.2  # The full rate would wipe out much of what the weights know.
MOST_CLASSES = 62
"""Labels are trained on as the bits of one integer."""


class Plan(BaseModel):
    """All that decides a training but its budget. A run resumes only under an equal plan."""

    model: str
    datasets: list[str]
    weights: str | None = None
    features: list[str] = []
    presets: list[str] = []
    changes: list[str] = []
    shares: list[str] = []
    seed: int = 0

    def command(self, minutes: float | None, steps: int | None) -> str:
        """The command for the weights' card. It names no folder, since weights get passed on."""
        words = ["phytoseg", "train", "--model", self.model, "--dataset", *self.datasets, "--out", "OUT"]
        source = self.weights if self.weights is None or self.weights.startswith(("hf://", "shipped")) else "EARLIER"
        options: dict[str, list[Any]] = {
            "--weights": [source],
            "--feature": self.features,
            "--preset": self.presets,
            "--set": self.changes,
            "--share": self.shares,
            "--seed": [self.seed or None],
            "--minutes": [minutes and f"{minutes:g}"],
            "--steps": [steps],
        }
        words += [str(word) for name, values in options.items() for value in values if value for word in (name, value)]
        return shlex.join(words)


def assignments(texts: list[str]) -> dict[str, Any]:
    """NAME=VALUE options, each value read as JSON where it is JSON."""
    values = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals:
            raise PhytosegError(f"{text!r} should look like NAME=VALUE.")
        try:
            values[name.strip()] = json.loads(value)
        except ValueError:
            values[name.strip()] = value.strip()
    return values


def choose_classes(datasets: list[Dataset]) -> ClassOrgans:
    """The organs where they say all that the datasets' classes say, and otherwise the datasets' own classes."""
    own = {name: organs for dataset in datasets for name, organs in dataset.class_organs.items()}
    all_alike = all(set(dataset.classes) == set(own) for dataset in datasets)
    covered = [[organ for organs in dataset.class_organs.values() for organ in organs] for dataset in datasets]
    finer_than_organs = any(len(organs) > len(set(organs)) for organs in covered) or not all(own.values())
    if len(own) > MOST_CLASSES:
        raise PhytosegError(f"The datasets have {len(own)} classes, and a model can learn at most {MOST_CLASSES}.")
    return own if finer_than_organs or (all_alike and not set(own) <= set(ORGAN_CLASSES)) else ORGAN_CLASSES


def build_network(plan: Plan, datasets: list[Dataset], device: str) -> tuple[Network, Recipe]:
    """A new network, or one that starts from `plan.weights`, and the recipe to train it by."""
    network_type = trainable_class(plan.model)
    changes: dict[str, Any] = {}
    for preset in plan.presets:
        if preset not in network_type.presets:
            raise unknown_name(f"preset of {plan.model}", preset, network_type.presets)
        changes |= network_type.presets[preset]
    changes |= assignments(plan.changes)
    known = [*Recipe.model_fields, *network_type.settings_type.model_fields]
    if unknown := [name for name in changes if name not in known]:
        raise unknown_name(f"setting of {plan.model}", unknown[0], known)
    if unknown := [name for name in plan.features if name not in CHANNELS]:
        raise unknown_name("feature", unknown[0], CHANNELS)
    for_recipe = {name: changes.pop(name) for name in Recipe.model_fields if name in changes}

    start: Any = None
    if plan.weights is not None:
        shipped = plan.weights == "shipped" and not Path(plan.weights).is_dir()
        start = load(plan.model, None if shipped else plan.weights, device="cpu")
    earlier = start.info.config if start else WeightsConfig(model=plan.model, trained_on=[])
    new_data = [data for data in map(_seen, datasets) if data not in (earlier.trained_on or ())]
    config = WeightsConfig.model_validate(
        {
            "model": plan.model,
            "classes": choose_classes(datasets),
            "features": list(dict.fromkeys([*earlier.features, *plan.features])),
            "settings": earlier.settings | changes,
            "trained_on": None if earlier.trained_on is None else [*earlier.trained_on, *new_data],
            "runs": earlier.runs,
        }
    )
    network = network_type(ModelInfo(config, device=device))
    if start:
        network.start_from(start)
        for_recipe.setdefault("learning_rate", network_type.recipe.learning_rate * _FINE_TUNING_RATE)
    return network.to(device), validated(Recipe, network_type.recipe.model_dump() | for_recipe)


def trainable_class(name: str) -> type[Network]:
    """The class of a model that has something to learn."""
    network_type = model_class(name)
    if not issubclass(network_type, Network):
        raise PhytosegError(f"The model {name!r} has nothing to train.")
    return network_type


def _seen(dataset: Dataset) -> TrainingData:
    train, validation = dataset.split("train"), dataset.split("val")
    return TrainingData(
        dataset=dataset.name,
        plants=sorted(set(train.plants)),
        validation_plants=sorted(set(validation.plants)),
        scan_hashes=[*train.content_hashes, *validation.content_hashes],
        private=dataset.card.private,
        generated=dataset.card.generated,
    )
