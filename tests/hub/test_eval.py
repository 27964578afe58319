import json
import re
import shlex
from dataclasses import dataclass, replace

import numpy as np
import pytest
from typer.testing import CliRunner

import hub
from hub import eval as eval_command
from hub.provenance import model_method, submitted_method
from leaderboard import load_prediction, read_stored
from loaders import ORGANS, PhytosegError, Prediction, load_dataset
from loaders.datasets import DATASETS
from models.config import ModelInfo, TrainingData, WeightsConfig
from tests.support import standins
from tests.support.file_server import serve
from tests.support.results import bean, beans, load_beans, shipped  # noqa: F401

pytestmark = pytest.mark.usefixtures("shipped")


@pytest.fixture
def dataset(monkeypatch):
    monkeypatch.setitem(DATASETS, "beans", beans())
    monkeypatch.setitem(DATASETS, "secret", beans("secret", private=True))
    return load_beans()


def info(*trained_on, model="majority", source="shipped"):
    return ModelInfo(WeightsConfig(model=model, trained_on=list(trained_on)), source, "ab12")


def saw(scans, name, plants=None, **options):
    plants = scans.plants if plants is None else plants
    return TrainingData(dataset=name, plants=plants, scan_hashes=scans.content_hashes, **options)


@dataclass
class Oracle:
    """Knows the answers, but calls the first leaf a flower."""

    info: ModelInfo

    def predict(self, scan, progress):
        assert scan.labels is None and scan.instances is None
        truth = next(plant for plant in map(bean, range(10)) if np.array_equal(plant.xyz, scan.xyz))
        wrong = truth.instances == 1
        return Prediction(ORGANS, truth.labels + wrong, np.full(len(scan), 0.8), truth.instances * ~wrong)


def run_eval(*arguments):
    return CliRunner().invoke(eval_command.command, list(map(str, arguments)), catch_exceptions=False)


def submit(folder, dataset, change=lambda scan: scan.labels):
    for scan in dataset.split("test"):
        np.save(folder / f"{scan.id}.npy", change(scan))
    return folder


def test_a_run_is_scored_and_stored_with_its_predictions(dataset):
    steps = []
    result = hub.evaluate(Oracle(info()), "beans", progress=lambda done, total: steps.append((done, total)))
    assert result.confusion == [[400, 0, 0], [0, 800, 400]]
    assert (result.miou, result.leaves.mcov, result.calibration_error) == pytest.approx((250 / 3, 200 / 3, 5))
    assert (result.leaves.precision, result.leaves.count_error) == (100, 1)
    assert steps[-1] == (1600, 1600)
    assert [row.id for row in read_stored().rows] == [result.id]

    kept, expected = (
        load_prediction(result, "P1_day0"),
        Oracle(info()).predict(replace(bean(2), labels=None, instances=None), None),
    )
    assert kept.classes == ORGANS
    assert np.array_equal(kept.labels, expected.labels)
    assert np.array_equal(kept.instances, expected.instances)
    assert np.allclose(kept.confidence, 0.8, atol=1 / 255)


def test_a_cancelled_run_stores_nothing(dataset, home):
    def cancel(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        hub.evaluate("majority", dataset, progress=cancel)
    assert not (home / "results").exists()


def test_what_weights_saw_decides_their_marks(dataset):
    def marks(*trained_on, **options):
        method = model_method(info(*trained_on, **options), dataset, "test")
        return {mark for mark in ("transfer", "saw_scored_plants", "private", "watched") if getattr(method, mark)}

    train, test = dataset.split("train"), dataset.split("test")
    elsewhere = TrainingData(dataset="peas", plants=["P0"], scan_hashes=["0"])
    assert marks() == marks(saw(train, "beans")) == marks(saw(train, "renamed", plants=[])) == set()
    assert marks(elsewhere) == {"transfer"}
    assert marks(saw(test[:1], "renamed", plants=["other"]), saw(train, "beans")) == {"saw_scored_plants"}
    assert marks(saw(train, "beans", validation_plants=["P1"])) == {"saw_scored_plants"}
    assert marks(saw(train, "beans", private=True)) == {"private"}
    assert model_method(info(model="phytonet"), replace(dataset, name="fieldmaize"), "test").watched


def test_a_record_names_no_local_path(dataset, tmp_path):
    result = hub.evaluate(Oracle(info(source=str(tmp_path / "run7"))), dataset)
    assert result.method.weights == "folder run7"
    assert tmp_path.name not in result.model_dump_json()


@pytest.mark.parametrize(
    ("trained_on", "split", "expected"),
    [
        ([], "test", set()),
        (["Beans"], "test", set()),
        (["beans"], "val", {"saw_scored_plants"}),
        (["beans:train"], "val", set()),
        (["beans:all"], "test", {"saw_scored_plants"}),
        (["our own field data"], "test", {"transfer"}),
        (["beans", "secret"], "test", {"private"}),
    ],
)
def test_what_a_submission_declares_decides_its_marks(dataset, trained_on, split, expected):
    method = submitted_method("mine", trained_on, dataset, split)
    assert {mark for mark in ("transfer", "saw_scored_plants", "private") if getattr(method, mark)} == expected


def test_a_submission_is_ranked_once_it_declares_its_training_data(dataset, tmp_path):
    folder = submit(tmp_path, dataset, lambda scan: np.column_stack([scan.labels, scan.instances]))
    command = ["--predictions", folder, "--name", "mine", "--dataset", "beans"]
    undeclared = run_eval(*command)
    assert "unranked: training data not declared" in undeclared.stdout
    assert "--trained-on" in undeclared.stderr
    assert "look" not in undeclared.stderr

    record = json.loads(run_eval(*command, "--trained-on", "beans, peas", "--json").stdout)
    assert (record["miou"], record["leaves"]["mcov"], record["calibration_error"]) == (100, 100, None)
    assert record["method"]["trained_on"] == ["beans", "peas"]
    assert json.loads(run_eval(*command, "--trained-on", "nothing", "--json").stdout)["method"]["trained_on"] == []


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (lambda scan: 1 - scan.labels, "swapped: reading 1 as stem, 0 as leaf would give mIoU 100.0"),
        (lambda scan: np.random.default_rng(0).permutation(scan.labels), "shuffled"),
        (lambda scan: np.sort(scan.labels), "shuffled"),
        (lambda scan: np.where(np.arange(400) % 4, scan.labels, 1 - scan.labels), None),
        (lambda scan: np.ones(400), None),
        (lambda scan: np.arange(400) > 8, None),
    ],
)
def test_likely_mistakes_are_pointed_out(dataset, tmp_path, change, note):
    notes = hub.evaluate_predictions(submit(tmp_path, dataset, change), dataset, name="mine").run.notes
    assert [note in text for text in notes] == ([True] if note else [])


def test_leaves_are_given_for_all_scans_or_none(dataset, tmp_path):
    np.save(submit(tmp_path, dataset) / "P1_day1.npy", np.ones((400, 2)))
    with pytest.raises(PhytosegError, match=r"P1_day1\.npy has leaf numbers"):
        hub.evaluate_predictions(tmp_path, dataset, name="mine")
    assert not read_stored().rows


def test_transfer_is_marked_and_comes_with_the_command_to_train(dataset, tmp_path):
    config = WeightsConfig(model="majority", trained_on=[TrainingData(dataset="peas", plants=[], scan_hashes=[])])
    (tmp_path / "config.json").write_text(config.model_dump_json())
    (tmp_path / "model.safetensors").write_bytes(b"")
    done = run_eval("--weights", tmp_path, "--dataset", "beans")
    assert "transfer" in done.stdout
    assert f"Weights: folder {tmp_path.name} (SHA-256 e3b0c44298fc), trained on peas" in done.stdout
    command = shlex.split(done.stderr.splitlines()[-1])
    assert command == ["phytoseg", "train", "--model", "majority", "--dataset", "beans", "--out", "runs/majority-beans"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--model majorty --dataset beans", "Did you mean 'majority'"),
        ("--model majority --dataset bean", "Did you mean 'beans'"),
        ("--model majority --dataset beans --split tset", "no split named"),
        ("--model majority --dataset beans --trained-on beans", "read from its weights"),
        ("--predictions . --dataset beans", "--name"),
        ("--predictions . --name '' --dataset beans", "1 to 80"),
        ("--predictions . --name x --model majority --dataset beans", "runs no model"),
        ("--predictions nowhere --name x --dataset beans", "does not exist"),
    ],
)
def test_mistakes_name_their_cause(dataset, arguments, cause):
    with pytest.raises(PhytosegError, match=cause):
        run_eval(*shlex.split(arguments))
    assert not read_stored().rows


def test_json_is_all_that_is_on_standard_output(phytoseg, shared):
    done = phytoseg(
        "eval", "--model", "majority", "--dataset", "soybean", "--data-dir", shared / "data/soybean", "--json"
    )
    record = json.loads(done.stdout)
    assert (record["scans"], record["points"]) == (32, 131_072)
    assert record["miou"] == pytest.approx(50 * 110_497 / 131_072)


def test_maspc_on_rosex_from_download_to_board(phytoseg, tmp_path, monkeypatch):
    standins.write_rosex(tmp_path / "ROSE-X.zip")
    command = ["eval", "--model", "maspc", "--dataset", "rosex"]
    with serve(tmp_path) as server:
        monkeypatch.setenv("PHYTOSEG_MIRROR", server.url)
        # What the archive's colours mean is not known, so it is asked once.
        asked = phytoseg(*command)
        assert (asked.returncode, "--labels" in asked.stderr) == (2, True), asked.stderr
    load_dataset("rosex", labels=standins.ROSEX_LABELS)
    done = phytoseg(*command)
    assert done.returncode == 0, done.stderr

    [row] = [row for row in read_stored().rows if row.benchmark.dataset == "rosex"]
    assert (row.scans, row.points) == (2, sum(load_dataset("rosex").split("test").points))
    assert row.marks == ["transfer"]
    ours, papers = done.stdout.split("Not comparable")
    assert all(re.search(rf"^{name} +{row.iou[name]:.1f} ", ours, re.MULTILINE) for name in ("flower", "leaf", "stem"))
    assert f"Weights: shipped (SHA-256 {row.method.weights_sha256[:12]})" in ours
    assert ("85.52" in papers, "85.52" in ours) == (True, False)
    assert "split may differ" in papers
    assert "phytoseg train --model maspc --dataset rosex" in done.stderr
