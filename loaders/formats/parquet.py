"""Parquet: a flat table that any data tool opens. With its note it holds a whole `Scan`."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from loaders.errors import PhytosegError
from loaders.formats.checks import check_size, check_values, library_errors
from loaders.formats.table import NOTE_KEY, Note, Table, named

if TYPE_CHECKING:
    import pyarrow as pa

ROW_GROUP = 1 << 20


def read(path: Path) -> Table:
    """Every column of a Parquet file, one at a time so that only one is ever held twice."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    # Arrow's threads can abort the process at its exit if they still hold a Python file.
    with library_errors("Parquet"), pa.OSFile(str(path)) as source, pq.ParquetFile(source) as file:
        schema = file.schema_arrow
        note = Note.from_json((schema.metadata or {}).get(NOTE_KEY.encode()))
        check_size(file.metadata.num_rows, len(schema))
        groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
        chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
        check_values(sum(max(chunk.num_values, chunk.total_uncompressed_size // 8) for chunk in chunks))
        return Table(named((name, _to_numpy(file.read([name]).column(0))) for name in schema.names), note)


def write(path: Path, table: Table) -> None:
    """Write a row group at a time. Only integers and text are worth a dictionary."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    def row_group(start: int) -> "pa.Table":
        arrays = {name: _to_arrow(name, values[start : start + ROW_GROUP]) for name, values in table.columns.items()}
        return pa.table(arrays, metadata={NOTE_KEY: table.note.to_json()})

    repeating = [name for name, values in table.columns.items() if values.dtype.kind != "f"]
    first = row_group(0)
    with path.open("wb") as file, pq.ParquetWriter(file, first.schema, use_dictionary=repeating) as writer:
        writer.write_table(first)
        for start in range(ROW_GROUP, len(table), ROW_GROUP):
            writer.write_table(row_group(start))


def _to_arrow(name: str, values: np.ndarray) -> "pa.Array":
    import pyarrow as pa

    if values.ndim > 1:
        return pa.FixedSizeListArray.from_arrays(
            _to_arrow(name, values.reshape(-1, *values.shape[2:])), values.shape[1]
        )
    try:
        return pa.array(np.ascontiguousarray(values, values.dtype.newbyteorder("=")))
    except pa.ArrowException as error:
        raise PhytosegError(f"Parquet cannot hold the field {name!r} ({values.dtype}). Write .npz.") from error


def _to_numpy(column: "pa.ChunkedArray") -> np.ndarray:
    import pyarrow as pa

    if (
        (pa.types.is_integer(column.type) or pa.types.is_floating(column.type))
        and len(column)
        and not column.null_count
    ):
        return np.concatenate([np.from_dlpack(part) for part in column.chunks])  # `to_numpy` would import pandas.
    if pa.types.is_fixed_size_list(column.type):
        items = _to_numpy(pa.chunked_array([part.flatten() for part in column.chunks], column.type.value_type))
        return items.reshape(len(column), column.type.list_size, *items.shape[1:])
    if pa.types.is_list(column.type):
        return _to_numpy(column.cast(pa.list_(column.type.value_type, len(column[0]))))
    values = column.to_numpy()
    return (
        np.array(["" if text is None else str(text) for text in values], object) if values.dtype == object else values
    )
