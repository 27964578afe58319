"""Our files in other projects' readers, theirs in ours, and what is particular to each format."""

import laspy
import numpy as np
import pandas as pd
import pyproj
import pytest
from pypcd4 import Encoding, PointCloud

from loaders import PhytosegError, Scan, read_scan, write_scan
from tests.support.scans import full_scan, random_prediction


def ply(tmp_path, header, body):
    (tmp_path / "scan.ply").write_bytes("\n".join(["ply", *header, "end_header", ""]).encode() + body)
    return tmp_path / "scan.ply"


XYZ_PROPERTIES = [f"property float {axis}" for axis in "xyz"]


def test_ply_has_the_prefix_and_the_short_lines_that_cloudcompare_needs(tmp_path):
    write_scan(tmp_path / "scan.ply", full_scan(), random_prediction(60))
    header = (tmp_path / "scan.ply").read_bytes().partition(b"end_header")[0].decode("ascii").splitlines()
    assert {"property int scalar_pred_organ", "property int scalar_label"} <= set(header)
    assert max(map(len, header)) < 256


def test_ply_faces_may_come_first_and_lists_differ_in_length(tmp_path):
    header = ["format ascii 1.0", "element face 2", "property list uchar int vertex_indices", "element vertex 2"]
    header += ["property list uchar int views", *XYZ_PROPERTIES]
    scan = read_scan(ply(tmp_path, header, b"3 0 1 1\n4 0 1 0 1\n1 9 665187.125 2 3\n2 7 8 4 5 6\n"))
    assert scan.xyz.tolist() == [[665187.125, 2, 3], [4, 5, 6]]
    assert scan.fields["views"].tolist() == [[9, -1], [7, 8]]


@pytest.mark.parametrize(
    ("encoding", "body"), [("ascii", b"1 2 3 4\n5 6 7\n"), ("binary_little_endian", np.ones(9, "<f4").tobytes())]
)
def test_ply_with_more_than_it_declares_is_refused(tmp_path, encoding, body):
    with pytest.raises(PhytosegError, match="more than the 2 points"):
        read_scan(ply(tmp_path, [f"format {encoding} 1.0", "element vertex 2", *XYZ_PROPERTIES], body))


def test_an_endless_header_is_refused(tmp_path):
    with pytest.raises(PhytosegError, match="header is longer than the limit"):
        read_scan(ply(tmp_path, ["comment " + "x" * 99] * 11_000, b""))


def test_ppf_opens_with_its_labels_units_and_plant_and_keeps_its_comments(tmp_path):
    comments = ["comment ppf_version 1.0", "comment plant_id p1_t2", "comment label 10 damaged_leaf thing"]
    header = ["format ascii 1.0", *comments, "element vertex 3", *XYZ_PROPERTIES]
    header += ["property int semantic_id", "property int instance_id"]
    write_scan(tmp_path / "out.ply", read_scan(ply(tmp_path, header, b"0 0 0 8 0\n0 0 1 3 1\n0 1 1 10 4\n")))

    for name in ("scan.ply", "out.ply"):
        scan = read_scan(tmp_path / name)
        assert (scan.units, scan.up, scan.plant, scan.instances.tolist()) == ("mm", "z", "p1_t2", [0, 1, 4])
        assert [scan.origin.label_organs[value] for value in scan.labels] == ["background", "stem", "leaf"]
    assert all(line.encode() in (tmp_path / "out.ply").read_bytes() for line in [*comments, *header[-2:]])


def test_pypcd4_and_we_read_each_other(tmp_path):
    scan, prediction = full_scan(), random_prediction(60)
    write_scan(tmp_path / "ours.pcd", scan, prediction)

    cloud = PointCloud.from_path(tmp_path / "ours.pcd")

    np.testing.assert_array_equal(cloud.numpy(("x", "y", "z")), scan.xyz)
    np.testing.assert_array_equal(PointCloud.decode_rgb(np.ascontiguousarray(cloud.pc_data["rgb"])), scan.rgb)
    np.testing.assert_array_equal(cloud.pc_data["pred_organ"], prediction.labels)
    cloud.save(tmp_path / "theirs.pcd", Encoding.BINARY_COMPRESSED)
    np.testing.assert_array_equal(read_scan(tmp_path / "theirs.pcd").normals, scan.normals)


@pytest.mark.parametrize("suffix", [".las", ".laz"])
@pytest.mark.parametrize(("version", "point_format"), [("1.2", 3), ("1.4", 7)])
def test_las_keeps_its_grid_dimensions_and_coordinate_system(tmp_path, suffix, version, point_format):
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.scales, header.offsets = np.array([0.001, 0.001, 0.01]), np.array([665000.0, 5648000, 0])
    header.add_crs(pyproj.CRS.from_epsg(32632))
    source = laspy.LasData(header)
    source.X, source.Y, source.Z = np.random.default_rng(0).integers(0, 10**6, (3, 60))
    source.red, source.classification, source.gps_time = np.arange(60), np.arange(60) % 7, np.arange(60) / 7
    source.write(tmp_path / "source.las")
    source = laspy.read(tmp_path / "source.las")

    scan = read_scan(tmp_path / "source.las")
    write_scan(tmp_path / f"out{suffix}", scan, random_prediction(60))

    out = laspy.read(tmp_path / f"out{suffix}")
    assert (scan.units, scan.up, out.header.parse_crs().to_epsg()) == ("m", "z", 32632)
    assert out.header.are_points_compressed == (suffix == ".laz")
    np.testing.assert_array_equal(
        [out.header.scales, out.header.offsets], [source.header.scales, source.header.offsets]
    )
    for name in source.point_format.dimension_names:
        np.testing.assert_array_equal(out[name], source[name])
    assert list(out.point_format.extra_dimension_names) == ["pred_organ", "pred_confidence", "pred_leaf"]


@pytest.mark.parametrize(("extent", "scale"), [(0.3, 1e-10), (400, 1e-7), (500, 1e-6)])
def test_new_las_takes_the_finest_scale_that_fits(tmp_path, extent, scale):
    xyz = np.array([[0, 0, 0], [extent / 3, 0, extent]])
    write_scan(tmp_path / "scan.las", Scan(xyz=xyz))
    out = laspy.read(tmp_path / "scan.las")
    np.testing.assert_allclose(out.header.scales, scale)
    np.testing.assert_allclose(out.xyz, xyz, rtol=0, atol=scale)


@pytest.mark.parametrize(("suffix", "load"), [(".csv", pd.read_csv), (".parquet", pd.read_parquet)])
def test_pandas_opens_our_tables(tmp_path, suffix, load):
    write_scan(tmp_path / f"scan{suffix}", full_scan(), random_prediction(60))
    frame = load(tmp_path / f"scan{suffix}")
    np.testing.assert_allclose(frame[["x", "y", "z"]], full_scan().xyz, rtol=1e-15)
    np.testing.assert_array_equal(frame["pred_leaf"], random_prediction(60).instances)


def test_numpy_opens_our_npz(tmp_path):
    write_scan(tmp_path / "scan.npz", full_scan(), random_prediction(60))
    arrays = np.load(tmp_path / "scan.npz")
    np.testing.assert_array_equal(arrays["xyz"], full_scan().xyz)
    assert arrays["pred_classes"][1] == "leaf"
    assert {"rgb", "label", "pred_organ", "pred_confidence", "pred_leaf"} <= set(arrays)


def test_numpy_files_of_other_shapes(tmp_path):
    xyz = np.random.default_rng(0).random((100, 3))
    np.save(tmp_path / "turned.npy", xyz.T)
    np.save(tmp_path / "grid.npy", xyz.reshape(10, 10, 3))
    np.savez(tmp_path / "axes.npz", z=xyz[:, 2], x=xyz[:, 0], y=xyz[:, 1], scale=2.0)
    np.savez_compressed(tmp_path / "unnamed.npz", xyz)
    for path in tmp_path.iterdir():
        np.testing.assert_array_equal(read_scan(path).xyz, xyz)


def test_pickles_and_unclear_archives_are_refused(tmp_path):
    np.save(tmp_path / "objects.npy", np.array({"xyz": np.eye(3)}))
    np.savez(tmp_path / "two.npz", a=np.eye(3), b=np.eye(3))
    with pytest.raises(PhytosegError, match="pickled"):
        read_scan(tmp_path / "objects.npy")
    with pytest.raises(PhytosegError, match="among: a, b"):
        read_scan(tmp_path / "two.npz")
