"""What every trainable network in the registry must do, whatever its weights."""

import json

import numpy as np
import pytest
import safetensors.torch
import torch

import models
from loaders import PhytosegError, Scan, generate_plant
from models.blocks import BlockedScan
from models.network import label_loss
from tests.support.networks import NETWORKS, RUN, new_network, training_examples

BLOCK_NETWORKS = ["dgcnn", "maspc", "pointnet2"]


@pytest.mark.parametrize("name", NETWORKS)
def test_every_parameter_gets_a_gradient(name):
    network = new_network(name)
    network.loss(training_examples(network), torch.ones(5)).backward()
    assert [key for key, value in network.named_parameters() if value.grad is None or not value.grad.any()] == []


@pytest.mark.parametrize("name", BLOCK_NETWORKS)
def test_reordering_points_only_reorders_the_output(name):
    network = models.load(name, device="cpu")
    blocked = BlockedScan(generate_plant("broadleaf", points=2048).scan, network)
    x, order = torch.from_numpy(blocked.inputs(blocked.groups[0]))[None], torch.randperm(2048)
    with torch.inference_mode():
        errors = (network(x)[:, order] - network(x[:, order])).abs().amax(-1)
    assert (errors < 1e-3).float().mean() > 0.98


@pytest.mark.parametrize("name", NETWORKS)
def test_features_are_read_and_required(name):
    network = new_network(name, features=["rgb", "normals", "intensity"]).eval()
    rng = np.random.default_rng(0)
    arrays = {"rgb": rng.integers(256, size=(300, 3), dtype=np.uint8), "normals": rng.normal(size=(300, 3))}
    arrays |= {"xyz": rng.random((300, 3)), "intensity": rng.random(300)}
    confidence = network.predict(Scan(**arrays)).confidence
    for feature in ("rgb", "normals", "intensity"):
        assert (network.predict(Scan(**arrays | {feature: arrays[feature][::-1]})).confidence != confidence).any()
        with pytest.raises(PhytosegError, match=f"need {feature}"):
            network.predict(Scan(**arrays | {feature: None}))


@pytest.mark.parametrize("name", NETWORKS)
def test_saved_weights_predict_the_same(name, tmp_path):
    network, scan = new_network(name).eval(), generate_plant(points=500).scan
    network.save(tmp_path, RUN)
    loaded = models.load(weights=tmp_path, device="cpu")
    np.testing.assert_array_equal(loaded.predict(scan).confidence, network.predict(scan).confidence)


def test_the_loss_accepts_any_of_the_right_classes_and_skips_unlabelled_points():
    probabilities = torch.tensor([[0.5, 0.3, 0.2], [0.1, 0.6, 0.3], [0.9, 0.05, 0.05]])
    loss = label_loss(probabilities.log(), torch.tensor([0b001, 0b110, 0]), torch.tensor([3.0, 1, 1]))
    assert loss.item() == pytest.approx(-(3 * np.log(0.5) + np.log(0.9)) / 4)


def edit_config(**changes):
    def edit(folder):
        path = folder / "config.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return edit


def edit_tensors(change):
    def edit(folder):
        tensors = safetensors.torch.load((folder / "model.safetensors").read_bytes())
        change(tensors)
        safetensors.torch.save_file(tensors, folder / "model.safetensors")

    return edit


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / "config.json").unlink(), "has no config.json"),
        (lambda folder: (folder / "config.json").write_text("{"), "damaged"),
        (lambda folder: (folder / "model.safetensors").rename(folder / "model.pt"), "never pickles"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"\x80\x04cut off"), "damaged"),
        (edit_config(format_version=2), "newer phytoseg"),
        (edit_config(model="dgcnn"), "for the model 'dgcnn'"),
        (edit_config(settings={"width": 1024}), "do not fit"),
        (edit_config(settings={"depth": 3}), "'depth' is not valid"),
        (edit_tensors(lambda tensors: tensors.pop("classify.bias")), "classify.bias"),
        (edit_tensors(lambda tensors: tensors.update(extra=torch.ones(1))), "extra"),
        (edit_tensors(lambda tensors: tensors["classify.bias"].fill_(torch.nan)), "not finite"),
    ],
)
def test_weights_load_strictly(damage, cause, tmp_path):
    new_network("pointnet2").save(tmp_path, RUN)
    damage(tmp_path)
    with pytest.raises(PhytosegError, match=cause):
        models.load("pointnet2", tmp_path)
