"""Draws batches from several datasets, without ever holding one in memory whole."""

from collections import OrderedDict
from functools import partial
from typing import Any

import numpy as np

from loaders.datasets import Dataset
from loaders.errors import PhytosegError, unknown_name
from loaders.organs import ClassOrgans
from loaders.scan import Scan
from models.augment import Augmenter, log_uniform, training_plant
from models.network import Network
from models.recipe import Recipe

_CACHED_POINTS = 20_000_000


def label_masks(dataset: ClassOrgans, model: ClassOrgans) -> np.ndarray:
    """(C + 1,) int64: for each of a dataset's classes the bits of the model's that are right, and last 0 for -1."""
    masks = []
    for name, organs in dataset.items():
        # Another of the dataset's own classes is wrong even if it covers the same organ.
        right = [
            other == name or (other not in dataset and bool(set(organs) & set(covered)))
            for other, covered in model.items()
        ]
        masks.append(sum(1 << index for index, is_right in enumerate(right) if is_right))
    return np.array([*masks, 0], np.int64)


class Feed:
    """Endless batches. Each dataset fills its share of them, by default the square root of its number of scans."""

    def __init__(self, network: Network, recipe: Recipe, datasets: list[Dataset], shares: dict[str, Any]) -> None:
        names = [dataset.name for dataset in datasets]
        for name, share in shares.items():
            if name not in names:
                raise unknown_name("dataset in this training", name, names)
            if not isinstance(share, int | float) or not 0 < share < np.inf:
                raise PhytosegError(f"The share of {name} must be a positive number, not {share!r}.")
        self.network, self.recipe, self.datasets = network, recipe, datasets
        self.splits = [dataset.split("train") for dataset in datasets]
        weights = np.array(
            [shares.get(name, len(split) ** 0.5) for name, split in zip(names, self.splits, strict=True)]
        )
        self.shares = weights / weights.sum()
        config = network.info.config
        self.masks = [label_masks(dataset.class_organs, config.classes) for dataset in datasets]
        self.augmenter = Augmenter(config.classes, recipe.variety, network.most_points, mix_scans=not config.features)
        self._waiting: list[list[Any]] = [[] for _ in datasets]
        self._cache: OrderedDict[tuple[int, int], Scan] = OrderedDict()

    def class_weights(self) -> np.ndarray:
        """(C,) float32 weights of the model's classes, from their frequency in the batches."""
        classes = len(self.network.info.config.classes)
        frequency = np.zeros(classes)
        for split, masks, share in zip(self.splits, self.masks, self.shares, strict=True):
            points = np.array(list(split.class_points.values()))
            frequency += share * points / max(points.sum(), 1) @ (masks[:-1, None] >> np.arange(classes) & 1)
        return (np.maximum(frequency, 0.01) ** -self.recipe.class_weights).astype(np.float32)

    def batch(self, rng: np.random.Generator) -> list[Any]:
        """The examples of one step."""
        examples = []
        for source in rng.choice(len(self.datasets), self.recipe.batch_size, p=self.shares):
            waiting = self._waiting[source]
            # A stock to draw from keeps an example's repeats apart.
            while len(waiting) <= 12 * (self.recipe.echo - 1):
                waiting += self.network.examples(partial(self._draw, source, rng), rng) * self.recipe.echo
            examples.append(waiting.pop(rng.integers(len(waiting))))
        return examples

    def _draw(self, source: int, rng: np.random.Generator) -> Scan:
        if self.datasets[source].name == "generated":  # A new plant costs no more than a stored one.
            points = int(log_uniform(rng, 2048, self.network.most_points))
            scan = self._for_training(source, training_plant(rng, points))
        else:
            key = source, int(rng.integers(len(self.splits[source])))
            if key not in self._cache:
                while sum(map(len, self._cache.values())) > _CACHED_POINTS:
                    self._cache.popitem(last=False)
                self._cache[key] = self._for_training(source, self.splits[source][key[1]])
            scan = self._cache[key]
        return self.augmenter.vary(self.network.excerpt(scan, rng), rng)

    def _for_training(self, source: int, scan: Scan) -> Scan:
        assert scan.labels is not None
        features = {name: getattr(scan, name) for name in self.network.info.config.features}
        labels = self.masks[source][scan.labels]
        kept = Scan(scan.xyz, labels=labels, instances=scan.instances, up=scan.up, id=scan.id, **features)
        return kept.select(scan.finite())
