"""Puts a prediction, or a scan's own labels, into the form that is measured."""

from typing import NamedTuple

import numpy as np

from loaders.datasets import DATASETS
from loaders.errors import PhytosegError
from loaders.organs import ORGAN_CLASSES, ORGANS, ClassOrgans
from loaders.scan import Prediction, Scan

UNLABELLED = -1


class Labels(NamedTuple):
    """(N,) arrays. `organs` index ORGANS, with UNLABELLED for none; the others are None where unknown."""

    organs: np.ndarray
    instances: np.ndarray | None
    confidence: np.ndarray | None


def organ_labels(scan: Scan, prediction: Prediction | None, class_organs: ClassOrgans | None) -> Labels:
    """A class that covers several organs, such as a stalk with its ears, counts as the first of them."""
    if prediction is not None:
        if len(prediction) != len(scan):
            raise PhytosegError(
                f"The prediction has {len(prediction):,} labels for {len(scan):,} points. Give the scan that it is of."
            )
        classes, labels, class_organs = prediction.classes, prediction.labels, class_organs or prediction.class_organs
        instances, confidence = prediction.instances, prediction.confidence
    elif scan.labels is None or scan.classes is None:
        lack = "no labels" if scan.labels is None else "labels whose meaning is unknown"
        raise PhytosegError(f"The scan has {lack}. Give a prediction, or a scan with labels and their classes.")
    else:
        classes, labels, instances, confidence = scan.classes, scan.labels, scan.instances, None

    known = {name: organs for dataset in DATASETS.values() for name, organs in dataset.classes.items()}
    known |= {**ORGAN_CLASSES, **{name.lower(): organs for name, organs in (class_organs or {}).items() if organs}}
    if unknown := [name for name in classes if not known.get(name.lower())]:
        raise PhytosegError(
            f"It is not known which organ the class {unknown[0]!r} is. Name the classes after {', '.join(ORGANS)}, "
            "or give class_organs."
        )
    if labels.dtype.kind not in "iu" or (len(labels) and not -1 <= labels.min() <= labels.max() < len(classes)):
        raise PhytosegError(f"Labels must be -1 or whole numbers that index the {len(classes)} classes.")
    organs = np.array([*(ORGANS.index(known[name.lower()][0]) for name in classes), UNLABELLED], dtype=np.int8)[labels]
    organs[~scan.finite()] = UNLABELLED
    return Labels(organs, instances, confidence)
