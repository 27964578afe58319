import csv
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

import models
from hub.train import command
from hub.training.feed import label_masks
from hub.training.optimiser import Optimiser
from leaderboard.metrics import confusion_matrix, mean_iou
from loaders import PhytosegError, generate_plant, load_dataset, write_scan
from loaders.organs import ORGAN_CLASSES
from models.recipe import Recipe
from models.weights import read_config, shipped_config

SMALL = ["--model", "pointnet2", "--set", "block_size=256", "--set", "width=8", "--set", "variety=0"]


def train(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def lab(tmp_path):
    """A lab's own dataset of ten small cereals, whose classes have their own names."""
    from hub.data import command as data

    for seed in range(10):
        scan = generate_plant("cereal", seed=seed, points=256, age=0.2).scan
        write_scan(tmp_path / "scans" / f"P{seed}.npz", type(scan)(scan.xyz, rgb=scan.rgb, labels=scan.labels + 1))
    arguments = ["import", str(tmp_path / "scans"), "--name", "lab", "--labels", "1=stalk,2=leaf"]
    assert CliRunner().invoke(data, arguments, catch_exceptions=False).exit_code == 0
    return load_dataset("lab")


def test_training_learns_and_keeps_the_best_weights(lab, tmp_path):
    train(*SMALL, "--dataset", "lab", "--out", tmp_path / "run", "--steps", 200, "--batch-size", 4)
    with (tmp_path / "run" / "curves.csv").open() as file:
        curves = list(csv.DictReader(file))
    model = models.load(weights=tmp_path / "run")
    confusion = sum(confusion_matrix(scan.labels, model.predict(scan).labels, 2) for scan in lab.split("val"))
    assert len(curves) == 2
    assert mean_iou(confusion) == pytest.approx(max(float(row["miou_lab"]) for row in curves), abs=0.01)
    assert mean_iou(confusion) > 60

    (seen,) = model.info.config.trained_on
    assert set(seen.plants) == set(lab.split("train").plants)
    assert not set(seen.scan_hashes) & set(lab.split("test").content_hashes)
    assert model.info.config.private
    assert str(tmp_path) not in (tmp_path / "run" / "config.json").read_text()


def test_fine_tuning_takes_new_classes_and_features_and_remembers_earlier_data(lab, tmp_path):
    options = ["--weights", "shipped", "--feature", "rgb", "--steps", 1, "--set", "echo=1"]
    train("--model", "phytonet", "--dataset", "lab", "--out", tmp_path / "run", *options)
    model, scan = models.load(weights=tmp_path / "run"), lab.split("test")[0]
    config = model.info.config
    assert (tuple(config.classes), config.features) == (("stalk", "leaf"), ["rgb"])
    assert config.trained_on[:-1] == shipped_config("phytonet").trained_on
    assert (model.predict(scan).labels == models.load("phytonet").predict(scan).labels).mean() > 0.85

    train("--dataset", "lab", "--out", tmp_path / "again", *options, "--weights", tmp_path / "run")
    assert read_config(tmp_path / "again").trained_on == config.trained_on


def test_a_killed_run_resumes(lab, tmp_path):
    arguments = [*SMALL, "--dataset", "lab", "--out", str(tmp_path / "run"), "--steps", "300", "--batch-size", "1"]
    curves, checkpoint = tmp_path / "run" / "curves.csv", tmp_path / "run" / "checkpoint.safetensors"

    def holds_a_validation():
        """On a slow machine, the first checkpoint comes before the first validation."""
        return curves.exists() and checkpoint.exists() and checkpoint.stat().st_mtime_ns >= curves.stat().st_mtime_ns

    with subprocess.Popen([sys.executable, "-m", "hub.train", *arguments], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not holds_a_validation():
            time.sleep(0.01)
        process.kill()
    before = curves.read_text().splitlines()
    assert len(before) < 4

    with pytest.raises(PhytosegError, match="--resume"):
        train(*arguments)
    with pytest.raises(PhytosegError, match="other options"):
        train(*arguments, "--resume", "--seed", 1)
    train(*arguments, "--resume")
    after = curves.read_text().splitlines()
    assert after[:2] == before[:2]
    assert [line.split(",")[0] for line in after[1:]] == ["100", "200", "300"]


def test_the_optimiser_goes_on_exactly_from_its_tensors():
    def run(stop_after):
        torch.manual_seed(0)
        layer, x = torch.nn.Linear(32, 32), torch.randn(8, 32)
        optimiser = Optimiser(layer, Recipe(optimizer="muon"), scale_gradients=False)
        for step in range(4):
            if step == stop_after:
                tensors, optimiser = optimiser.tensors(), Optimiser(layer, optimiser.recipe, scale_gradients=False)
                optimiser.restore(tensors)
            optimiser.step(layer(x).square().mean(), 0.01)
        return layer.state_dict()

    torch.testing.assert_close(run(2), run(None), atol=0, rtol=0)


def test_the_rate_halves_on_a_plateau():
    optimiser = Optimiser(torch.nn.Linear(1, 1), Recipe(schedule="plateau", learning_rate=1), scale_gradients=False)
    scores = [50, 60, 59, 58, 61, 60, 60]
    assert [optimiser.rate(0.5, scores[:count]) for count in range(8)] == [1, 1, 1, 1, 0.5, 0.5, 0.5, 0.25]


def test_two_processes_train_together_on_several_datasets(lab, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launcher = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    arguments = [*SMALL, "--dataset", "lab", "generated", "--out", str(tmp_path / "run"), "--minutes", "0.02"]
    done = subprocess.run([sys.executable, *launcher, "-m", "hub.train", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Done after") == 1
    config = read_config(tmp_path / "run")
    assert config.classes == ORGAN_CLASSES
    assert [data.dataset for data in config.trained_on] == ["lab", "generated"]


def test_a_class_may_cover_several_of_the_models():
    stalks = {"stalk": ("stem", "flower", "fruit"), "leaf": ("leaf",)}
    np.testing.assert_array_equal(label_masks(stalks, ORGAN_CLASSES), [0b1101, 0b10, 0])
    tree = {"trunk": ("stem",), "branch": ("stem",)}
    np.testing.assert_array_equal(label_masks(tree, tree), [0b01, 0b10, 0])
    np.testing.assert_array_equal(label_masks({"stem": ("stem",)}, tree), [0b11, 0])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--model", "majority"], "nothing to train"),
        (["--set", "learningrate=1"], "Did you mean 'learning_rate'"),
        (["--set", "batch_size=0"], "'batch_size' is not valid"),
        (["--preset", "papr"], "no preset"),
        (["--feature", "intensity"], "need intensity"),
        (["--share", "conn=2"], "no dataset in this training"),
        (["--model", "maspc", "--weights", "shipped", "--set", "width=32"], "change the network's shape"),
    ],
)
def test_mistakes_are_named_and_leave_no_weights(options, cause, lab, tmp_path):
    with pytest.raises(PhytosegError, match=cause):
        train("--dataset", "lab", "--out", tmp_path / "run", "--steps", 1, *options)
    assert not (tmp_path / "run" / "config.json").exists()
