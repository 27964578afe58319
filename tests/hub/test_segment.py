"""`phytoseg segment` on a single file."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hub
from loaders import PhytosegError, Scan, read_scan, write_scan
from loaders.organs import LEAF, STEM
from tests.support.scans import assert_same_points, full_scan
from tests.support.segmenting import segment, small_plant


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_scan("plant.ply", small_plant())
    return tmp_path


def test_output_is_the_input_plus_the_prediction():
    scan = full_scan()
    scan.xyz[7] = np.nan
    write_scan("full.npz", scan)

    result = segment("full.npz", "-o", "sub/out.ply")

    out = read_scan("sub/out.ply")
    assert_same_points(out, scan)
    assert out.fields.keys() - scan.fields.keys() == {"pred_organ", "pred_confidence", "pred_leaf"}
    assert out.fields["pred_organ"].tolist() == [LEAF] * 7 + [-1] + [LEAF] * 52
    assert (result.exit_code, result.stdout) == (0, "")
    assert "1 leaf 98.3%" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "written"),
    [
        ([], {"plant_segmented.ply"}),
        (["--format", "LAZ"], {"plant_segmented.laz"}),
        (["--traits", "t.csv"], {"t.csv", "t.leaves.csv"}),
        (["-o", "out"], {"out"}),
    ],
)
def test_default_names(folder, arguments, written):
    segment("plant.ply", *arguments)
    assert {path.name for path in folder.iterdir()} == {"plant.ply", *written}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.ply"], "no file or folder"),
        (["plant.ply", "-o", "plant.ply", "--force"], "never overwritten"),
        (["plant.ply", "-o", ".", "--force"], "never overwritten"),
        (["plant.ply", "-o", "link.ply", "--force"], "never overwritten"),
        (["plant.ply", "-o", "notes.csv"], "--force"),
        (["plant.ply", "-o", "out.ply", "--traits", "notes.csv"], "--force"),
        (["plant.ply", "-o", "t.csv", "--traits", "t.csv"], "Two outputs"),
        (["plant.ply", "-o", "out.obj"], "must end in one of"),
        (["plant.ply", "-o", "out.ply", "--format", "las"], "disagree"),
        (["plant.ply", "--format", "e57"], "cannot be written"),
        (["plant.ply", "--traits", "t.xlsx"], "t.csv"),
        (["plant.ply", "--model", "majorty"], "Did you mean 'majority'"),
        (["plant.ply", "--up", "sky"], "no up direction"),
        (["plant.ply", "--units", "hands"], "no unit of length"),
        (["plant.ply", "--labels", "1=leaf"], "Add --use-labels"),
        (["plant.ply", "notes.csv", "-o", "out.ply"], "Give -o a folder"),
        (["notes.csv", "-o", "out.ply"], "no points"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(folder, arguments, message):
    (folder / "notes.csv").write_text("precious")
    os.link("plant.ply", "link.ply")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with pytest.raises(PhytosegError, match=message):
        segment(*arguments)
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_cut_off_file_ends_in_one_line_and_status_2(folder, phytoseg):
    (folder / "cut.ply").write_bytes((folder / "plant.ply").read_bytes()[:5000])
    result = phytoseg("segment", "cut.ply", "-o", "out.ply", "--model", "majority")
    assert (result.returncode, result.stderr.count("\n")) == (2, 1)
    assert "cut off" in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("name", ["old.ply", "old.laz", "old.parquet"])
def test_a_full_disk_leaves_the_old_output(folder, phytoseg, name):
    import resource

    (folder / name).write_text("old")
    result = phytoseg(
        *("segment", "plant.ply", "-o", name, "--model", "majority", "--force"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert (result.returncode, (folder / name).read_text()) == (2, "old")
    assert "Cannot write" in result.stderr
    assert {path.name for path in folder.iterdir()} == {"plant.ply", name}


def test_reading_and_writing_a_small_file_imports_nothing_heavy(folder):
    np.savetxt("plant.xyz", small_plant().xyz)
    script = "import loaders, sys; loaders.write_scan('o.ply', loaders.read_scan('plant.xyz')); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numba", "pandas", "scipy", "torch", "laspy"} & set(modules)


def test_own_labels_give_the_tables_of_the_python_api():
    segment("plant.ply", "--use-labels", "--traits", "t.csv")

    expected = hub.measure(small_plant())
    plants, leaves = pd.read_csv("t.csv"), pd.read_csv("t.leaves.csv")
    assert plants[["file", "scan", "labels", "up_source"]].to_numpy().tolist() == [
        ["plant.ply", "plant", "file: scalar_label", "file"]
    ]
    np.testing.assert_allclose(plants["height"], expected.plants["height"], rtol=1e-5)
    np.testing.assert_allclose(leaves["area"], expected.leaves["area"], rtol=1e-5)


def test_a_label_column_that_numbers_the_leaves_needs_its_meaning():
    scan = small_plant()
    np.savetxt("raw.txt", np.column_stack([scan.xyz, np.where(scan.labels == LEAF, scan.instances + 2, 2)]))
    with pytest.raises(PhytosegError, match=r"not known: 2, 3, 4.*--labels"):
        segment("raw.txt", "--use-labels", "--traits", "t.csv")

    segment("raw.txt", "--use-labels", "--labels", "2=stem,3+=leaf", "--traits", "t.csv", "--up", "z")

    assert pd.read_csv("t.leaves.csv")["points"].tolist() == [n for n in np.bincount(scan.instances)[1:] if n]
    assert pd.read_csv("t.csv")[["units", "up_source"]].to_numpy().tolist() == [["file units", "given"]]


def test_labels_corrected_in_another_program_are_measured():
    segment("plant.ply", "-o", "out.csv")
    frame = pd.read_csv("out.csv")
    frame["pred_organ"] = np.where(small_plant().labels == STEM, float(STEM), frame["pred_organ"])
    frame.to_csv("corrected.csv", index=False)

    segment("corrected.csv", "--use-labels", "--traits", "t.csv")

    (plant,) = pd.read_csv("t.csv").to_dict("records")
    assert (plant["labels"], plant["stem_points"]) == ("file: pred_organ", (small_plant().labels == STEM).sum())


def test_a_chosen_field_goes_before_an_earlier_prediction():
    segment("plant.ply", "-o", "out.ply")
    segment("out.ply", "--use-labels", "--label-field", "label", "--traits", "t.csv")
    assert pd.read_csv("t.csv")["stem_points"].tolist() == [(small_plant().labels == STEM).sum()]


def test_the_leaves_of_the_table_are_those_in_the_file():
    segment("plant.ply", "-o", "out.npz", "--traits", "t.csv")
    leaves = pd.read_csv("t.leaves.csv")
    assert np.bincount(np.load("out.npz")["pred_leaf"])[leaves["leaf"]].tolist() == leaves["points"].tolist()


def test_units_convert_a_file_that_names_its_own():
    write_scan("metres.ply", replace(small_plant(), units="m"))
    segment("metres.ply", "--use-labels", "--traits", "m.csv")
    segment("metres.ply", "--use-labels", "--traits", "cm.csv", "--units", "Centimetres")
    metres, centimetres = pd.read_csv("m.csv").iloc[0], pd.read_csv("cm.csv").iloc[0]
    assert (metres["units"], centimetres["units"]) == ("m", "cm")
    assert centimetres["height"] == pytest.approx(100 * metres["height"], rel=1e-4)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_handful_of_points_gives_every_output(count):
    write_scan("few.ply", Scan(xyz=small_plant().xyz[:count]))
    assert segment("few.ply", "-o", "out").exit_code == 0
    assert len(read_scan("out/few.ply")) == count
