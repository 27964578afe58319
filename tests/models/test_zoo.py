"""What every model in the registry must do with the weights that it ships with."""

import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import models
from leaderboard.metrics import confusion_matrix, mean_iou
from loaders import ORGANS, PhytosegError, Scan, generate_plant
from models.registry import MODELS
from models.weights import SHIPPED, shipped_config
from tests.support.networks import NETWORKS

load = cache(models.load)


@pytest.mark.parametrize("name", MODELS)
def test_every_row_gets_an_answer(name):
    xyz = generate_plant("cereal", points=2500).scan.xyz
    xyz[[0, 70]] = [np.nan, 0, 0], [0, np.inf, 0]
    steps = []
    prediction = load(name).predict(Scan(xyz), lambda done, total: steps.append(done / total))
    assert prediction.classes == ORGANS
    assert np.flatnonzero(prediction.labels < 0).tolist() == [0, 70]
    assert ((prediction.confidence >= 0.2) & (prediction.confidence <= 1)).sum() == 2498
    assert (prediction.instances is not None) == MODELS[name].separates_leaves
    assert steps[-1] == 1


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("shape", ["1", "2", "29", "one place", "line", "flat"])
def test_tiny_and_degenerate_scans_work(name, shape):
    xyz = np.random.default_rng(0).random((int(shape) if shape.isdigit() else 2100, 3))
    xyz *= {"one place": [0, 0, 0], "line": [1, 0, 0], "flat": [1, 1, 0]}.get(shape, 1)
    prediction = load(name).predict(Scan(xyz))
    assert len(prediction) == len(xyz)
    assert (prediction.labels >= 0).all()
    assert (prediction.confidence > 0).all()


@pytest.mark.parametrize("xyz", [np.empty((0, 3)), np.full((5, 3), np.nan)])
def test_a_scan_without_points_is_refused(xyz):
    with pytest.raises(PhytosegError, match="no point with finite coordinates"):
        load("majority").predict(Scan(xyz))


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"name": "dgcn"}, "Did you mean 'dgcnn'"), ({"device": "tpu"}, "not available"), ({"weights": "no"}, "folder")],
)
def test_mistakes_are_named(options, cause):
    with pytest.raises(PhytosegError, match=cause):
        models.load(**options)


@pytest.mark.parametrize("name", ["dgcnn", "maspc", "pointnet2"])
def test_cubic_blocks_label_a_plant_much_as_the_kdss_blocks_of_training_do(name):
    scan = generate_plant("cereal", seed=1, points=6000, age=0.4).scan
    assert (load(name, blocks="cubes").predict(scan).labels == load(name).predict(scan).labels).mean() > 0.7


@pytest.mark.parametrize("name", NETWORKS)
def test_real_plants_are_segmented_in_any_pose_and_unit(name, real_dataset):
    scans = list(real_dataset("conn").split("test")[::10])

    def miou(move):
        labels = [load(name).predict(Scan(move(scan.xyz))).labels for scan in scans]
        return mean_iou(confusion_matrix(np.concatenate([scan.labels for scan in scans]), np.concatenate(labels), 2))

    as_scanned = miou(lambda xyz: xyz)
    assert as_scanned > 78
    assert miou(lambda xyz: Rotation.random(rng=0).apply(xyz) / 1000 + [665187, 5648349, 241]) > as_scanned - 1


@pytest.mark.parametrize("name", NETWORKS)
def test_shipped_weights_saw_no_test_plant(name, real_dataset):
    seen = shipped_config(name).trained_on
    assert {data.dataset for data in seen} == {"conn", "soybean", "maize", "pottedmaize", "generated"}
    for data in (data for data in seen if data.dataset in ("soybean", "pottedmaize", "maize", "conn")):
        test = real_dataset(data.dataset).split("test")
        assert not {*data.plants, *data.validation_plants} & set(test.plants)
        assert not set(data.scan_hashes) & set(test.content_hashes)


def test_shipped_weights_stay_small():
    assert 1e6 < sum(path.stat().st_size for path in SHIPPED.rglob("*")) < 20e6


def test_listing_models_needs_no_torch():
    script = "import sys, models; models.available(); models.load('majority'); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_manuals_plug_in_joins_the_zoo(tmp_path, monkeypatch, phytoseg):
    manual = (Path(__file__).parents[2] / "docs" / "models.md").read_text(encoding="utf-8")
    section = manual.partition("## Your own model")[2]
    (tmp_path / "thin_stems.py").write_text(re.search(r"```python\n(.*?)```", section, re.DOTALL)[1])
    name, target = re.search(r'"phytoseg\.models"\]\n(\S+) = "(.*)"', section).groups()
    (metadata := tmp_path / "thin_stems-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: thin_stems\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(f"[phytoseg.models]\n{name} = {target}\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    done = phytoseg("eval", "--model", name, "--dataset", "generated", "--split", "val", "--json")
    assert done.returncode == 0, done.stderr
    assert float(re.search(r'"miou":\s*([\d.]+)', done.stdout)[1]) > 15


@pytest.mark.parametrize("name", NETWORKS)
def test_the_plain_operations_that_a_gpu_runs_give_the_same_labels(name, monkeypatch):
    scan, model = generate_plant("broadleaf", seed=1, points=2048).scan, load(name, device="cpu")
    compiled = model.predict(scan)
    monkeypatch.setattr("torch.Tensor.is_cpu", False)
    assert (model.predict(scan).labels == compiled.labels).mean() > 0.99


def test_loading_spares_torchs_compiler_which_takes_over_a_second_to_import():
    script = f"import sys, models; [*map(models.load, {NETWORKS})]; sys.exit('torch._dynamo' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
