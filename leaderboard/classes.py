"""Brings a model's classes and a dataset's classes onto common ground, through the organs that they cover."""

from dataclasses import dataclass

import numpy as np

from loaders.organs import ORGANS, ClassOrgans


@dataclass(frozen=True)
class ClassMap:
    """How one model is scored on one dataset.

    Attributes:
        classes: The scored classes: the dataset's own, but those that the model cannot tell apart are merged.
        by_organ: Whether any were merged.
        from_dataset: The scored class of each of the dataset's classes.
        from_model: The scored class of each of the model's classes; -1 where no class covers it.
    """

    classes: ClassOrgans
    by_organ: bool
    from_dataset: tuple[int, ...]
    from_model: tuple[int, ...]

    def truth(self, labels: np.ndarray) -> np.ndarray:
        """(N,) true labels as scored classes. -1 stays."""
        return np.array([*self.from_dataset, -1], dtype=np.int16)[labels]

    def predicted(self, labels: np.ndarray) -> np.ndarray:
        """(N,) predicted labels as scored classes. -1 stays, and is wrong wherever there is a true label."""
        return np.array([*self.from_model, -1], dtype=np.int16)[labels]


def match_classes(dataset: ClassOrgans, model: ClassOrgans) -> ClassMap:
    """Map both sets of classes to the finest classes that both can tell apart."""
    meanings = [_meaning(name, dataset, model) for name in model]
    group_of = {name: frozenset([name]) for name in dataset}
    for meaning in meanings:
        merged = frozenset().union(*(group_of[name] for name in meaning))
        group_of.update(dict.fromkeys(merged, merged))
    groups = list(dict.fromkeys(group_of.values()))

    classes = {}
    for group in groups:
        organs = tuple(organ for organ in ORGANS if any(organ in dataset[name] for name in group))
        classes["+".join(organs if len(group) > 1 else group)] = organs
    return ClassMap(
        classes=classes,
        by_organ=len(groups) < len(dataset),
        from_dataset=tuple(groups.index(group_of[name]) for name in dataset),
        from_model=tuple(groups.index(group_of[meaning[0]]) if meaning else -1 for meaning in meanings),
    )


def _meaning(name: str, dataset: ClassOrgans, model: ClassOrgans) -> list[str]:
    """The dataset's classes that the model may mean when it says `name`."""
    sharing = [other for other, organs in dataset.items() if set(organs) & set(model[name])]
    # A name settles it only if the model also knows the rivals: its "stem" includes a dataset's "petiole".
    return [name] if name in dataset and all(other in model for other in sharing) else sharing
