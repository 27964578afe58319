import pytest
import torch

import models
from benchmarks.dgcnn_reference import ReferenceDGCNN
from loaders import generate_plant
from models.blocks import BlockedScan
from tests.support.networks import new_network


def assert_gives_the_reference_logits(network, scan):
    blocked = BlockedScan(scan, network)
    x = torch.from_numpy(blocked.inputs(blocked.groups[0])[None])
    with torch.inference_mode():
        ours, reference = network(x), ReferenceDGCNN(network)(x)
    # Rounding may swap a 30th neighbour for an equally near 31st, which moves a few points' logits.
    assert ((ours - reference).abs().amax(-1) < 1e-3).float().mean() > 0.98
    assert reference.std(dim=1).min() > 0.02


def test_the_shipped_weights_give_the_logits_of_torch_geometric():
    assert_gives_the_reference_logits(models.load("dgcnn", device="cpu"), generate_plant("rose", points=3000).scan)


@pytest.mark.parametrize("points", [20, 300])
def test_so_do_any_weights_with_more_features(points):
    network = new_network("dgcnn", features=["rgb"])
    with torch.no_grad():
        network.classify.weight *= 10  # So that the logits differ from point to point by far more than the tolerance.
        for _ in range(40):  # Gives batch normalisation statistics that are not the identity.
            network(torch.randn(1, 64, 9))
    assert_gives_the_reference_logits(network.eval(), generate_plant("rose", points=points).scan)
