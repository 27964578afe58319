"""Each compiled kernel against the plain torch formula, which is also what a GPU runs."""

import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from models.layers.balls import interpolate
from models.layers.dense import Dense, linear
from models.layers.edge import EdgeMax, _CompiledEdgeMax, plain_edge_max
from models.layers.graph import feature_neighbours
from models.phytonet.pooling import graph_max, plain_graph_max

sizes = st.integers(1, 70)


def assert_same_values_and_gradients(ours, plain, inputs):
    wanted = [tensor.requires_grad_() for tensor in inputs if tensor.requires_grad]
    results = ours(*inputs), plain(*inputs)
    upstream = torch.randn_like(results[1])
    assert_close(*results, atol=1e-4, rtol=1e-4)
    assert_close(*(torch.autograd.grad(result, wanted, upstream) for result in results), atol=1e-3, rtol=1e-3)


@given(sizes, sizes, sizes, st.booleans())
def test_linear(rows, inputs, outputs, relu):
    torch.manual_seed(rows)
    x, weight, bias = torch.randn(2, rows, inputs), torch.randn(outputs, inputs), torch.randn(outputs)
    expected = x @ weight.T + bias
    with torch.no_grad():
        assert_close(linear(x, weight, bias, relu), expected.relu() if relu else expected, atol=1e-4, rtol=1e-4)


def test_linear_on_a_processor_without_wide_vectors(tmp_path):
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    script = """
import torch
from models.layers import dense, tiles
torch.set_grad_enabled(False)
x, weight, bias = torch.randn(13, 7), torch.randn(21, 7), torch.randn(21)
assert tiles.WIDTH == 8
torch.testing.assert_close(dense.linear(x, weight, bias), x @ weight.T + bias)
"""
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


def test_folded_batch_norm_follows_further_training():
    torch.manual_seed(0)
    layer, x = Dense(5, 7), torch.randn(40, 5) * 3 + 1
    for _ in range(2):
        layer.train()(x)
        with torch.no_grad():
            assert_close(layer.eval()(x), layer.norm(layer.linear(x)).relu())


@given(st.integers(1, 12), st.integers(1, 30), sizes, sizes)
def test_edge_max(centres, k, hidden, outputs):
    torch.manual_seed(k)
    a, b, weight, bias = (
        torch.randn(shape, requires_grad=True)
        for shape in ((2, centres, hidden), (2, 40, hidden), (outputs, hidden), (outputs,))
    )
    neighbours = torch.randint(40, (2, centres, k), dtype=torch.int32)
    assert_same_values_and_gradients(_CompiledEdgeMax.apply, plain_edge_max, (a, b, neighbours, weight, bias))


def test_edge_statistics_are_those_of_all_edges():
    torch.manual_seed(0)
    layer, a, b = EdgeMax(4, 4), torch.randn(1, 4000, 4) + 2, torch.randn(1, 4000, 4) * 3
    neighbours = torch.randint(4000, (1, 4000, 5), dtype=torch.int32)
    for _ in range(80):
        layer(a, b, neighbours)
    edges = (a[0, :, None] + b[0, neighbours[0]]).flatten(0, 1)
    assert_close(layer.norm.running_mean, edges.mean(0), atol=0.05, rtol=0)
    assert_close(layer.norm.running_var, edges.var(0), atol=0, rtol=0.03)


@given(sizes, st.sampled_from([16, 48, 64]))
def test_graph_max(nodes, channels):
    torch.manual_seed(nodes)
    x, weight = torch.randn(nodes, channels, requires_grad=True), torch.randn(channels, 16, requires_grad=True)
    neighbours, edges = torch.randint(nodes, (nodes, 16), dtype=torch.int32), torch.randn(nodes, 16, 16)
    assert_same_values_and_gradients(graph_max, plain_graph_max, (x, neighbours, edges, weight))


@given(st.integers(1, 700), st.integers(1, 9), st.integers(1, 140), st.sampled_from(["plain", "ties", "all equal"]))
def test_feature_neighbours(points, channels, k, kind):
    torch.manual_seed(points)
    x = torch.randn(2, points, channels) + 50
    x = {"plain": x, "ties": x.round(), "all equal": x * 0}[kind]
    distances = torch.cdist(x.double(), x.double()).square()
    found = feature_neighbours(x, k).long()
    expected = distances.topk(min(k, points), largest=False).values
    assert_close(distances.gather(2, found).sort().values, expected, atol=1e-4, rtol=0)
    assert (found.sort().values.diff() > 0).all()


def test_interpolation_weighs_by_inverse_squared_distance():
    pos = torch.tensor([[[1.0, 0, 0], [0, 2, 0], [0, 0, 2], [9, 9, 9]]])
    x = torch.tensor([[[6.0], [12], [18], [1000]]])
    assert interpolate(x, pos, torch.zeros(1, 1, 3)).item() == pytest.approx((6 + 12 / 4 + 18 / 4) / 1.5)
