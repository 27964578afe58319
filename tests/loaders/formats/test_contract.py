"""What every format in the registry must do."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from loaders import ORGANS, PhytosegError, Scan, read_scan, write_scan
from loaders.formats import READ_SUFFIXES, WRITE_SUFFIXES, stored_prediction
from loaders.organs import ORGAN_COLOURS
from tests.support.scans import assert_same_points, full_scan, random_prediction

LAS = (".las", ".laz")
writable = pytest.mark.parametrize("suffix", WRITE_SUFFIXES)


def again(path, scan, *arguments, **options):
    write_scan(path, scan, *arguments, force=True, **options)
    return read_scan(path)


@writable
def test_nothing_is_lost(suffix, tmp_path):
    scan, prediction = full_scan(), random_prediction(60)

    read = again(tmp_path / f"scan{suffix}", scan, prediction)

    assert_same_points(read, scan, flat=suffix == ".csv", atol=1e-9 * (suffix in LAS))
    stored = stored_prediction(read)
    assert stored.classes == ORGANS
    for name in ("labels", "confidence", "instances"):
        np.testing.assert_array_equal(getattr(stored, name), getattr(prediction, name))
    if suffix != ".csv":
        for name in ("classes", "units", "up", "crs", "id", "plant"):
            assert getattr(read, name) == getattr(scan, name)
        assert read.fields["seen"].dtype == bool


@writable
def test_a_second_prediction_replaces_only_the_first(suffix, tmp_path):
    first = again(tmp_path / f"first{suffix}", full_scan(), random_prediction(60, seed=1))
    second = again(tmp_path / f"second{suffix}", first, random_prediction(60, seed=2))

    assert second.fields.keys() == first.fields.keys()
    np.testing.assert_array_equal(second.fields["pred_organ"], random_prediction(60, seed=2).labels)
    np.testing.assert_array_equal(second.fields["confidence"], full_scan().fields["confidence"])
    np.testing.assert_array_equal(second.xyz, first.xyz)


@writable
def test_sixteen_bit_colour_and_the_label_field_stay_as_they_were(suffix, tmp_path):
    source = tmp_path / "source.csv"
    source.write_text("x,y,z,R,G,B,Class\n0,0,0,65535,300,1001,3\n1,2,4,0,32768,7,nan\n")

    read = again(tmp_path / f"scan{suffix}", read_scan(source))

    assert [read.fields[name].tolist() for name in ("red", "green", "blue")] == [[65535, 0], [300, 32768], [1001, 7]]
    assert read.rgb.tolist() == [[255, 1, 3], [0, 128, 0]]
    assert read.labels.tolist() == [3, -1]
    np.testing.assert_array_equal(read.fields["Class"], [3, np.nan])


@writable
def test_paint_shows_the_classes_and_keeps_the_colour(suffix, tmp_path):
    scan, prediction = full_scan(), random_prediction(60)

    read = again(tmp_path / f"scan{suffix}", scan, prediction, paint=True)

    for index, organ in enumerate(ORGANS):
        assert {f"#{bytes(rgb).hex().upper()}" for rgb in read.rgb[prediction.labels == index]} == {
            ORGAN_COLOURS[organ]
        }
    np.testing.assert_array_equal(read.fields["original_green"], scan.rgb[:, 1])


@writable
def test_rows_without_coordinates_are_kept_or_refused(suffix, tmp_path):
    scan = Scan(xyz=[[np.nan] * 3, [1, 2, 3], [np.inf, 0, 0]])
    if suffix in LAS:
        with pytest.raises(PhytosegError, match="rows without finite coordinates, and the scan has 2"):
            write_scan(tmp_path / f"scan{suffix}", scan)
        assert not list(tmp_path.iterdir())
    else:
        np.testing.assert_array_equal(again(tmp_path / f"scan{suffix}", scan).xyz, scan.xyz)


@pytest.mark.parametrize("suffix", sorted(set(WRITE_SUFFIXES) - set(LAS)))
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    xyz=arrays(float, (4, 3), elements=st.floats(allow_nan=False, allow_infinity=False)),
    values=arrays(st.sampled_from(["i1", "u2", "i4", "u4", "f2", "f4", "f8", ">i4"]).map(np.dtype), 4),
)
def test_any_number_comes_back_exactly(suffix, tmp_path, xyz, values):
    read = again(tmp_path / f"scan{suffix}", Scan(xyz=xyz, fields={"value": values}))
    np.testing.assert_array_equal(read.xyz, xyz)
    np.testing.assert_array_equal(read.fields["value"], values)


@writable
def test_long_integers_are_exact_or_refused(suffix, tmp_path):
    scan = Scan(xyz=np.eye(3), fields={"time": 1_700_000_000_000_000_001 + np.arange(3)})
    if suffix == ".ply":
        with pytest.raises(PhytosegError, match="cannot hold the field 'time'"):
            write_scan(tmp_path / "scan.ply", scan)
    else:
        assert again(tmp_path / f"scan{suffix}", scan).fields["time"].tolist() == scan.fields["time"].tolist()


@pytest.mark.parametrize("suffix", sorted(set(WRITE_SUFFIXES) - {".csv"}))
def test_a_field_with_a_telling_name_stays_a_field(suffix, tmp_path):
    fields = {name: np.arange(3) + 300 for name in ("label", "intensity", "file", "classification")}
    read = again(tmp_path / f"scan{suffix}", Scan(xyz=np.eye(3), fields=fields))
    assert read.labels is None
    assert all(read.fields[name].tolist() == [300, 301, 302] for name in fields)


@writable
def test_nothing_is_overwritten_unasked(suffix, tmp_path):
    path = tmp_path / f"scan{suffix.upper()}"
    path.write_text("precious")
    with pytest.raises(PhytosegError, match="--force"):
        write_scan(path, full_scan())
    assert path.read_text() == "precious"


@pytest.mark.parametrize("suffix", sorted(set(WRITE_SUFFIXES) - {".csv"}))
def test_a_cut_off_file_is_refused(suffix, tmp_path):
    path = tmp_path / f"scan{suffix}"
    write_scan(path, full_scan(500))
    whole = path.read_bytes()
    for share in (0.01, 0.5, 0.97):
        path.write_bytes(whole[: int(len(whole) * share)])
        with pytest.raises(PhytosegError, match="cut off"):
            read_scan(path)


@writable
def test_too_many_points_are_refused(suffix, tmp_path):
    write_scan(tmp_path / f"scan{suffix}", Scan(xyz=full_scan().xyz))
    with pytest.raises(PhytosegError, match="limit of 59"):
        read_scan(tmp_path / f"scan{suffix}", max_points=59)


@pytest.mark.parametrize("suffix", READ_SUFFIXES)
def test_what_is_no_scan_is_refused_by_name(suffix, tmp_path):
    path = tmp_path / f"scan{suffix}"
    with pytest.raises(PhytosegError, match="no such file"):
        read_scan(path)
    for content in (b"", b"not a scan\n" * 9, bytes(range(256)) * 9):
        path.write_bytes(content)
        with pytest.raises(PhytosegError, match=f"scan{suffix}"):
            read_scan(path)
        assert path.read_bytes() == content


def test_content_counts_for_more_than_the_extension(tmp_path):
    write_scan(tmp_path / "scan.ply", full_scan())
    assert len(read_scan((tmp_path / "scan.ply").rename(tmp_path / "scan.txt"))) == 60


def test_a_changed_colour_is_the_one_written(tmp_path):
    wide = again(tmp_path / "scan.las", full_scan())
    read = again(tmp_path / "scan.ply", replace(wide, rgb=255 - wide.rgb))
    np.testing.assert_array_equal(read.rgb, 255 - wide.rgb)


def test_a_newer_version_is_refused(tmp_path):
    path = tmp_path / "scan.ply"
    write_scan(path, full_scan())
    path.write_bytes(path.read_bytes().replace(b'"format_version":1', b'"format_version":2'))
    with pytest.raises(PhytosegError, match="newer phytoseg"):
        read_scan(path)
