"""Reading one cloud with the labels that its description gives it."""

from dataclasses import replace

import numpy as np

from loaders.datasets.importer.clouds import Cloud
from loaders.datasets.importer.label_map import LabelMap, is_number
from loaders.datasets.importer.planning import resolve_source
from loaders.datasets.importer.survey import Surveyed, pooled
from loaders.datasets.importer.values import COLOUR, Values, read_cloud
from loaders.datasets.labelling import labelled
from loaders.formats.table import key_of
from loaders.scan import Scan


def leaf_source(scans: list[Surveyed], source: str, labels: LabelMap, wanted: str | None) -> str | None:
    """What numbers the leaves: the source that is wanted or named so, or the labels if each leaf has its own value."""
    if wanted:
        return None if wanted.lower() == "none" else resolve_source(wanted, scans)
    for scan in scans:
        for name, tally in scan.look.sources.items():
            if tally.role == "instances":
                return name
    several_files = any(sum(_is_leaf(labels, organ) for organ in scan.cloud.organs) > 1 for scan in scans)
    numbered = [
        value for value in pooled(scans, source).points if _is_leaf(labels, value) and value not in labels.rules
    ]
    return source if several_files or len(numbered) > 1 else None


def read_labelled(cloud: Cloud, source: str, labels: LabelMap, leaves_from: str | None) -> Scan:
    """The cloud's scan, without the colour or intensity that would give its labels away."""
    scan, sources = read_cloud(cloud)
    values = sources[source]
    if COLOUR in sources and (source == COLOUR or len(sources[COLOUR].names) > 1):
        scan = replace(scan, rgb=None)
    if "intensity" in scan.origin.columns and key_of(scan.origin.columns["intensity"][0]) in (source, leaves_from):
        scan = replace(scan, intensity=None)
    indices = np.array([labels.label_of(name) for name in values.names])[values.codes]
    on_leaf = np.array([_is_leaf(labels, name) for name in values.names])[values.codes]
    leaf_ids = _leaf_ids(sources[leaves_from], on_leaf) if leaves_from in sources else None
    return labelled(scan, indices, leaf_ids, on_leaf=on_leaf)


def _is_leaf(labels: LabelMap, value: str) -> bool:
    return labels.classes.get(labels.class_of(value) or "") == ("leaf",)


def _leaf_ids(values: Values, on_leaf: np.ndarray) -> np.ndarray:
    """(N,) ids with -1 for none. Where other organs have the id 0 too, it means none and is not the first leaf."""
    elsewhere = {values.names[code] for code in np.unique(values.codes[~on_leaf])}
    none = [not name or (is_number(name) and (int(name) < 0 or name in elsewhere & {"0"})) for name in values.names]
    return np.where(np.array(none)[values.codes], -1, values.codes)
