import pytest
import torch

from models.layers.attention import head_similarity
from models.maspc import MASPC
from tests.support.networks import new_network, training_examples

SMALL = {"block_size": 256, "width": 32, "code_width": 8}


def test_similarity_is_equation_6():
    heads = torch.randn(1, 3, 10, 4)
    pairs = [(heads[0, i], heads[0, j]) for i in range(3) for j in range(3) if i != j]
    expected = sum((a * b).sum().abs() / (a.norm() * b.norm()) for a, b in pairs) / 3**2
    torch.testing.assert_close(head_similarity(heads), expected)


def test_the_separation_loss_lowers_head_similarity():
    def similarity_after_training(separation):
        network = new_network("maspc", separation=separation, **SMALL)
        examples, optimiser = training_examples(network), torch.optim.Adam(network.parameters(), 0.003)
        for _ in range(25):
            optimiser.zero_grad()
            network.loss(examples, torch.ones(5)).backward()
            optimiser.step()
        return network.similarity().item()

    assert similarity_after_training(1.0) < 0.5 * similarity_after_training(0.0)


@pytest.mark.parametrize(
    ("preset", "relative", "absolute", "separation"),
    [("point-transformer", 0, 0, 0), ("no-relative-code", 0, 1, 1), ("no-separation-loss", 1, 1, 0)],
)
def test_ablations_leave_out_their_part(preset, relative, absolute, separation):
    network = new_network("maspc", **SMALL, **MASPC.presets[preset])
    names = " ".join(network.state_dict())
    assert (".relative." in names, ".absolute." in names) == (relative, absolute)
    assert (network.settings.separation > 0) == separation
    assert network.loss(training_examples(network), torch.ones(5)).isfinite()
