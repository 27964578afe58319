"""LAS and LAZ, through laspy. Coordinates are 32-bit integers times a scale, and other fields are extra bytes."""

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from loaders.errors import PhytosegError
from loaders.formats.checks import check_declared, check_size, library_errors
from loaders.formats.interpret import eight_bit
from loaders.formats.records import ALL_TYPES, pack
from loaders.formats.table import NOTE_KEY, RGB, XYZ, Note, Table

if TYPE_CHECKING:
    import laspy

CHUNK_ROWS = 1 << 20
WITH_COLOUR = {0: 2, 1: 3, 4: 5, 6: 7, 9: 10}
UNITS = {"metre": "m", "centimetre": "cm", "millimetre": "mm", "foot": "ft", "US survey foot": "ft"}


def read(path: Path) -> Table:
    """Every dimension of a LAS or LAZ file, read in chunks so that a false count allocates nothing."""
    import laspy

    with library_errors("LAS"), laspy.open(path) as reader:
        header = reader.header
        if not header.are_points_compressed:
            room = (path.stat().st_size - header.offset_to_point_data) // header.point_format.size
            check_declared(header.point_count, room)
        names = [*XYZ, *(name for name in header.point_format.dimension_names if name not in ("X", "Y", "Z"))]
        check_size(header.point_count, len(names))
        parts: dict[str, list[np.ndarray]] = {name: [] for name in names}
        for points in reader.chunk_iterator(CHUNK_ROWS):
            for name, column in parts.items():
                column.append(np.array(points[name]))
        columns = {name: np.concatenate(parts.pop(name) or [np.empty(0)]) for name in list(parts)}
        check_declared(header.point_count, len(columns["x"]))
        ours = header.vlrs.get_by_id(NOTE_KEY)
        note = Note.from_json(ours[0].record_data) if ours else _georeference(header)
    return Table(columns, note, headers={"LAS": header})


def write(path: Path, table: Table, compress: bool = False) -> None:
    """Write LAS 1.4 or, for a scan that came from LAS, its version, point format, scale and coordinate system."""
    import laspy

    columns = dict(table.columns)
    xyz = [columns.pop(axis) for axis in XYZ]
    if missing := int(np.count_nonzero(~(np.isfinite(xyz[0]) & np.isfinite(xyz[1]) & np.isfinite(xyz[2])))):
        raise PhytosegError(
            f"LAS cannot hold rows without finite coordinates, and the scan has {missing:,}. "
            "Write .ply, .pcd, .csv, .npz or .parquet."
        )
    header = _new_header(table, xyz)
    standard = _take_standard_dimensions(columns, header.point_format, "rgb" in (table.note.roles or {}))
    reserved = (
        *XYZ,
        *header.point_format.dimension_names,
        *header.point_format.dtype().names,
        *laspy.point.dims.OLD_LASPY_NAMES,
    )
    extra = pack(replace(table, columns=columns), ALL_TYPES, "LAS", longest_name=27, reserved=reserved)
    if len(extra.columns) > 300:
        raise PhytosegError("LAS cannot hold more than 300 extra fields. Write .ply, .npz or .parquet.")
    header.add_extra_dims([laspy.ExtraBytesParams(name, values.dtype) for name, values in extra.columns.items()])
    header.vlrs.append(laspy.VLR(NOTE_KEY, 1, "What the fields mean", extra.note.to_json().encode()))

    with path.open("wb") as file, laspy.LasWriter(file, header, do_compress=compress, closefd=False) as writer:
        for start in range(0, len(table), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            points = laspy.ScaleAwarePointRecord.zeros(len(xyz[0][rows]), header=header)
            for name, values, scale, offset in zip("XYZ", xyz, header.scales, header.offsets, strict=True):
                points[name] = np.rint((values[rows] - offset) / scale)
            for name, values in (standard | extra.columns).items():
                points[name] = values[rows]
            writer.write_points(points)
        if header.evlrs:
            writer.write_evlrs(header.evlrs)


def write_compressed(path: Path, table: Table) -> None:
    """Write LAZ."""
    from lazrs import LazrsError

    try:
        write(path, table, compress=True)
    except LazrsError as error:  # It hides the system's own error.
        raise OSError(f"{error}. Check that the disk has room") from error


def _georeference(header: "laspy.LasHeader") -> Note:
    """A projected coordinate system names the unit, and makes z the height."""
    if not any(record.user_id == "LASF_Projection" for record in [*header.vlrs, *(header.evlrs or ())]):
        return Note()
    from pyproj.exceptions import CRSError

    try:
        crs = header.parse_crs()
    except CRSError:
        return Note()
    if crs is None:
        return Note()
    units = {UNITS.get(axis.unit_name) for axis in crs.axis_info}
    return Note(crs=crs.to_wkt(), units=units.pop() if len(units) == 1 else None, up="z" if crs.is_projected else None)


def _new_header(table: Table, xyz: list[np.ndarray]) -> "laspy.LasHeader":
    import laspy

    source = table.headers.get("LAS")
    point_format = source.point_format.id if source else 6
    if "rgb" in (table.note.roles or {}):
        point_format = WITH_COLOUR.get(point_format, point_format)
    header = laspy.LasHeader(version=f"1.{max(source.version.minor, 2) if source else 4}", point_format=point_format)
    header.generating_software = NOTE_KEY
    if source and _is_on_grid(xyz, source.scales, source.offsets):
        header.scales, header.offsets = source.scales, source.offsets
    else:
        header.scales, header.offsets = _finest_grid(xyz)
    if source:
        header.global_encoding, header.file_source_id = source.global_encoding, source.file_source_id
        header.vlrs.extend(filter(_still_holds, source.vlrs))
        header.evlrs = laspy.vlrs.vlrlist.VLRList(filter(_still_holds, source.evlrs or ()))
    else:
        header.global_encoding.wkt = True
        if table.note.crs:
            header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(table.note.crs))
    return header


def _still_holds(record: "laspy.VLR") -> bool:
    """Records that describe the old file's bytes would be wrong in the new one."""
    is_extra_bytes = (record.user_id, record.record_id) == ("LASF_Spec", 4)
    return not is_extra_bytes and record.user_id not in (NOTE_KEY, "copc", "laszip encoded")


def _is_on_grid(xyz: list[np.ndarray], scales: np.ndarray, offsets: np.ndarray) -> bool:
    for values, scale, offset in zip(xyz, scales, offsets, strict=True):
        steps = np.rint((values - offset) / scale)
        if np.abs(steps).max(initial=0) >= 2**31 or not np.array_equal(steps * scale + offset, values):
            return False
    return True


def _finest_grid(xyz: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The smallest power of ten at which 32 bits reach every point from the centre, and that centre."""
    low, high = np.array([(values.min(), values.max()) if len(values) else (0, 0) for values in xyz]).T
    reach = max((high / 2 - low / 2).max(), 1e-3)
    scale = 10.0 ** math.ceil(math.log10(reach / (2**31 - 2)))
    return np.full(3, scale), np.rint((low / 2 + high / 2) / scale) * scale


def _take_standard_dimensions(
    columns: dict[str, np.ndarray], point_format: "laspy.PointFormat", has_colour: bool
) -> dict[str, np.ndarray]:
    """The columns that the point format has a place for and can hold exactly. The others stay in `columns`."""
    standard = {}
    if has_colour and columns["red"].dtype != np.uint16:
        channels = [columns.pop(name) if columns[name].dtype == np.uint8 else columns[name] for name in RGB]
        standard = dict(zip(RGB, eight_bit(channels).T * np.uint16(257), strict=True))
    for dimension in point_format.standard_dimensions:
        values = columns.get(dimension.name)
        if values is None or dimension.name in ("X", "Y", "Z", *standard) or values.ndim > 1:
            continue
        is_float = dimension.dtype is not None and dimension.dtype.kind == "f"
        if values.dtype.kind == "f" and is_float:
            fits = values.itemsize <= dimension.dtype.itemsize
        else:
            fits = values.dtype.kind in "iu" and bool(((values >= dimension.min) & (values <= dimension.max)).all())
        if fits:
            standard[dimension.name] = columns.pop(dimension.name)
    return standard
