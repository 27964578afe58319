"""Names for the columns of a table that has no header, from what their values look like."""

import numpy as np

from loaders.formats.checks import too_few_columns
from loaders.formats.table import NORMALS, RGB, XYZ, is_numbers

SAMPLE_ROWS = 20_000
MOST_LABELS = 128


def name_columns(columns: list[np.ndarray], intensity_first: bool = False) -> dict[str, np.ndarray]:
    """The first three numbers are x, y and z. What is neither normals, colour nor a label is `column_K`.

    Args:
        intensity_first: The format puts intensity between the coordinates and the colour, as PTS does.
    """
    step = max(len(columns[0]) // SAMPLE_ROWS, 1) if columns else 1
    free = {index: values[::step].astype(float) for index, values in enumerate(columns) if is_numbers(values)}
    if len(free) < 3:
        raise too_few_columns(len(free))
    names = {}

    def claim(start: int, *claimed: str) -> None:
        for index, name in zip([index for index in free if index >= start], claimed, strict=False):
            names[index] = name
            del free[index]

    def triples() -> dict[int, np.ndarray]:
        starts = [index for index in free if index + 1 in free and index + 2 in free]
        return {index: np.column_stack([free[index + offset] for offset in range(3)]) for index in starts}

    if len(free) > 3 and 0 in free and _is_row_number(columns[0]):
        claim(0, "index")
    claim(0, *XYZ)
    if intensity_first and len(free) in (1, 4, 7):
        claim(0, "intensity")
    if normals := [start for start, values in triples().items() if _is_unit_length(values)]:
        claim(normals[0], *NORMALS)
    if colours := {start: values for start, values in triples().items() if _is_colour(values)}:
        start = _likeliest_colour(colours)
        claim(start, *RGB)
        if start + 3 in free and (free[start + 3] == 255).all():
            claim(start + 3, "alpha")
    if labels := [index for index, values in free.items() if _is_whole(values) and _distinct(values) <= MOST_LABELS]:
        claim(labels[-1], "label")
    return {names.get(index, f"column_{index}"): values for index, values in enumerate(columns)}


def _is_row_number(values: np.ndarray) -> bool:
    return len(values) > 20 and values[0] in (0, 1) and bool((np.diff(values[:SAMPLE_ROWS]) == 1).all())


def _is_unit_length(values: np.ndarray) -> bool:
    lengths = np.linalg.norm(values, axis=1)
    lengths = lengths[lengths > 0]
    return len(lengths) > 0 and bool(np.mean(np.abs(lengths - 1) < 0.02) > 0.99)


def _is_colour(values: np.ndarray) -> bool:
    values = values[np.isfinite(values).all(1)]
    if not len(values) or values.min() < 0:
        return False
    if not _is_whole(values):
        return bool(values.max() <= 1)
    # Three columns of small labels are no colour, and neither is a 16-bit intensity beside two 8-bit channels.
    tops = values.max(0)
    return bool(tops.max() <= 255 and np.median(tops) > 31) or bool(tops.min() > 255 and tops.max() <= 65535)


def _likeliest_colour(candidates: dict[int, np.ndarray]) -> int:
    """`r g b label` or `intensity r g b`: the first, unless the next triple varies as a colour does and is greyer."""
    first = min(candidates)
    following = candidates.get(first + 1)
    if following is None or _distinct(following[:, 2]) <= MOST_LABELS // 2:
        return first
    return min(first, first + 1, key=lambda start: np.nanmean(np.ptp(candidates[start], axis=1)))


def _is_whole(values: np.ndarray) -> bool:
    values = values[np.isfinite(values)]
    return values.size > 0 and bool((values == np.rint(values)).all())


def _distinct(values: np.ndarray) -> int:
    return len(np.unique(values))
