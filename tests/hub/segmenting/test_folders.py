import os
import re
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import models
from hub.segmenting.ledger import Ledger
from hub.segmenting.plan import output_names
from loaders import PhytosegError, read_scan, write_scan
from models.majority import Majority
from tests.support.segmenting import contents, segment, small_plant, write_plants

SUMMARIES = {"traits.csv", "traits.leaves.csv", "report.html"}


@pytest.fixture(autouse=True)
def scans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_plants(Path("in"), "a.ply", "week 2/a.PCD", "week 2/b.laz")


@pytest.fixture
def labelled(monkeypatch):
    """The scans that the model has been given."""
    seen, label = [], Majority.label
    monkeypatch.setattr(Majority, "label", lambda self, scan, p: seen.append(scan) or label(self, scan, p))
    return seen


def table(path="out/traits.csv"):
    return pd.read_csv(path, keep_default_na=False)


def test_names_folders_and_formats_are_kept_and_the_model_loads_once(scans, monkeypatch):
    loads, load = [], models.load
    monkeypatch.setattr(models, "load", lambda *a, **k: loads.append(a) or load(*a, **k))
    (scans / "c.xyz").write_text("0 0 0\n0 1 1\n1 0 2\n")
    for other in ("photo.jpg", "README.txt", "._a.ply"):
        (scans / other).write_text("no scan")

    assert segment("in", "-o", "out").exit_code == 0

    assert contents(Path("out")).keys() == {"a.ply", "c.ply", "week 2/a.PCD", "week 2/b.laz", *SUMMARIES}
    assert table()["file"].unique().tolist() == ["a.ply", "c.xyz", "week 2/a.PCD", "week 2/b.laz"]
    assert len(loads) == 1


def test_a_broken_file_costs_only_itself(scans):
    (scans / "<b>cut.ply" if sys.platform != "win32" else scans / "cut.ply").write_bytes(b"ply\nformat")

    result = segment("in", "-o", "out")

    assert result.exit_code == 1
    assert re.search(r"cut\.ply.*cut off", result.stderr)
    assert table()["file"].nunique() == 3
    report = Path("out/report.html").read_text(encoding="utf-8")
    assert "cut off" in report
    assert "<b>cut" not in report.replace("<li><b>cut", "")


@pytest.mark.parametrize("renames_before_the_kill", range(12))
def test_a_killed_run_goes_on_to_the_same_files(monkeypatch, labelled, renames_before_the_kill):
    """Each rename is a point at which the state on disk changes."""
    segment("in", "-o", "whole")
    renames, rename = iter(range(99)), Path.replace

    def dying(self, target):
        if ".phytoseg/unfinished" not in Path(target).as_posix() and next(renames) == renames_before_the_kill:
            raise KeyboardInterrupt
        return rename(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", dying)
        assert segment("in", "-o", "out").exit_code == 130
    finished = len(contents(Path("out")).keys() - SUMMARIES)
    labelled.clear()

    assert segment("in", "-o", "out").exit_code == 0
    assert len(labelled) == 3 - finished
    assert contents(Path("out")) == contents(Path("whole"))


def test_an_output_is_reused_only_while_input_weights_and_options_stay(scans, labelled, monkeypatch):
    def redone(*options):
        labelled.clear()
        assert segment("in", "-o", "out", *options).exit_code == 0
        assert table()["file"].nunique() == 3
        return len(labelled)

    assert (redone(), redone()) == (3, 0)
    status = (scans / "a.ply").stat()
    (scans / "a.ply").write_bytes((scans / "a.ply").read_bytes()[:-1] + b"\1")
    os.utime(scans / "a.ply", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert redone() == 1
    Path("out/a.ply").unlink()
    assert redone() == 1
    assert (redone("--paint"), redone("--paint")) == (3, 0)
    monkeypatch.setattr("models.loading.tensor_hash", lambda folder: "other weights")
    assert redone("--paint") == 3


def test_edits_and_strangers_in_the_output_folder_are_never_lost():
    segment("in", "-o", "out")
    write_scan("out/a.ply", small_plant(2), force=True)
    corrected = Path("out/a.ply").read_bytes()

    result = segment("in", "-o", "out")
    assert (result.exit_code, table()["file"].nunique()) == (0, 3)
    assert "a.ply has been edited" in result.stderr
    assert segment("in", "-o", "out", "--paint").exit_code == 1
    assert Path("out/a.ply").read_bytes() == corrected

    Path("out/traits.csv").write_text("my notes")
    with pytest.raises(PhytosegError, match=r"traits\.csv has been changed"):
        segment("in", "-o", "out")
    assert segment("in", "-o", "out", "--force").exit_code == 0
    assert "pred_organ" in read_scan("out/a.ply").fields


def test_a_damaged_output_is_not_passed_off_as_done():
    segment("in", "-o", "out")
    Path("out/a.ply").write_bytes(Path("out/a.ply").read_bytes()[:2000])
    assert segment("in", "-o", "out").exit_code == 1


def test_outputs_are_never_taken_as_inputs():
    segment("in/a.ply", "-o", "in/a_segmented.ply", "--traits", "in/a_traits.csv")
    for output in ("in/first", "in/first", "in/second"):
        assert segment("in", "-o", output, "--traits", f"{output}.csv").exit_code == 0
        assert table(f"{output}.csv")["file"].nunique() == 3
    with pytest.raises(PhytosegError, match="holds the inputs"):
        segment("in", "-o", "in", "--force")


def test_an_output_folder_can_be_measured_again():
    segment("in", "-o", "out")
    assert segment("out", "--use-labels", "--traits", "again.csv").exit_code == 0
    assert table("again.csv")["leaf_count"].tolist() == table()["leaf_count"].tolist()


def test_scans_of_one_name_in_several_sources_stay_apart():
    write_plants(Path("other"), "a.ply", "traits.csv")
    segment("in/a.ply", "other/a.ply", "-o", "out")
    assert contents(Path("out")).keys() == {"in/a.ply", "other/a.ply", *SUMMARIES}
    segment("other", "-o", "flat")
    assert contents(Path("flat")).keys() == {"a.ply", "traits.csv.csv", *SUMMARIES}


@given(
    st.sets(
        st.sampled_from(["a.ply", "A.ply", "a.PLY", "a.txt", "a.xyz", "a.csv", "a.txt.ply", "a.txt.txt", "a.csv.csv"])
    ),
    st.sampled_from([None, ".ply", ".csv"]),
)
def test_two_inputs_never_share_an_output(names, wanted):
    outputs = output_names(names, wanted, ["a.csv"])
    assert len({name.lower() for name in outputs.values()} - {"a.csv"}) == len(names)


def test_a_second_run_at_once_is_refused():
    with Ledger(Path("out").resolve()).lock(), pytest.raises(PhytosegError, match="Another run"):
        segment("in", "-o", "out")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only Unicode names")
def test_a_name_that_is_no_utf8(scans):
    (scans / os.fsdecode(b"caf\xe9.xyz")).write_text("0 0 0\n0 1 1\n1 0 2\n")
    assert segment("in", "-o", "out").exit_code == 0
    assert len(read_scan("out/caf%e9.ply")) == 3


def test_the_report_shows_the_least_confident_first(monkeypatch):
    confidences, predict = iter([0.9, 0.5, 0.7]), Majority.predict

    def unsure(*arguments):
        prediction = predict(*arguments)
        return replace(prediction, confidence=prediction.confidence * next(confidences))

    monkeypatch.setattr(Majority, "predict", unsure)
    segment("in", "-o", "out")

    report = Path("out/report.html").read_text(encoding="utf-8")
    assert re.findall(r'base64,/9j/[^"]+" alt="[^"]* of ([^"]*)"', report) == ["week 2/a.PCD", "week 2/b.laz", "a.ply"]
    assert "Growth" not in report


def test_metadata_scales_each_scan_and_is_carried_into_tables_and_curves(scans):
    (scans / "meta.csv").write_text(
        "File;Scale;Up;plant;date;height;note\na.ply;2,5;-y;P1;13.02.2024;11;=1+1\nweek 2\\a;;;P1;01.03.2024;12;Süd\n",
        encoding="utf-8",
    )
    segment("in/a.ply", "--use-labels", "--traits", "unscaled.csv", "--up", "-y")
    result = segment("in", "-o", "out", "--use-labels", "--metadata", "in/meta.csv", "--units", "cm")

    plants = table().drop_duplicates("file")
    assert plants["height"][0] == pytest.approx(2.5 * table("unscaled.csv")["height"][0], rel=1e-4)
    assert plants["units"].tolist() == ["cm", *[small_plant().units or "file units"] * 2]
    assert plants["flags"].str.contains("no scale").tolist() == [False, True, True]
    assert plants["metadata_height"].tolist() == ["11", "12", ""]
    assert plants["note"].tolist() == ["'=1+1", "Süd", ""]
    assert set(table("out/traits.leaves.csv")["plant"]) == {"P1", ""}
    assert "no row for week 2/b.laz" in result.stderr
    assert '"x":["2024-03-01 00:00:00"]' in Path("out/report.html").read_text(encoding="utf-8")
    assert '"showSendToCloud": false' in Path("out/report.html").read_text(encoding="utf-8")


def test_a_process_for_each_core_gives_the_same_bytes(labelled, monkeypatch):
    segment("in", "-o", "one")
    labelled.clear()
    monkeypatch.setattr("hub.segmenting.run.SCANS_WORTH_A_PROCESS", 1)
    monkeypatch.setattr("kdss.parallel.thread_count", lambda: 2)

    assert segment("in", "-o", "two").exit_code == 0

    assert not labelled
    assert contents(Path("two")) == contents(Path("one"))
