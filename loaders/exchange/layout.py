"""An exported dataset: Parquet files with one row and one row group per scan, and a manifest that lists them."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from loaders.datasets.declaration import Card, SplitName
from loaders.errors import PhytosegError
from loaders.scan import Scan

if TYPE_CHECKING:
    import pyarrow as pa

MANIFEST_FILE = "phytoseg.json"
SHARD_PATTERN = r"data/(train|val|test)-\d+\.parquet"

TEXTS = ("id", "plant", "units", "up", "crs")
ARRAYS = ("xyz", "labels", "instances", "rgb", "normals", "intensity")
FIELD_PREFIX = "field_"


class Place(BaseModel):
    """Where one scan is."""

    id: str = Field(pattern=r"^[^/\\]+$")
    plant: str
    split: SplitName
    file: str = Field(pattern=f"^{SHARD_PATTERN}$")
    row_group: int = Field(ge=0)


class Manifest(BaseModel):
    """All that phytoseg needs to read an export back as the same benchmark."""

    format_version: Literal[1] = 1
    card: Card
    classes: dict[str, tuple[Literal["stem", "leaf", "flower", "fruit", "background"], ...]] = Field(min_length=1)
    scans: list[Place]

    @classmethod
    def read(cls, folder: Path, name: str) -> "Manifest":
        """The manifest in `folder`, which is called `name` in messages."""
        try:
            return cls.model_validate_json((folder / MANIFEST_FILE).read_bytes())
        except ValidationError as error:
            first = error.errors()[0]
            if first["loc"] == ("format_version",):
                raise PhytosegError(f"A newer phytoseg wrote {name}. Upgrade phytoseg to read it.") from error
            raise PhytosegError(
                f"The {MANIFEST_FILE} of {name} is damaged ({first['msg']}). Push the dataset again."
            ) from error


def arrays_of(scan: Scan) -> dict[str, np.ndarray]:
    """Every per-point array that the scan has, under its name in an export."""
    known = {name: getattr(scan, name) for name in ARRAYS if getattr(scan, name) is not None}
    fields = {FIELD_PREFIX + name: np.asarray(values) for name, values in scan.fields.items()}
    return known | {name: values.astype(str) if values.dtype == object else values for name, values in fields.items()}


def to_row(scan: Scan) -> "pa.Table":
    """A table of one row, in which each array is a list."""
    import pyarrow as pa

    columns = {name: pa.array([getattr(scan, name)], pa.string()) for name in TEXTS}
    for name, values in arrays_of(scan).items():
        items = pa.array(np.ascontiguousarray(values, values.dtype.newbyteorder("=")).ravel())
        for size in reversed(values.shape[1:]):
            items = pa.FixedSizeListArray.from_arrays(items, size)
        columns[name] = pa.ListArray.from_arrays([0, len(values)], items)
    return pa.table(columns)


def from_row(row: "pa.Table") -> Scan:
    """The inverse of `to_row`. It goes round `datasets`, whose numpy format would round coordinates to float32."""
    import pyarrow as pa

    arrays = {}
    for name in row.column_names:
        if name not in TEXTS and (cell := row[name][0]).is_valid:
            items, shape = cell.values, [len(cell)]
            while pa.types.is_fixed_size_list(items.type):
                shape.append(items.type.list_size)
                items = items.flatten()
            arrays[name] = items.to_numpy(zero_copy_only=False).reshape(shape)
    fields = {name.removeprefix(FIELD_PREFIX): values for name, values in arrays.items() if name not in ARRAYS}
    texts = {name: row[name][0].as_py() for name in TEXTS}
    return Scan(**{name: arrays.get(name) for name in ARRAYS}, **texts, fields=fields)  # type: ignore[arg-type]
