"""From a `Scan` and its `Prediction` to the columns of a file, and back to the prediction."""

from dataclasses import replace

import numpy as np

from loaders.errors import PhytosegError
from loaders.formats.interpret import eight_bit
from loaders.formats.table import NORMALS, PREDICTED, RGB, XYZ, Note, Role, Table, exactly_as, unused_name
from loaders.organs import ORGAN_CLASSES, ORGAN_COLOURS
from loaders.scan import Prediction, Scan

SINGLE_COLUMNS: dict[Role, str] = {"intensity": "intensity", "labels": "label", "instances": "instance"}
NO_CLASS_COLOUR = "#808080"
SPARE_COLOURS = ("#0072B2", "#F0E442", "#000000", "#882255", "#44AA99", "#999933", "#332288", "#FFFFFF")


def to_table(scan: Scan, prediction: Prediction | None = None, paint: bool = False) -> Table:
    """Every per-point array of a scan, as views where possible. A prediction replaces only an earlier one."""
    if prediction is not None and len(prediction) != len(scan):
        raise PhytosegError(f"The prediction has {len(prediction):,} rows for {len(scan):,} points.")
    fields = {name: np.asarray(values) for name, values in scan.fields.items()}
    columns = dict(zip(XYZ, scan.xyz.T, strict=True))
    roles: dict[Role, list[str]] = {}

    colour = _take_own_colour(scan, fields)
    if paint:
        if colour is not None:
            fields |= {unused_name(f"original_{name}", fields): c for name, c in zip(RGB, colour, strict=True)}
        colour = list(_paint(scan, prediction).T)
    if colour is not None:
        roles["rgb"] = list(RGB)
        columns.update(zip(RGB, colour, strict=True))
    if scan.normals is not None:
        roles["normals"] = list(NORMALS)
        columns.update(zip(NORMALS, scan.normals.T, strict=True))
    for role, default_name in SINGLE_COLUMNS.items():
        if getattr(scan, role) is not None:
            name, values = _take_single_column(scan, role, default_name, fields)
            roles[role] = [unused_name(name, columns)]
            columns[roles[role][0]] = values
    for name, values in fields.items():
        columns[unused_name(name, columns)] = values

    if prediction is not None:
        leaves = np.zeros(len(scan), np.int32) if prediction.instances is None else prediction.instances
        predicted = (prediction.labels, prediction.confidence, leaves)
        for name, values, dtype in zip(PREDICTED, predicted, (np.int32, np.float32, np.int32), strict=True):
            columns[name] = values.astype(dtype, copy=False)
    note = Note(
        roles=roles,
        classes=scan.classes,
        predicted_classes=dict(scan.origin.predicted_classes if prediction is None else prediction.class_organs),
        label_organs=scan.origin.label_organs,
        **{name: getattr(scan, name) for name in ("units", "up", "crs", "id", "plant")},
    )
    unnamed = (roles[role][0] for role in ("labels", "instances") if role in roles and role not in scan.origin.columns)
    return Table(columns, note, headers=scan.origin.headers, named_by_us=(*unnamed, *PREDICTED))


def stored_prediction(scan: Scan) -> Prediction | None:
    """The prediction in a file that phytoseg wrote, also after another program has corrected and saved it.

    A file that does not name its classes is taken to have the shipped models' classes.
    """
    organ, confidence, leaf = (scan.fields.get(name) for name in PREDICTED)
    if organ is None:
        return None
    classes = scan.origin.predicted_classes or ORGAN_CLASSES
    labels = exactly_as(np.nan_to_num(organ, nan=-1), np.int32) if organ.dtype.kind in "iuf" else None
    if labels is None or labels.min() < -1 or labels.max() >= len(classes):
        legend = ", ".join(f"{index} {name}" for index, name in enumerate(classes))
        raise PhytosegError(f"pred_organ has values that are no class. Use -1 for none, or {legend}.")
    prediction = Prediction(tuple(classes), labels, np.ones(len(scan), np.float32), class_organs=classes)
    if confidence is not None:
        prediction = replace(prediction, confidence=confidence.astype(np.float32))
    if leaf is not None and (leaf > 0).any():
        prediction = replace(prediction, instances=np.nan_to_num(leaf).astype(np.int32))
    return prediction


def _take_own_colour(scan: Scan, fields: dict[str, np.ndarray]) -> list[np.ndarray] | None:
    """The file's unrounded channels, unless `rgb` has been changed since it was read."""
    if scan.rgb is None:
        return None
    if fields.keys() >= set(RGB) and np.array_equal(eight_bit([fields[name] for name in RGB]), scan.rgb):
        return [fields.pop(name) for name in RGB]
    return list(scan.rgb.T)


def _take_single_column(scan: Scan, role: Role, name: str, fields: dict[str, np.ndarray]) -> tuple[str, np.ndarray]:
    """An attribute under the name and type that its file gave it, or under a free name."""
    values = getattr(scan, role)
    if role in scan.origin.columns:
        name, dtype = scan.origin.columns[role]
        if name not in fields:
            stored = exactly_as(values, dtype.newbyteorder("=")) if dtype.kind in "biuf" else None
            return name, values if stored is None else stored
        if _stands_for(fields[name], values, scan.classes):
            return name, fields.pop(name)
    return unused_name(name, fields), values


def _stands_for(raw: np.ndarray, labels: np.ndarray, classes: tuple[str, ...] | None) -> bool:
    """Whether a column with gaps or text still says what `labels` say."""
    if raw.dtype.kind == "f":
        return np.array_equal(np.nan_to_num(raw, nan=-1), labels)
    return classes is not None and np.array_equal(np.array([*classes, ""]).take(labels, mode="wrap"), raw)


def _paint(scan: Scan, prediction: Prediction | None) -> np.ndarray:
    """(N, 3) uint8: a colour for each predicted class or, with no prediction, for each label."""
    prediction = prediction or stored_prediction(scan)
    if prediction is not None:
        labels, organs = prediction.labels, [(*covered, "")[0] for covered in prediction.class_organs.values()]
    elif scan.labels is not None and scan.classes is not None:
        labels, organs = scan.labels, list(scan.classes)
    elif scan.labels is not None:
        values, labels = np.unique(scan.labels, return_inverse=True)
        organs = [scan.origin.label_organs.get(int(value), "") for value in values]
    else:
        raise PhytosegError("There is nothing to paint: the scan has no labels and no prediction.")
    unused = dict(ORGAN_COLOURS)
    colours = [unused.pop(organ, SPARE_COLOURS[index % len(SPARE_COLOURS)]) for index, organ in enumerate(organs)]
    return np.array([list(bytes.fromhex(colour[1:])) for colour in [*colours, NO_CLASS_COLOUR]], np.uint8)[labels]
