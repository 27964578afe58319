"""The card of a set of weights: what they saw and how they were made, all taken from their config."""

import json

from loaders.organs import ORGANS
from loaders.text import markdown_table, markdown_text, one_line
from models.config import TrainingData, WeightsConfig
from models.registry import entry

TAGS = ("phytoseg", "point-cloud", "semantic-segmentation", "plant-phenotyping")


def model_card(config: WeightsConfig, source: str | None = None, results: str = "") -> str:
    """A README.md for the Hub.

    Args:
        source: The weights' address, for the example.
        results: Markdown with their scores.
    """
    model = entry(config.model)
    weights = f" --weights {source}" if source else ""
    classes = [
        name if organs == (name,) else f"{name} ({', '.join(organs)})" for name, organs in config.classes.items()
    ]
    parts = [
        f"---\nlibrary_name: phytoseg\ntags: {json.dumps(TAGS)}\n---",
        f"# {markdown_text(model.title)}",
        markdown_text(model.summary),
        "**Private:** these weights learnt from private scans." if config.private else "",
        f"    phytoseg segment plant.ply --model {config.model}{weights}",
        markdown_text(f"Input: {', '.join(['xyz', *config.features])}. Classes: {', '.join(classes)}."),
        "## Training data",
        _training_data(config.trained_on),
        *_runs(config),
        *(["## Results", results] if results else []),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _training_data(sources: list[TrainingData] | None) -> str:
    if not sources:
        return "Not declared, so results with these weights are not ranked." if sources is None else "None."
    rows = [
        [data.dataset, "generated" if data.generated else "real", len(data.plants), len(data.validation_plants)]
        for data in sources
    ]
    table = markdown_table(["Dataset", "Plants are", "Training plants", "Validation plants"], rows)
    return "\n\n".join([table, *_limits(sources)])


def _limits(sources: list[TrainingData]) -> list[str]:
    """Which organs no real scan taught, as far as the datasets' declarations tell."""
    from loaders.datasets import DATASETS

    real = [data.dataset for data in sources if not data.generated]
    if not all(name in DATASETS for name in real):
        return []
    taught = {organ for name in real for organs in DATASETS[name].classes.values() for organ in organs}
    untaught = [organ for organ in ORGANS if organ not in taught]
    if not untaught:
        return []
    origin = " What the weights know of these comes from generated plants only." * (len(real) < len(sources))
    return [f"No real {' or '.join(untaught)} was in the training data.{origin}"]


def _runs(config: WeightsConfig) -> list[str]:
    parts = ["## Training"] if config.runs else []
    if len(config.runs) > 1:
        parts.append("Each run started from the weights of the one before.")
    for run in config.runs:
        best = "" if run.validation_miou is None else f" Validation mIoU {run.validation_miou:.1f}."
        facts = f"{run.steps:,} steps in {run.minutes:.0f} minutes on {run.hardware}.{best}"
        parts += [f"    {one_line(run.command)}", markdown_text(facts)]
    return parts
