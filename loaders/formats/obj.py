"""Wavefront OBJ: the vertices of a mesh or a cloud, with the colour and normals that MeshLab writes beside them."""

import re
from pathlib import Path

import numpy as np

from loaders.errors import PhytosegError
from loaders.formats.checks import check_size, too_few_columns
from loaders.formats.numbers import chunks_of_lines, parse_numbers
from loaders.formats.table import NORMALS, RGB, XYZ, Table
from loaders.formats.text import open_text

VERTEX = re.compile(r"\n[ \t]*v[ \t]+([^\n#]*)")
NORMAL = re.compile(r"\n[ \t]*vn[ \t]+([^\n#]*)")
FACE = re.compile(r"\n[ \t]*f[ \t]")
NAMES_BY_WIDTH = {3: XYZ, 4: (*XYZ, "w"), 6: (*XYZ, *RGB), 7: (*XYZ, *RGB, "alpha")}


def read(path: Path) -> Table:
    """Every `v` line. Normals are taken only without faces, since faces pair them with vertices in any order."""
    vertices: list[np.ndarray] = []
    normals: list[np.ndarray] = []
    has_faces, count = False, 0
    with open_text(path) as file:
        for chunk in chunks_of_lines(file):
            chunk = f"\n{chunk}"
            has_faces = has_faces or bool(FACE.search(chunk))
            if lines := VERTEX.findall(chunk):
                vertices.append(_rows(lines, vertices))
                count += len(lines)
                check_size(count)
            if not has_faces and (lines := NORMAL.findall(chunk)):
                normals.append(_rows(lines, normals))
    if not vertices:
        raise PhytosegError("The file has no points: no line of it starts with 'v'. Export the scan again.")
    values = np.concatenate(vertices)
    if values.shape[1] < 3:
        raise too_few_columns(values.shape[1])
    check_size(*values.shape)
    names = NAMES_BY_WIDTH.get(values.shape[1], (*XYZ, *(f"column_{index}" for index in range(3, values.shape[1]))))
    columns = dict(zip(names, values.T, strict=True))
    if not has_faces and sum(map(len, normals)) == count and normals[0].shape[1] == 3:
        columns.update(zip(NORMALS, np.concatenate(normals).T, strict=True))
    return Table(columns)


def _rows(lines: list[str], earlier: list[np.ndarray]) -> np.ndarray:
    width = earlier[0].shape[1] if earlier else len(lines[0].split())
    odd = next((line for line in lines if len(line.split()) != width), None)
    numbers = parse_numbers("\n".join(lines).encode())
    if odd is not None or len(numbers) != len(lines) * width:
        raise PhytosegError(
            f"The rows are ragged or cut off: {(odd or '')[:60]!r} stands where the others have {width} values. "
            "Export the scan again."
        )
    return numbers.reshape(len(lines), width)
