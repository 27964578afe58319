"""PCD, the Point Cloud Library's format: text, binary or LZF-compressed, from version .5 on."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from loaders.formats.checks import check_declared, check_size, count_in_header, cut_off, damaged, header_lines
from loaders.formats.numbers import read_numbers
from loaders.formats.records import ALL_TYPES, pack, with_narrow_coordinates, write_records
from loaders.formats.table import NORMALS, RGB, Note, Table, exactly_as, named

PCL_NORMALS = ("normal_x", "normal_y", "normal_z")
PADDING = "_"
DEFAULTS = {"SIZE": "4", "TYPE": "F", "COUNT": "1"}
LZF_GREATEST_RATIO = 88


@dataclass(frozen=True)
class Field:
    """`count` values of one type in each point."""

    name: str
    dtype: np.dtype
    count: int

    @property
    def size(self) -> int:
        """Bytes in each point."""
        return self.dtype.itemsize * self.count


def read(path: Path) -> Table:
    """Every field of a PCD file, with packed colour taken apart. The viewpoint moves no point, as in PCL."""
    with path.open("rb") as file:
        lines = header_lines(file, "DATA")
        header = {words[0].upper(): words[1:] for words in map(str.split, lines) if words}
        fields, count = _fields(header), _point_count(header)
        readers = {"ascii": _read_text, "binary": _read_binary, "binary_compressed": _read_compressed}
        if (reader := readers.get(" ".join(header.get("DATA", ())).lower())) is None:
            raise damaged(f"its header has the line {lines[-1][:80]!r}")
        arrays = reader(file, fields, count, path.stat().st_size - file.tell())

    columns: list[tuple[str, np.ndarray]] = []
    for field, values in zip(fields, arrays, strict=True):
        if field.name.lower() in ("rgb", "rgba") and field.size == 4:
            blue, green, red, alpha = np.ascontiguousarray(values.astype(field.dtype)).view(np.uint8).reshape(-1, 4).T
            columns += zip((*RGB, "alpha")[: len(field.name)], (red, green, blue, alpha), strict=False)
        elif field.name != PADDING:
            columns.append((field.name, values[:, 0] if field.count == 1 else values))
    return Table(named(columns), Note.from_comments(line.lstrip("# ") for line in lines if line.startswith("#")))


def write(path: Path, table: Table) -> None:
    """Write binary PCD, with colour and normals as PCL names and packs them."""
    table = pack(table, ALL_TYPES, "PCD", unfit=r"[^A-Za-z0-9_]", reserved=("rgb", "rgba", PADDING, *PCL_NORMALS))
    columns, roles = with_narrow_coordinates(table.columns), table.note.roles or {}
    if "rgb" in roles and all(columns[name].dtype == np.uint8 for name in RGB):
        red, green, blue = (columns.pop(name).astype(np.uint32) for name in RGB)
        columns["rgb"] = (red << 16 | green << 8 | blue).view(np.float32)
    if "normals" in roles:
        columns |= {new: columns.pop(old) for old, new in zip(NORMALS, PCL_NORMALS, strict=True)}
        roles["normals"] = list(PCL_NORMALS)
    header = [
        "# .PCD v0.7 - Point Cloud Data file format",
        *(f"# {comment}" for comment in table.note.to_comments()),
        "VERSION 0.7",
        f"FIELDS {' '.join(columns)}",
        f"SIZE {' '.join(str(values.itemsize) for values in columns.values())}",
        f"TYPE {' '.join(values.dtype.kind.upper() for values in columns.values())}",
        f"COUNT {' '.join('1' * len(columns))}",
        f"WIDTH {len(table)}",
        "HEIGHT 1",
        "VIEWPOINT 0 0 0 1 0 0 0",
        f"POINTS {len(table)}",
        "DATA binary",
    ]
    with path.open("wb") as file:
        write_records(file, header, columns.values())


def _fields(header: dict[str, list[str]]) -> list[Field]:
    names = header.get("FIELDS") or header.get("COLUMNS") or []
    sizes, kinds, counts = (header.get(key, [usual] * len(names)) for key, usual in DEFAULTS.items())
    if not names or not len(names) == len(sizes) == len(kinds) == len(counts):
        raise damaged("its header does not give a SIZE, TYPE and COUNT for each of its FIELDS")
    fields = []
    for name, size, kind, count in zip(names, sizes, kinds, counts, strict=True):
        if kind.lower() + size not in ALL_TYPES or not count_in_header(count):
            raise damaged(f"its field {name[:40]!r} has TYPE {kind[:9]}, SIZE {size[:9]} and COUNT {count[:9]}")
        fields.append(Field(name, np.dtype(f"<{kind.lower()}{size}"), int(count)))
    check_size(1, sum(field.count for field in fields))
    return fields


def _point_count(header: dict[str, list[str]]) -> int:
    if "POINTS" in header:
        return count_in_header(" ".join(header["POINTS"]))
    return count_in_header(" ".join(header.get("WIDTH", ()))) * count_in_header(" ".join(header.get("HEIGHT", "1")))


def _read_text(file: BinaryIO, fields: list[Field], count: int, size: int) -> list[np.ndarray]:
    width = sum(field.count for field in fields)
    numbers = read_numbers(file)
    check_declared(count, len(numbers) // width)
    check_size(count, width)
    if len(numbers) > count * width:
        raise damaged(f"it holds more than the {count:,} points that its header declares")
    arrays = np.split(numbers.reshape(count, width), np.cumsum([field.count for field in fields[:-1]]), axis=1)
    # Decimals keep all their digits: a header's SIZE 4 would move georeferenced points.
    for index, field in enumerate(fields):
        if field.dtype.kind != "f" and (whole := exactly_as(arrays[index], field.dtype)) is not None:
            arrays[index] = whole
    return arrays


def _read_binary(file: BinaryIO, fields: list[Field], count: int, size: int) -> list[np.ndarray]:
    dtype = np.dtype([("", field.dtype, (field.count,)) for field in fields])
    check_declared(count, size // dtype.itemsize)
    check_size(count, sum(field.count for field in fields))
    rows = np.fromfile(file, dtype, count)
    if len(surplus := file.read(1 << 16)) >= dtype.itemsize and any(surplus):  # PCL pads the file with zeros.
        raise damaged(f"it holds more than the {count:,} points that its header declares")
    return [rows[name] for name in dtype.names or ()]


def _read_compressed(file: BinaryIO, fields: list[Field], count: int, size: int) -> list[np.ndarray]:
    import lzf

    if size < 8:
        raise cut_off("nothing follows its header")
    stored, unpacked = struct.unpack("<II", file.read(8))
    if stored > size - 8:
        raise cut_off(f"it declares {stored:,} compressed bytes but holds {size - 8:,}")
    if unpacked != count * sum(field.size for field in fields) or unpacked > stored * LZF_GREATEST_RATIO:
        raise damaged(f"its compressed size does not fit the {count:,} points that it declares")
    check_size(count, sum(field.count for field in fields))
    try:
        data = lzf.decompress(file.read(stored), unpacked) if count else b""
    except (ValueError, OverflowError):
        data = None
    if data is None or len(data) != unpacked:
        raise damaged("its points cannot be decompressed")
    blocks = np.split(np.frombuffer(data, np.uint8), np.cumsum([count * field.size for field in fields[:-1]]))
    return [block.view(field.dtype).reshape(count, field.count) for block, field in zip(blocks, fields, strict=True)]
