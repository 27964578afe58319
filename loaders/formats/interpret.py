"""From a file's columns to a `Scan`: which column is what, by its name."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from loaders.errors import PhytosegError, unknown_name
from loaders.formats.table import (
    BLOCK_ROWS,
    PREDICTED,
    RGB,
    Role,
    Table,
    exactly_as,
    is_numbers,
    key_of,
    stack,
    unused_name,
)
from loaders.scan import Origin, Scan

# Each spelling is given as `key_of` reduces it. The first one that a file has is taken.
COORDINATE_NAMES = [
    *([form.format(axis) for axis in "xyz"] for form in ("{}", "{}mm", "{}cm", "{}m", "pos{}", "position{}")),
    *([form.format(axis) for axis in "xyz"] for form in ("point{}", "p{}", "{}coord", "coord{}", "{}coordinate")),
    *(["easting", "northing", height] for height in ("elevation", "height", "altitude", "z")),
    *(["x", "y", height] for height in ("elevation", "height", "altitude")),
    ["points0", "points1", "points2"],
]
NAMES: dict[Role, list[list[str]]] = {
    "rgb": [
        *([prefix + channel for channel in RGB] for prefix in ("", "diffuse", "color", "colour")),
        *([form.format(channel) for channel in "rgb"] for form in ("{}", "{}f", "color{}")),
    ],
    "normals": [[form.format(axis) for axis in "xyz"] for form in ("n{}", "normal{}", "nornormal{}", "norm{}")],
    "intensity": [["intensity"], ["reflectance"], ["strength"]],
    "labels": [
        [name]
        for name in (
            *("label", "labels", "semanticlabel", "semanticlabels", "semanticid", "semantic", "semantics", "organ"),
            *("class", "classid", "segment", "classification"),
        )
    ],
    "instances": [[name] for name in ("instance", "instances", "instanceid", "instancelabel", "leafid")],
}
SPLAT_COLOUR = ["f_dc_0", "f_dc_1", "f_dc_2"]
ZEROTH_HARMONIC = 0.28209479177387814


def find_columns(names: Iterable[str], spellings: Sequence[Sequence[str]]) -> list[str] | None:
    """The columns among `names` that match the first possible spelling."""
    by_key: dict[str, str] = {}
    for name in names:
        by_key.setdefault(key_of(name), name)
    return next(([by_key[key] for key in keys] for keys in spellings if by_key.keys() >= set(keys)), None)


def to_scan(table: Table, default_id: str, label_field: str | int | None = None) -> Scan:
    """Sort a table's columns into a scan's attributes. Every other column becomes a field."""
    note, fields = table.note, dict(table.columns)
    axes = find_columns([name for name in fields if is_numbers(fields[name])], COORDINATE_NAMES)
    if axes is None:
        raise PhytosegError(
            f"The file has no columns of numbers named x, y and z, only: {', '.join(fields)[:200] or 'none'}. "
            "Name its coordinates so, or choose the file with the points."
        )
    xyz = stack([fields.pop(name) for name in axes], np.float64)
    if not any(np.isfinite(xyz[start : start + BLOCK_ROWS]).all(1).any() for start in range(0, len(xyz), BLOCK_ROWS)):
        found = f"none of its {len(xyz):,} rows has finite coordinates" if len(xyz) else "it has no rows"
        raise PhytosegError(f"The file has no points: {found}. Export the scan again.")

    roles, classes, label_organs = _roles(table, fields), note.classes, note.label_organs
    if label_field is not None:
        chosen = [_label_column(table, label_field, fields)]
        if chosen != roles.get("labels"):
            classes, label_organs = None, {}
            roles = {role: names for role, names in roles.items() if chosen[0] not in names} | {"labels": chosen}
    stored = {str(role): (names[0], fields[names[0]].dtype) for role, names in roles.items() if len(names) == 1}
    labels, label_texts = _take_integers(fields, roles.get("labels"))
    return Scan(
        xyz=xyz,
        rgb=_take_colour(fields, roles.get("rgb"), table.colour_max),
        normals=stack([fields.pop(name) for name in roles["normals"]]) if "normals" in roles else None,
        intensity=_compact(fields.pop(roles["intensity"][0])) if "intensity" in roles else None,
        labels=labels,
        classes=None if labels is None else label_texts or classes,
        instances=_take_integers(fields, roles.get("instances"))[0],
        units=note.units or _units_in(axes[0]),
        up=note.up,
        crs=note.crs,
        id=note.id or default_id,
        plant=note.plant,
        fields={_field_name(name, fields): _compact(values) for name, values in fields.items()},
        origin=Origin(stored, label_organs, note.predicted_classes, table.headers),
    )


def eight_bit(channels: Sequence[np.ndarray], colour_max: float | None = None) -> np.ndarray:
    """(N, 3) uint8 from three channels of 0..1, 0..255 or 0..65535."""
    if all(values.dtype == np.uint8 for values in channels) and colour_max in (None, 255):
        return stack(channels, np.uint8)
    channels = [np.nan_to_num(c, posinf=0, neginf=0) if c.dtype.kind == "f" else c for c in channels]
    if colour_max is None:
        top = max(values.max(initial=0) for values in channels)
        colour_max = 1 if top <= 1.001 else 255 if top <= 255 else 65535
    if colour_max == 65535:  # The high byte is exact whether the writer multiplied by 256 or by 257.
        return stack([np.clip(values, 0, None) // 256 for values in channels], np.uint8)
    if colour_max == 255 and all(values.dtype.kind in "iu" and values.min(initial=0) >= 0 for values in channels):
        return stack(channels, np.uint8)
    return stack([np.rint(np.clip(values * (255 / colour_max), 0, 255)) for values in channels], np.uint8)


def _roles(table: Table, fields: dict[str, np.ndarray]) -> dict[Role, list[str]]:
    """The columns of each attribute: as our own note says, unless another program has changed them since."""
    noted = table.note.roles
    if noted is not None and all(_fits(role, names, fields) for role, names in noted.items()):
        return noted
    roles = {}
    for role, spellings in NAMES.items():
        for spelling in spellings:
            names = find_columns(fields, [spelling])
            if names and _fits(role, names, fields) and not _is_placeholder(role, [fields[n] for n in names], names):
                roles[role] = names
                break
    return roles


def _fits(role: Role, names: list[str], fields: dict[str, np.ndarray]) -> bool:
    if len(set(names)) != len(NAMES[role][0]) or not fields.keys() >= set(names):
        return False
    if role in ("labels", "instances"):
        return _can_be_labels(fields[names[0]])
    return all(is_numbers(fields[name]) for name in names)


def _can_be_labels(values: np.ndarray) -> bool:
    if values.ndim == 1 and values.dtype.kind == "f":
        return exactly_as(np.nan_to_num(values), np.int64) is not None
    return values.ndim == 1 and values.dtype.kind in "biuUO"


def _is_placeholder(role: Role, columns: list[np.ndarray], names: list[str]) -> bool:
    """Many programs fill the columns that they have nothing for with zeros. LAS also has 1 for unclassified."""
    if role in ("labels", "instances"):
        is_unclassified = key_of(names[0]) == "classification" and any((columns[0] == n).all() for n in (0, 1))
        return is_unclassified or (columns[0].dtype == object and not columns[0].any())
    return not any(values[:BLOCK_ROWS].any() or values.any() for values in columns)


def _label_column(table: Table, wanted: str | int, fields: dict[str, np.ndarray]) -> str:
    """The column that a user names, or numbers from 0."""
    names = list(table.columns)
    position = re.fullmatch(r"(?:column[ _]?)?(-?\d{1,4})", str(wanted).strip().lower())
    if wanted in table.columns:
        name = str(wanted)
    elif position and -len(names) <= int(position[1]) < len(names):
        name = names[int(position[1])]
    elif found := find_columns(names, [[key_of(str(wanted))]]):
        name = found[0]
    else:
        raise unknown_name("field", str(wanted), names)
    if name not in fields or not _can_be_labels(fields[name]):
        raise PhytosegError(f"The field {name!r} holds no labels: they must be whole numbers or names.")
    return name


def _take_integers(
    fields: dict[str, np.ndarray], names: list[str] | None
) -> tuple[np.ndarray | None, tuple[str, ...] | None]:
    """A column as signed integers, with -1 for gaps, and its names if it is text. It leaves `fields` if exact."""
    if names is None:
        return None, None
    values = fields[names[0]]
    if values.dtype.kind in "UO":
        texts, codes = np.unique(values, return_inverse=True)
        blanks = int(texts[0] == "")
        return codes.astype(np.int32) - blanks, tuple(map(str, texts[blanks:]))
    if values.dtype.kind == "f" and np.isnan(values).any():
        values = np.nan_to_num(values, nan=-1)
    else:
        del fields[names[0]]
    if values.dtype.kind == "i":
        return _compact(values), None
    narrow = exactly_as(values, np.int32)
    return values.astype(np.int64) if narrow is None else narrow, None


def _take_colour(fields: dict[str, np.ndarray], names: list[str] | None, colour_max: float | None) -> np.ndarray | None:
    """8-bit colour. Channels that it does not give back exactly stay in `fields` as red, green and blue."""
    if names is None:
        if all(name in fields and is_numbers(fields[name]) for name in SPLAT_COLOUR):
            return eight_bit([0.5 + ZEROTH_HARMONIC * fields[name] for name in SPLAT_COLOUR], 1)
        return None
    channels = [fields.pop(name) for name in names]
    rgb = eight_bit(channels, colour_max)
    is_bytes = channels[0].dtype == np.uint8 and colour_max in (None, 255)
    if not is_bytes and (channels[0].dtype == np.uint16 or not all(map(np.array_equal, channels, rgb.T))):
        fields.update({unused_name(name, fields): values for name, values in zip(RGB, channels, strict=True)})
    return rgb


def _field_name(name: str, fields: dict[str, np.ndarray]) -> str:
    """An earlier prediction has the same name whichever format held it."""
    bare = name.removeprefix("scalar_")
    return bare if bare in PREDICTED and bare not in fields else name


def _compact(values: np.ndarray) -> np.ndarray:
    """A writable array of its own in native byte order, so that the file's buffer can be freed."""
    return np.require(values, values.dtype.newbyteorder("="), ["C", "W"])


def _units_in(name: str) -> str | None:
    """The unit in a name such as `X (mm)` or `x_cm`."""
    match = re.search(r"[ _(\[](mm|cm|m)[)\]]?$", name.strip().lower())
    return match[1] if match else None
