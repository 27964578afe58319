import io
import zipfile

import numpy as np
import pytest

from hub.web.runs import RUNS
from leaderboard import read_stored
from loaders import load_dataset
from tests.support.app import open_page, rerun, texts

pytestmark = pytest.mark.usefixtures("shipped", "bean_datasets", "halves")


def start(page):
    page = rerun(page.selectbox(key="on").set_value("beans"))
    return rerun(page.button(key="start").click())


def finish(page):
    assert all(run.job.finished.wait(120) for run in RUNS.values())
    return rerun(page)


def submit(files, sources=("beans",)):
    page = rerun(open_page("evaluate").segmented_control(key="kind").set_value("Predictions"))
    page.file_uploader[0].set_value([(name, content, "application/octet-stream") for name, content in files.items()])
    page.text_input(key="method").set_value("my forest")
    page.multiselect(key="sources").set_value(list(sources))
    return finish(start(page))


def true_labels():
    scans = load_dataset("beans").split("test")
    return {f"{scan.id}.txt": "\n".join(map(str, scan.labels)).encode() for scan in scans}


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(f"out/{name}", data)
    return {"mine.ZIP": content.getvalue()}


def test_a_run_survives_a_reload_and_lands_on_the_board(owner, home):
    (home / "hold").touch()
    start(open_page("evaluate"))
    reloaded = open_page("evaluate")
    assert "halves on beans" in texts(reloaded) and reloaded.progress
    (home / "hold").unlink()
    page = finish(reloaded)
    [row] = read_stored().rows
    assert f"mIoU {row.miou:.1f}" in page.markdown[-1].value and row.name == "halves"


def test_a_cancelled_run_stores_nothing(owner, home):
    (home / "hold").touch()
    page = start(open_page("evaluate"))
    page = finish(rerun(page.button(key=next(iter(RUNS))).click()))
    assert "Cancelled" in page.caption[-1].value and not read_stored().rows


@pytest.mark.parametrize("pack", [dict, zipped])
def test_uploaded_predictions_are_scored(owner, pack):
    submit(pack(true_labels()))
    [row] = read_stored().rows
    assert (row.name, row.miou, row.unranked) == ("my forest", 100, None)


def test_undeclared_training_data_is_not_ranked(owner):
    submit(true_labels(), sources=())
    assert "not declared" in read_stored().rows[0].unranked


def test_wrong_predictions_are_refused_by_name(owner):
    short = io.BytesIO()
    np.save(short, np.zeros(399, int))
    files = true_labels()
    del files["P0_day1.txt"]
    assert "The upload has no file for P0_day1" in texts(submit(files))
    assert "P0_day1.npy has 399 labels" in texts(submit(files | {"P0_day1.npy": short.getvalue()}))
    assert "The upload is neither" in texts(submit({"cut.zip": b"PK"}))
    assert not read_stored().rows


def test_visitors_cannot_evaluate_by_default():
    page = open_page("evaluate")
    assert "Only the owner" in page.info[0].value and not page.button and not page.selectbox


def test_allowed_visitors_name_no_path_and_see_only_their_own_runs(monkeypatch):
    monkeypatch.setenv("PHYTOSEG_APP_VISITORS_EVALUATE", "1")
    page = open_page("evaluate")
    assert sorted(page.selectbox(key="on").options) == ["beans", "generated"] and not page.text_input
    page = finish(start(page))
    assert "halves on beans" in texts(open_page("evaluate", **page.query_params))
    assert "halves on beans" not in texts(open_page("evaluate"))
