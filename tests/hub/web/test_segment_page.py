import tempfile
from dataclasses import replace

import numpy as np
import pytest

import hub
import models
from hub.web.subject import SAMPLES
from hub.web.transfer import labelled_file, read_upload
from loaders import PhytosegError, Scan, generate_plant, read_scan, write_scan
from loaders.formats import WRITE_SUFFIXES
from tests.support.app import (
    become_owner,
    cloud,
    everything_sent,
    expected_labels,
    layer_sizes,
    open_page,
    rerun,
    texts,
)

PLANT = generate_plant("cereal", seed=1, points=3000).scan


def content_of(scan, folder, suffix=".ply"):
    write_scan(folder / f"scan{suffix}", scan, force=True)
    return (folder / f"scan{suffix}").read_bytes()


def upload(content, name="plant.ply", **query):
    page = open_page("segment", **query)
    return rerun(page.file_uploader(key="file").set_value((name, content, "application/octet-stream")))


def colour(page, mode):
    return rerun(page.segmented_control(key="colour").set_value(mode))


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    for name, sample in SAMPLES.items():
        monkeypatch.setitem(SAMPLES, name, lambda sample=sample: sample(points=2000))


@pytest.mark.parametrize("sample", SAMPLES)
def test_the_default_model_labels_each_sample_which_is_marked_as_generated(sample):
    page = open_page("segment", sample=sample)
    assert page.selectbox(key="model").value == models.DEFAULT
    assert sum(layer_sizes(page)[0].values()) == 2000 and "a generated plant" in everything_sent(page)


def test_changing_the_view_never_runs_the_model_again(halves, tmp_path):
    scan = replace(PLANT, rgb=np.tile(np.uint8([[255, 0, 0], [0, 0, 255]]), (1500, 1)))
    page = upload(content_of(scan, tmp_path))
    assert layer_sizes(page) == [{"stem": 1500, "leaf": 1500}]
    assert cloud(page)[0]["stem"][:, 0].max() <= cloud(page)[0]["leaf"][:, 0].min()
    calls = halves.calls

    assert layer_sizes(colour(page, "Confidence"))[0]["under 50%"] == 500
    assert layer_sizes(colour(page, "Scan colour")) == [{"#ff0000": 1500, "#0000ff": 1500}]
    wrong = int((expected_labels(scan.xyz) != scan.labels).sum())
    assert layer_sizes(colour(page, "Errors")) == [{"wrong": wrong, "right": 3000 - wrong}]
    colour(page, "Organ")
    assert layer_sizes(rerun(page.multiselect(key="hide").set_value(["leaf"]))) == [{"stem": 1500}]
    rerun(page.multiselect(key="hide").set_value([]))
    page = rerun(page.selectbox(key="versus").set_value("majority"))
    assert layer_sizes(page) == [{"stem": 1500, "leaf": 1500}, {"leaf": 3000}]
    rerun(page.selectbox(key="model").set_value("majority"))
    rerun(page.selectbox(key="model").set_value("halves"))
    rerun(page.selectbox(key="up").set_value("y"))
    assert halves.calls == calls


def test_raw_labels_get_a_guessed_meaning_that_is_shown(halves):
    labels = np.where(expected_labels(PLANT.xyz) == 0, 7, 3)
    labels[:10] = 10 - labels[:10]
    text = "x,y,z,label\n" + "\n".join(
        f"{x},{y},{z},{label}" for (x, y, z), label in zip(PLANT.xyz, labels, strict=True)
    )
    page = colour(upload(text.encode(), "plant.csv"), "Errors")
    assert layer_sizes(page) == [{"wrong": 10, "right": 2990}]
    assert page.data_editor[0].value[["Label", "Organ"]].to_numpy().tolist() == [["3", "leaf"], ["7", "stem"]]


def test_the_tables_are_those_of_measure_and_a_row_highlights_its_leaf(halves, tmp_path):
    page = upload(content_of(PLANT, tmp_path))
    page = rerun(page.number_input(key="scale").set_value(0.1))
    traits = hub.measure(PLANT, models.load("halves").predict(PLANT), scale=0.1)
    leaves, plants = page.dataframe
    assert list(plants.value["height"]) == pytest.approx(list(traits.plants["height"]))
    assert list(leaves.value["area"]) == pytest.approx(list(traits.leaves["area"]), nan_ok=True)

    sizes = {f"leaf {leaf}": int((traits.instances == leaf).sum()) for leaf in traits.leaves["leaf"]}
    assert len(sizes) > 1 and sizes.items() <= layer_sizes(colour(page, "Leaves"))[0].items()
    page.session_state[leaves.key] = {"selection": {"rows": [1]}}
    name, size = list(sizes.items())[1]
    assert layer_sizes(rerun(page)) == [{name: size, "the rest": 3000 - size}]


def test_a_view_that_the_next_scan_lacks_falls_back_to_organs(halves, tmp_path):
    page = colour(open_page("segment"), "Errors")
    bare = ("bare.ply", content_of(Scan(PLANT.xyz), tmp_path), "application/octet-stream")
    assert layer_sizes(rerun(page.file_uploader(key="file").set_value(bare))) == [{"stem": 1500, "leaf": 1500}]


@pytest.mark.parametrize("rows", ["1 2 3", "1 2 3\n1 2 3\nnan 0 0\n4 5 6"])
def test_the_smallest_scans_work_in_every_view(halves, rows):
    page = upload(rows.encode(), "few.xyz")
    for mode in page.segmented_control(key="colour").options:
        assert sum(layer_sizes(colour(page, mode))[0].values()) == len(rows.splitlines()) - rows.count("nan")


def test_two_tabs_with_files_of_one_name_get_their_own_results(halves, tmp_path):
    pages = [upload(content_of(PLANT.select(np.arange(count)), tmp_path)) for count in (1000, 2000)]
    assert [layer_sizes(rerun(page))[0]["stem"] for page in pages] == [500, 1000]


def test_an_upload_outlasts_a_visit_to_another_page(halves, tmp_path):
    page = upload(content_of(PLANT, tmp_path))
    calls = halves.calls
    rerun(page.switch_page("views/evaluate.py"))
    assert layer_sizes(rerun(page.switch_page("views/segment.py"))) == [{"stem": 1500, "leaf": 1500}]
    assert halves.calls == calls


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b"ply\nformat ascii 1.0\n", "cut off")])
def test_a_bad_upload_is_explained_under_its_own_name_and_not_kept(halves, tmp_path, monkeypatch, content, cause):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    message = texts(upload(content, "../*my* plant.ply"))
    assert "*my* plant.ply" in message and cause in message and tmp_path.name not in message
    assert not list(tmp_path.glob("phytoseg-*"))


def test_a_visitors_file_may_not_unpack_past_the_limit(halves, tmp_path, monkeypatch):
    monkeypatch.setenv("PHYTOSEG_APP_UPLOAD_MB", "1")
    np.savez_compressed(tmp_path / "flat.npz", xyz=np.zeros((100_001, 3)))
    assert "limit of 100,000" in texts(upload((tmp_path / "flat.npz").read_bytes(), "flat.npz"))


def test_only_the_owner_can_name_weights(halves, monkeypatch, tmp_path):
    assert not open_page("segment").text_input
    become_owner(monkeypatch)
    page = rerun(open_page("segment").text_input(key="Weights").set_value(f' "{tmp_path}" '))
    assert f"{tmp_path} has no config.json" in texts(page)


@pytest.mark.parametrize("suffix", WRITE_SUFFIXES)
def test_a_download_holds_every_point_and_its_label(halves, suffix):
    prediction = models.load("halves").predict(PLANT)
    scan = read_upload(f"C:\\scans\\a{suffix}", labelled_file(f"a{suffix}", PLANT, prediction, False), 10_000)
    assert scan.xyz == pytest.approx(PLANT.xyz, abs=1e-3)
    assert np.array_equal(scan.fields["pred_organ"], expected_labels(PLANT.xyz))


def test_an_upload_is_named_after_its_file(tmp_path):
    content = content_of(Scan(PLANT.xyz), tmp_path)
    assert read_upload("C:\\scans\\día 1.PLY", content, 3000).id == "día 1"
    assert np.array_equal(read_upload("no extension", content, 3000).xyz, read_scan(tmp_path / "scan.ply").xyz)
    with pytest.raises(PhytosegError, match=r"Cannot read notes\.docx\. Its format is unknown"):
        read_upload("notes.docx", b"hello", 3000)
