"""The likeliest meaning of label values, from their shares and heights. It is proposed, and never used unasked."""

from loaders.datasets.importer.label_map import LabelMap, class_for_word, is_number
from loaders.datasets.importer.survey import Tally
from loaders.organs import ORGAN_CLASSES, ClassOrgans

MOST_CLASSES = 6


def certain_labels(tally: Tally, classes: ClassOrgans | None) -> str | None:
    """The labels of values that are all named after organs."""
    meanings = {value: class_for_word(value, classes) for value in tally.points if value not in ("", "-1")}
    return _spelt(meanings) if meanings and all(meanings.values()) else None


def propose_labels(tally: Tally, classes: ClassOrgans | None, given: str | None) -> str:
    """`given`, with a guess for each value that it leaves open."""
    if given and len(unknown := LabelMap.parse(given, classes).unknown(tally.points)) < len(tally.points):
        return ",".join([given, *(f"{value}=none" for value in unknown)])
    classes = classes or ORGAN_CLASSES
    values = [value for value in tally.points if value not in ("", "-1")]
    height = {value: tally.heights[value] / tally.points[value] for value in values}
    meanings = {value: name for value in values if (name := class_for_word(value, classes))}

    def rest() -> list[str]:
        return [value for value in values if value not in meanings]

    def give(value: str, organ: str) -> None:
        names = [name for name in classes if organ in classes[name]]
        if unused := [name for name in names if name not in meanings.values()]:
            meanings[value] = unused[0]

    if len(rest()) > 2 and height[lowest := min(rest(), key=height.__getitem__)] < 0.15:
        give(lowest, "background")
    if len(rest()) > MOST_CLASSES or (len(rest()) > len(classes) and all(map(is_number, rest()))):
        # So many values number the leaves, and the first is mostly the stem.
        give(rest()[0], "stem")
        return _spelt(meanings | {"*": class_for_word("leaf", classes) or "none"})
    if rest():
        give(max(rest(), key=tally.points.__getitem__), "leaf")
    if len(rest()) > 1:
        give(max(rest(), key=height.__getitem__), "flower")
    for value in sorted(rest(), key=height.__getitem__):
        for organ in ("stem", "leaf", "background", "fruit"):
            if value not in meanings:
                give(value, organ)
    return _spelt({value: meanings.get(value, "none") for value in values})


def _spelt(meanings: dict[str, str] | dict[str, str | None]) -> str:
    return ",".join(f"{value}={name}" for value, name in meanings.items())
