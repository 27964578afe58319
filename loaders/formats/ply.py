"""PLY: text or binary of either byte order, with or without faces, and the PPF convention for plants."""

import struct
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from loaders.errors import PhytosegError
from loaders.formats.checks import check_declared, check_size, count_in_header, cut_off, damaged, header_lines
from loaders.formats.numbers import read_numbers
from loaders.formats.ppf import ppf_note
from loaders.formats.records import pack, with_narrow_coordinates, write_records
from loaders.formats.table import NOTE_KEY, Note, Table, exactly_as, named, unused_name

TYPE_NAMES = {
    **{"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort"},
    **{"i4": "int", "u4": "uint", "f4": "float", "f8": "double"},
}
TYPES = {name: code for code, name in TYPE_NAMES.items()} | {
    np.dtype(c).name: c for c in (*TYPE_NAMES, "i8", "u8", "f2")
}
BYTE_ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}


@dataclass
class Property:
    """One value of a row, or with `count_type` a list of them."""

    name: str
    type: str
    count_type: str | None = None


@dataclass
class Element:
    """A table in the file: vertices, faces or anything else."""

    name: str
    count: int
    properties: list[Property] = field(default_factory=list)


@dataclass
class Body:
    """The bytes after the header. Text is parsed into float64 first, so that one reader serves all encodings."""

    data: np.ndarray
    encoding: str

    def dtype(self, code: str) -> np.dtype:
        """How a declared type lies in `data`."""
        return np.dtype("f8" if self.encoding == "ascii" else BYTE_ORDERS[self.encoding] + code)

    def values_at(self, offsets: np.ndarray, code: str) -> np.ndarray:
        """The values that start at the given bytes."""
        dtype = self.dtype(code)
        return np.ndarray(max(len(self.data) - dtype.itemsize + 1, 0), dtype, self.data, strides=(1,))[offsets]


def read(path: Path) -> Table:
    """The vertices of a PLY file. A list in them becomes an (N, K) field, padded with -1."""
    with path.open("rb") as file:
        if file.read(6).removeprefix(b"\xef\xbb\xbf")[:3].lower() != b"ply":
            raise PhytosegError("The file is not PLY: it does not start with 'ply'. Give it its format's extension.")
        file.seek(0)
        encoding, elements, comments = _parse_header(header_lines(file, "end_header"))
        vertices = next((element for element in elements if element.name in ("vertex", "vertices")), None)
        if vertices is None or not vertices.properties:
            raise PhytosegError("The file has no points: its header declares no vertices. Export the scan again.")
        if encoding != "ascii":
            row_bytes = sum(np.dtype(item.count_type or item.type).itemsize for item in vertices.properties)
            check_declared(vertices.count, (path.stat().st_size - file.tell()) // row_bytes)
            check_size(vertices.count, len(vertices.properties))
        body = Body(read_numbers(file).view(np.uint8) if encoding == "ascii" else np.fromfile(file, np.uint8), encoding)

    offset = 0
    for element in elements:
        if element is vertices:
            columns, offset = _read_vertices(body, offset, element)
        else:
            offset = _locate(body, offset, element)[0]
    # Rows beyond the declared ones would be dropped, and a stray number in text would shift all that follow.
    surplus = body.data[offset:]
    if len(surplus) > 0 if encoding == "ascii" else len(surplus) >= row_bytes and surplus.any():
        raise damaged(f"it holds more than the {vertices.count:,} points that its header declares")
    foreign = [comment for comment in comments if not comment.startswith(f"{NOTE_KEY}: ")]
    note = Note.from_comments(comments) if len(foreign) < len(comments) else ppf_note(comments) or Note()
    return Table(columns, note, headers={"PLY": foreign})


def write(path: Path, table: Table) -> None:
    """Write binary PLY. Our own labels get the prefix without which CloudCompare's command line drops them."""
    prefixed = {name: unused_name(f"scalar_{name}", table.columns) for name in table.named_by_us}
    for names in (table.note.roles or {}).values():
        names[:] = [prefixed.get(name, name) for name in names]
    table.columns = {prefixed.get(name, name): values for name, values in table.columns.items()}
    table = pack(table, TYPE_NAMES, "PLY")
    columns = with_narrow_coordinates(table.columns)
    header = [
        "ply",
        "format binary_little_endian 1.0",
        *(f"comment {comment}" for comment in [*table.headers.get("PLY", ()), *table.note.to_comments()]),
        f"element vertex {len(table)}",
        *(f"property {TYPE_NAMES[values.dtype.str[1:]]} {name}" for name, values in columns.items()),
        "end_header",
    ]
    with path.open("wb") as file:
        write_records(file, header, columns.values())


def _parse_header(lines: list[str]) -> tuple[str, list[Element], list[str]]:
    encoding, elements, comments = None, [], []
    for line in lines[1:-1]:
        words = line.split()
        match line.lower().split():
            case ["format", name, *_] if name in BYTE_ORDERS:
                encoding = name
            case ["comment", *_]:
                comments.append(line[len("comment") :].strip())
            case ["element", name, count]:
                elements.append(Element(name, count_in_header(count)))
            case ["property", "list", count, item, _] if elements and count in TYPES and item in TYPES:
                elements[-1].properties.append(Property(words[4], TYPES[item], TYPES[count]))
            case ["property", item, _, *_] if elements and item in TYPES:
                elements[-1].properties.append(Property(" ".join(words[2:]), TYPES[item]))
            case ["format" | "element" | "property", *_]:
                raise damaged(f"its header has the line {line[:80]!r}")
    if encoding is None:
        raise damaged("its header has no format line")
    return encoding, elements, comments


def _locate(body: Body, start: int, element: Element) -> tuple[int, np.ndarray | None]:
    """Where an element ends and, unless all its rows are alike, the (N, lists) lengths of its lists."""
    smallest_row = sum(body.dtype(item.count_type or item.type).itemsize for item in element.properties)
    if element.count * smallest_row > len(body.data) - start:
        raise _ends_inside(element, (len(body.data) - start) // smallest_row)
    if not element.count or not any(item.count_type for item in element.properties):
        return start + element.count * smallest_row, None
    # Faces are nearly always all alike, which spares a walk through every row.
    end, lengths = _walk(body, start, element, 1)
    row_bytes, position = end - start, start
    alike = start + element.count * row_bytes <= len(body.data)
    remaining = iter(lengths[0].tolist())
    for item in element.properties:
        length = next(remaining) if item.count_type else 1
        if item.count_type and alike:
            counts = np.ndarray(element.count, body.dtype(item.count_type), body.data, position, (row_bytes,))
            alike = bool((counts == length).all())
            position += counts.itemsize
        position += length * body.dtype(item.type).itemsize
    if alike:
        return start + element.count * row_bytes, np.broadcast_to(lengths, (element.count, lengths.shape[1]))
    return _walk(body, start, element, element.count)


def _walk(body: Body, offset: int, element: Element, rows: int) -> tuple[int, np.ndarray]:
    """Step through `rows` rows, since each list's length says where the next value is."""
    steps, gap = [], 0
    for item in element.properties:
        if item.count_type:
            dtype = body.dtype(item.count_type)
            code = BYTE_ORDERS[body.encoding] + {"i8": "q", "u8": "Q"}.get(dtype.str[1:], dtype.char)
            steps.append((gap, struct.Struct(code).unpack_from, dtype.itemsize, body.dtype(item.type).itemsize))
        gap = 0 if item.count_type else gap + body.dtype(item.type).itemsize
    data, lengths = body.data.data, []
    for row in range(rows):
        for before, read_count, count_bytes, item_bytes in steps:
            if offset + before + count_bytes > len(data):
                raise _ends_inside(element, row)
            (length,) = read_count(data, offset + before)
            if not 0 <= length <= len(data):
                raise damaged(f"a list in its {element.name} rows has the length {length}")
            lengths.append(int(length))
            offset += before + count_bytes + int(length) * item_bytes
        offset += gap
    if offset > len(data):
        raise _ends_inside(element, rows - 1)
    return offset, np.array(lengths).reshape(rows, -1)


def _read_vertices(body: Body, start: int, element: Element) -> tuple[dict[str, np.ndarray], int]:
    end, lengths = _locate(body, start, element)
    check_size(element.count, len(element.properties) + (0 if lengths is None else int(lengths.max(0).sum())))
    if lengths is None:
        rows = body.data[start:end].view([("", body.dtype(item.type)) for item in element.properties])
        columns = [rows[name] for name in rows.dtype.names or ()]
    else:
        columns = _read_uneven_rows(body, start, element, lengths)
    if body.encoding == "ascii":
        # Decimals keep all their digits: a header's `float` would move georeferenced points.
        for index, item in enumerate(element.properties):
            if item.type[0] != "f" and (whole := exactly_as(columns[index], item.type)) is not None:
                columns[index] = whole
    return named((item.name, values) for item, values in zip(element.properties, columns, strict=True)), end


def _read_uneven_rows(body: Body, start: int, element: Element, lengths: np.ndarray) -> list[np.ndarray]:
    lists = iter(lengths.T)
    counts = [next(lists) if item.count_type else 1 for item in element.properties]
    prefixes = [body.dtype(item.count_type).itemsize if item.count_type else 0 for item in element.properties]
    widths = [body.dtype(item.type).itemsize for item in element.properties]
    row_bytes = sum(prefix + count * width for prefix, count, width in zip(prefixes, counts, widths, strict=True))
    offsets = start + np.cumsum(row_bytes) - row_bytes
    columns = []
    for item, prefix, count, width in zip(element.properties, prefixes, counts, widths, strict=True):
        if item.count_type:
            values = np.full((element.count, np.max(count)), -1, np.promote_types(body.dtype(item.type), np.int8))
            for index in range(values.shape[1]):
                present = count > index
                values[present, index] = body.values_at(offsets[present] + prefix + index * width, item.type)
        else:
            values = body.values_at(offsets, item.type)
        columns.append(values)
        offsets = offsets + prefix + count * width
    return columns


def _ends_inside(element: Element, rows: int) -> PhytosegError:
    return cut_off(f"it declares {element.count:,} {element.name} rows but holds {rows:,}")
