"""A file's own or corrected labels, in the form that a model's have."""

import numpy as np

from loaders.datasets.importer.label_map import LabelMap, class_for_word, normal_value
from loaders.errors import PhytosegError
from loaders.formats import stored_prediction
from loaders.scan import Prediction, Scan


def own_prediction(scan: Scan, labels: str | None = None, *, field_chosen: bool = False) -> tuple[Prediction, str]:
    """The labels in a scan's file, and the words for where they came from. Their confidence is NaN unless stored.

    Args:
        labels: What the values of the label field mean, as in `1=stem,2=leaf`. Without it, an earlier prediction is
            taken, or else labels whose meaning the file gives.
        field_chosen: The user has named the label field, so an earlier prediction is passed over.
    """
    if labels is None and not field_chosen and (stored := stored_prediction(scan)) is not None:
        return stored, "file: pred_organ"
    if scan.labels is None:
        raise PhytosegError("The file has no labels. Name their field with --label-field, or leave out --use-labels.")
    field = scan.origin.columns.get("labels", ("label",))[0]
    raw, of_point = np.unique(scan.labels, return_inverse=True)
    names = dict(enumerate(scan.classes or ()))
    values = [normal_value(names.get(value, str(value))) for value in raw.tolist()]
    meaning = LabelMap.parse(labels) if labels is not None else _stated_meaning(scan, values)
    if meaning is not None and labels is not None:
        # Where the file names its classes, a rule may give either the name or the number.
        values = [text if meaning.rule_for(text) else str(value) for text, value in zip(values, raw, strict=True)]
    if meaning is None or meaning.unknown(values):
        unknown = ", ".join((meaning.unknown(values) if meaning else values)[:12])
        raise PhytosegError(
            f"The field {field!r} has values whose meaning is not known: {unknown}. "
            "Say what each means, as in --labels 1=stem,2=leaf or --labels 0=background,1=stem,2+=leaf."
        )
    indices = np.array([meaning.label_of(value) for value in values])[of_point]
    is_numbered = [(meaning.rule_for(value) or "").endswith(("+", "*")) for value in values]
    leaves = scan.instances
    if leaves is not None and scan.classes is None and not scan.origin.label_organs:
        is_leaf = np.array([*(organs[0] == "leaf" for organs in meaning.classes.values()), False])[indices]
        leaves = np.where(is_leaf, leaves + (leaves[is_leaf] == 0).any(), 0)  # Some programs count leaves from 0.
    elif leaves is None and sum(is_numbered) > 1:
        leaves = np.where(np.array(is_numbered)[of_point], scan.labels + (raw[is_numbered].min() == 0), 0)
    confidence = np.full(len(scan), np.nan, np.float32)
    indices[~scan.finite()] = -1
    return Prediction(tuple(meaning.classes), indices, confidence, leaves, meaning.classes), f"file: {field}"


def _stated_meaning(scan: Scan, values: list[str]) -> LabelMap | None:
    """The meaning that the file's convention or its class names give its labels."""
    if scan.origin.label_organs:
        rules = {"0": "none"} | {str(value): organ for value, organ in scan.origin.label_organs.items()}
    else:
        rules = {value: organ for value in values if (organ := class_for_word(value, None))}
    if set(rules.values()) <= {"none"}:
        return None
    return LabelMap.parse(",".join(f"{value}={organ}" for value, organ in rules.items()))
