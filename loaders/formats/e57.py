"""E57, through libE57Format: all scans of a file in its common frame. Invalid rows stay, without coordinates."""

from pathlib import Path
from typing import Any

import numpy as np

from loaders.errors import PhytosegError
from loaders.formats.checks import check_size, damaged, library_errors
from loaders.formats.table import XYZ, Note, Table, exactly_as

CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
COLOUR = ("colorRed", "colorGreen", "colorBlue")
BUFFER_ROWS = 1 << 20


def read(path: Path) -> Table:
    """The points of every scan, with their poses applied. A field that a scan lacks is NaN, or black, there."""
    try:
        from pye57 import libe57
    except ImportError as error:
        raise PhytosegError("E57 files need an extra package. Run: pip install pye57") from error

    with library_errors("E57"):
        file = libe57.ImageFile(str(path), "r")
        try:
            root = file.root()
            nodes = [root["data3D"][index] for index in range(len(root["data3D"]))]
            check_size(sum(node["points"].childCount() for node in nodes))
            scans = [_read_scan(file, node) for node in nodes if node["points"].childCount()]
            crs = root["coordinateMetadata"].value() if root.isDefined("coordinateMetadata") else ""
        finally:
            file.close()
    if not scans:
        raise PhytosegError("The file has no points: it holds no scan. Export the scan again.")

    limits = [limit for _, limit in scans if limit is not None]
    for scan, limit in scans:
        if limit is not None and limit != max(limits):
            scan.update({name: scan[name] * (max(limits) / limit) for name in COLOUR})
    columns = {}
    for name in dict.fromkeys(name for scan, _ in scans for name in scan):
        blank = np.uint8(0) if name in COLOUR else np.nan
        parts = [scan[name] if name in scan else np.full(len(scan["x"]), blank) for scan, _ in scans]
        columns[name] = np.concatenate(parts)
    if len(scans) > 1:
        columns["scan_index"] = np.repeat(np.arange(len(scans), dtype=np.int32), [len(scan["x"]) for scan, _ in scans])
    return Table(columns, Note(crs=crs if "[" in crs else None), colour_max=max(limits, default=None))


def _read_scan(file: Any, node: Any) -> tuple[dict[str, np.ndarray], float | None]:
    """One scan's columns, and the value of full brightness if it states one."""
    from scipy.spatial.transform import Rotation

    columns = _read_fields(file, node["points"])
    if columns.keys() >= set(CARTESIAN):
        xyz = np.column_stack([columns.pop(name) for name in CARTESIAN])
        state = columns.get("cartesianInvalidState")
    elif columns.keys() >= set(SPHERICAL):
        distance, azimuth, elevation = (columns.pop(name).astype(float) for name in SPHERICAL)
        flat = distance * np.cos(elevation)
        xyz = np.column_stack([flat * np.cos(azimuth), flat * np.sin(azimuth), distance * np.sin(elevation)])
        state = columns.get("sphericalInvalidState")
    else:
        raise damaged("a scan in it has neither Cartesian nor spherical coordinates")
    xyz = xyz.astype(float, copy=False)
    if node.isDefined("pose") and node["pose"].isDefined("rotation"):
        quaternion = [node["pose"]["rotation"][part].value() for part in "xyzw"]
        turn = Rotation.from_quat(quaternion).as_matrix() if any(quaternion) else np.eye(3)
        xyz = xyz @ turn.T
        normals = [f"nor:normal{axis}" for axis in "XYZ"]
        if columns.keys() >= set(normals):
            columns.update(zip(normals, turn @ np.stack([columns[name] for name in normals]), strict=True))
    if node.isDefined("pose") and node["pose"].isDefined("translation"):
        xyz += [node["pose"]["translation"][axis].value() for axis in XYZ]
    if state is not None:
        xyz[state != 0] = np.nan

    limit = None
    if columns.keys() >= set(COLOUR) and node.isDefined("colorLimits"):
        limit = max(node["colorLimits"][f"{name}Maximum"].value() for name in COLOUR)
    # Some programs store the brightest value present, which is no full scale.
    return dict(zip(XYZ, xyz.T, strict=True)) | columns, limit if limit and np.log2(limit + 1) % 1 == 0 else None


def _read_fields(file: Any, points: Any) -> dict[str, np.ndarray]:
    """Read through small buffers, so that a false count allocates nothing."""
    from pye57 import libe57

    prototype = libe57.StructureNode(points.prototype())
    children = [prototype.get(index) for index in range(prototype.childCount())]
    numbers = (libe57.NodeType.E57_INTEGER, libe57.NodeType.E57_SCALED_INTEGER, libe57.NodeType.E57_FLOAT)
    kinds = {child.elementName(): child.type() for child in children if child.type() in numbers}
    check_size(points.childCount(), len(kinds))
    buffers = {name: np.empty(min(points.childCount(), BUFFER_ROWS)) for name in kinds}
    targets = libe57.VectorSourceDestBuffer()
    for name, buffer in buffers.items():
        targets.append(libe57.SourceDestBuffer(file, name, buffer, len(buffer), True, True))
    parts: dict[str, list[np.ndarray]] = {name: [] for name in kinds}
    reader = points.reader(targets)
    try:
        while count := reader.read():
            for name, buffer in buffers.items():
                types = ("u1", "u2", "i4") if kinds[name] == libe57.NodeType.E57_INTEGER else ("f4",)
                narrow = (exactly_as(buffer[:count], dtype) for dtype in types)
                parts[name].append(next((values for values in narrow if values is not None), buffer[:count].copy()))
    finally:
        reader.close()
    return {name: np.concatenate(parts.pop(name)) for name in kinds}
