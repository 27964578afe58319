"""What a method knew before it was scored: this decides whether its row is ranked, transfer or private."""

from collections.abc import Sequence
from pathlib import Path

from leaderboard.result import MAX_NAME_LENGTH, Method
from loaders.datasets import DATASETS, Dataset, declaration_of
from loaders.errors import PhytosegError
from models.config import ModelInfo

WATCHED = {("phytonet", "fieldmaize")}
"""Pairs of a model and a dataset whose test score was looked at while the model was designed."""


def checked_name(name: str) -> str:
    """A row's name, which must fit on one line of a table."""
    if not 0 < len(name.strip()) <= MAX_NAME_LENGTH or not name.isprintable():
        raise PhytosegError(f"Give a name of 1 to {MAX_NAME_LENGTH} printable characters.")
    return name.strip()


def model_method(info: ModelInfo, dataset: Dataset, split: str, name: str | None = None) -> Method:
    """Describe weights from their config. Scans are recognised by content too, so renaming hides nothing."""
    config, scored = info.config, dataset.split(split)
    sources = config.trained_on or []
    seen_scans = {content for source in sources for content in source.scan_hashes}
    seen_plants = {
        plant
        for source in sources
        if _family(source.dataset) == _family(dataset.name)
        for plant in (*source.plants, *source.validation_plants)
    }
    whole = dataset.split("all")
    saw_dataset = (
        any(source.dataset == dataset.name for source in sources)
        or not seen_scans.isdisjoint(whole.content_hashes)
        or not seen_plants.isdisjoint(whole.plants)
    )
    local = info.source != "shipped" and not info.source.startswith("hf://")
    return Method(
        name=name or config.model,
        origin="run",
        weights=f"folder {Path(info.source).resolve().name}" if local else info.source,
        weights_sha256=info.sha256,
        trained_on=None if config.trained_on is None else list(dict.fromkeys(source.dataset for source in sources)),
        transfer=bool(sources) and not saw_dataset,
        saw_scored_plants=not (seen_scans.isdisjoint(scored.content_hashes) and seen_plants.isdisjoint(scored.plants)),
        watched=(config.model, dataset.name) in WATCHED,
        private=config.private,
    )


def submitted_method(name: str, trained_on: Sequence[str] | None, dataset: Dataset, split: str) -> Method:
    """Describe an outside method from its own declaration.

    Args:
        trained_on: Dataset names, each of which stands for its training and validation plants, or with `:all` or
            `:test` after it for more. Empty for a method that does not learn, and None if it is not declared.
    """
    seen_plants: set[str] = set()
    names = []
    for entry in trained_on or ():
        source, splits = _declared_splits(entry)
        names.append(source)
        if _family(source.lower()) == _family(dataset.name.lower()):
            # A dataset with test plants only can have been learnt from in no other way.
            plants = [plant for part in splits for plant in dataset.split(part).plants]
            seen_plants.update(plants or dataset.split("all").plants)
    return Method(
        name=name,
        origin="submitted",
        trained_on=None if trained_on is None else list(trained_on),
        transfer=bool(names) and not seen_plants,
        saw_scored_plants=not seen_plants.isdisjoint(dataset.split(split).plants),
        private=any(map(_is_private, names)),
    )


def _declared_splits(entry: str) -> tuple[str, tuple[str, ...]]:
    source, _, split = entry.rpartition(":")
    if split.lower() in ("train", "val", "test", "all"):
        return source, (split.lower(),)
    return entry, ("train", "val")


def _family(name: str) -> str:
    """Subsets and protocols of one dataset share their plants."""
    provider = DATASETS[name].provider if name in DATASETS else None
    return provider.family if provider and provider.family else name


def _is_private(name: str) -> bool:
    try:
        return declaration_of(name).card.private
    except PhytosegError:  # Data from outside phytoseg.
        return False
