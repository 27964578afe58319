"""Files as other tools write them, each against its published right result."""

import csv
import re
from pathlib import Path

import numpy as np
import pytest

from loaders import PhytosegError, read_scan, write_scan
from loaders.formats import WRITE_SUFFIXES
from tests.support.scans import assert_same_points

FOLDER = Path(__file__).parents[4] / "shared" / "formats"
CAUSES = {
    "empty_file": "is empty",
    "truncated": "cut off .truncated",
    "git_lfs_pointer": "Git LFS",
    "html_page": "web page",
    "too_few_columns": "too few columns",
    "ragged_rows": "line 501 has 2 values",
    "no_points": "no points",
}


def cases(listing, keep=lambda row: True):
    rows = csv.DictReader((FOLDER / listing).read_text().splitlines()) if FOLDER.is_dir() else ()
    return [pytest.param(row, id=row["file"]) for row in rows if keep(row)]


FORMS = cases("forms/forms.csv", lambda row: row["result"] == "same_points")
PUBLIC = cases("public/expected.csv")


@pytest.mark.parametrize("row", FORMS)
def test_form_gives_the_source_cloud(row):
    source = np.load(FOLDER / "source.npz")
    xyz = source["xyz"] if row["up_axis"] == "z" else source["xyz"][:, [0, 2, 1]] * [1, 1, -1]
    expected = xyz * float(row["units_per_metre"]) + [float(row[f"offset_{axis}"]) for axis in "xyz"]

    scan = read_scan(FOLDER / "forms" / row["file"])

    assert len(scan) == int(row["rows"])
    points = scan.select(scan.finite())
    np.testing.assert_allclose(points.xyz, expected, rtol=0, atol=float(row["tolerance"]))
    assert (points.rgb is not None) == (row["colour"] == "yes")
    assert (points.labels is not None) == (row["labels"] == "yes")
    assert scan.classes is None
    if points.rgb is not None:
        assert points.rgb.dtype == np.uint8
        assert np.abs(points.rgb.astype(int) - source["rgb"]).max() <= 1
    if points.labels is not None:
        np.testing.assert_array_equal(points.labels, source["label"])
        named = read_scan(FOLDER / "forms" / row["file"], label_field=row["label_field"])
        np.testing.assert_array_equal(named.labels, scan.labels)
    if points.normals is not None:
        np.testing.assert_allclose(np.linalg.norm(points.normals, axis=1), 1, atol=1e-4)


@pytest.mark.parametrize("row", cases("forms/forms.csv", lambda row: row["result"] == "refusal"))
def test_broken_form_is_refused_with_its_cause(row):
    path = FOLDER / "forms" / row["file"]
    with pytest.raises(PhytosegError, match=f"{re.escape(str(path))}.*{CAUSES[row['cause']]}"):
        read_scan(path)


@pytest.mark.parametrize("row", PUBLIC)
def test_public_file_gives_its_bounds_colour_and_fields(row):
    scan = read_scan(FOLDER / "public" / row["file"])

    points = scan.select(scan.finite())
    assert (len(scan), len(points)) == (int(row["stored_points"]), int(row["finite_points"]))
    bounds = [[float(row[f"{end}_{axis}"]) for axis in "xyz"] for end in ("min", "max")]
    np.testing.assert_allclose([points.xyz.min(0), points.xyz.max(0)], bounds, rtol=0, atol=float(row["tolerance"]))
    assert (scan.rgb is not None) == (row["has_colour"] == "yes")
    if scan.rgb is not None:
        means = [float(row[f"mean_{channel}"]) for channel in ("red", "green", "blue")]
        np.testing.assert_allclose(points.rgb.mean(0) / 255, means, atol=0.005)
    kept = {*scan.fields, *(name for name, _ in scan.origin.columns.values())}
    for name in filter(None, row["extra_fields"].split(";")):
        is_normal = re.fullmatch("n[xyz]|.*normal_?[xyz]", name.lower())
        assert scan.normals is not None if is_normal else name in kept


@pytest.mark.parametrize("suffix", sorted(set(WRITE_SUFFIXES) - {".las", ".laz"}))
def test_every_file_survives_conversion(suffix, shared, tmp_path):
    for folder, listing in (("forms", FORMS), ("public", PUBLIC)):
        for case in listing:
            scan = read_scan(FOLDER / folder / case.id)
            write_scan(tmp_path / f"{case.id}{suffix}", scan)
            assert_same_points(read_scan(tmp_path / f"{case.id}{suffix}"), scan, flat=suffix == ".csv", name=case.id)
