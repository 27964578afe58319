"""The schema: a `Scan` goes into a model and a `Prediction` comes out."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from loaders.errors import PhytosegError
from loaders.organs import ORGAN_CLASSES, ClassOrgans

_PER_POINT = {"rgb": (3,), "normals": (3,), "intensity": (), "labels": (), "instances": ()}


@dataclass(frozen=True)
class Origin:
    """What a scan remembers of its file, so that writing it again changes nothing.

    Attributes:
        columns: For `intensity`, `labels` and `instances`: the name and the type that the file gave each.
        label_organs: The organ of each raw label value, where the file's convention says so.
        predicted_classes: The classes that the field `pred_organ` indexes, each with its organs.
        headers: What only one format can hold, by the format's name: PLY comments, a LAS header.
    """

    columns: dict[str, tuple[str, np.dtype]] = field(default_factory=dict)
    label_organs: dict[int, str] = field(default_factory=dict)
    predicted_classes: ClassOrgans = field(default_factory=dict)
    headers: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False, repr=False)
class Scan:
    """N points of a plant or a scene. Everything but `xyz` is None where unknown.

    Attributes:
        xyz: (N, 3) float64. Rows without finite coordinates stay in the scan.
        rgb: (N, 3) uint8.
        normals: (N, 3).
        intensity: (N,).
        labels: (N,) true labels: indices into `classes` with -1 for none, or a lone file's raw values.
        classes: The names that `labels` index.
        instances: (N,) true leaves, numbered from 1; 0 elsewhere.
        units: The unit of `xyz`, such as "mm".
        up: The axis that points up, such as "z" or "-y".
        crs: The coordinate reference system, as WKT.
        id: The scan's name, unique in its dataset.
        plant: The physical plant, which several scans may share.
        fields: Every other per-point array, by name. Also the file's own `red`, `green` and `blue` where `rgb`
            had to round them, and its own label column where that has gaps or text.
        origin: How the scan's file stored it.
    """

    xyz: np.ndarray
    rgb: np.ndarray | None = None
    normals: np.ndarray | None = None
    intensity: np.ndarray | None = None
    labels: np.ndarray | None = None
    classes: tuple[str, ...] | None = None
    instances: np.ndarray | None = None
    units: str | None = None
    up: str | None = None
    crs: str | None = None
    id: str | None = None
    plant: str | None = None
    fields: dict[str, np.ndarray] = field(default_factory=dict)
    origin: Origin = field(default_factory=Origin)

    def __post_init__(self) -> None:
        self.xyz = np.asarray(self.xyz, dtype=np.float64)
        if self.xyz.ndim != 2 or self.xyz.shape[1] != 3:
            raise PhytosegError(f"xyz must have shape (N, 3), not {self.xyz.shape}.")
        for name, row_shape in _PER_POINT.items():
            if getattr(self, name) is not None:
                values = np.asarray(getattr(self, name))
                if values.shape != (len(self), *row_shape):
                    raise PhytosegError(f"{name} must have shape {(len(self), *row_shape)}, not {values.shape}.")
                setattr(self, name, values)
        for name, values in self.fields.items():
            if len(values) != len(self):
                raise PhytosegError(f"The field {name!r} has {len(values):,} rows for {len(self):,} points.")

    def __len__(self) -> int:
        return len(self.xyz)

    def __repr__(self) -> str:
        present = [name for name in _PER_POINT if getattr(self, name) is not None]
        return f"Scan(id={self.id!r}, points={len(self):,}, with={[*present, *self.fields]})"

    def finite(self) -> np.ndarray:
        """(N,) bool: the rows that have finite coordinates."""
        finite = np.isfinite(self.xyz)
        return finite[:, 0] & finite[:, 1] & finite[:, 2]

    def select(self, rows: np.ndarray) -> "Scan":
        """The scan of the given rows (indices or a mask)."""
        arrays = {name: values[rows] for name in ("xyz", *_PER_POINT) if (values := getattr(self, name)) is not None}
        return replace(self, **arrays, fields={name: values[rows] for name, values in self.fields.items()})

    def content_hash(self) -> str:
        """Identifies the points whatever the scan is called, so that training on a test scan is noticed."""
        return hashlib.sha256(np.ascontiguousarray(self.xyz).data).hexdigest()[:16]


@dataclass(eq=False)
class Prediction:
    """A model's answer for each of the N rows of a scan.

    Attributes:
        classes: The names that `labels` index.
        labels: (N,) integers; -1 where the row has no finite coordinates.
        confidence: (N,) float32 from 0 to 1: the probability of the label.
        instances: (N,) leaves numbered from 1 and 0 elsewhere, or None for a model that does not separate leaves.
        class_organs: The organs that each class covers. Classes named after an organ need no entry.
    """

    classes: tuple[str, ...]
    labels: np.ndarray
    confidence: np.ndarray
    instances: np.ndarray | None = None
    class_organs: ClassOrgans = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.classes = tuple(self.classes)
        known = {**ORGAN_CLASSES, **self.class_organs}
        self.class_organs = {name: tuple(known.get(name, ())) for name in self.classes}
        for name in ("labels", "confidence", "instances"):
            if getattr(self, name) is not None:
                values = np.asarray(getattr(self, name))
                if values.shape != (len(self),):
                    raise PhytosegError(f"{name} must have shape ({len(self)},), not {values.shape}.")
                setattr(self, name, values)
        if self.labels.dtype.kind not in "iu":
            raise PhytosegError(f"Predicted labels must be integers, not {self.labels.dtype}.")
        if len(self) and not -1 <= self.labels.min() <= self.labels.max() < len(self.classes):
            raise PhytosegError(f"Predicted labels must be -1 or indices into the {len(self.classes)} classes.")

    def __len__(self) -> int:
        return len(self.labels)
