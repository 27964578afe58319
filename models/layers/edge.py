"""The edge convolution that DGCNN, PointNet++ and MASPC_Transform are built on."""

from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn

from kdss.parallel import in_parallel
from models.layers.dense import as_array, gather, norm_as_affine
from models.layers.tiles import WIDTH, multiply, pack


class EdgeMax(nn.Module):
    """A two-layer MLP on each edge, then the maximum over a centre's edges:

        out_i = max_j W relu(norm(a_i + b_j)) + bias

    A first layer that is linear in both ends of an edge splits into a centre's term `a` and a neighbour's term `b`,
    so the caller applies it once per point instead of once per edge.

    Shapes: a (B, M, hidden), b (B, N, hidden), neighbours (B, M, K) int32 -> (B, M, outputs).
    """

    def __init__(self, hidden: int, outputs: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(hidden)
        self.linear = nn.Linear(hidden, outputs)

    def forward(self, a: Tensor, b: Tensor, neighbours: Tensor) -> Tensor:
        mean, variance = self.norm.running_mean, self.norm.running_var
        if self.training and a.numel() > a.shape[-1]:
            # One edge of each centre is a large enough sample for the batch's statistics.
            slots = torch.randint(neighbours.shape[2], (*a.shape[:2], 1), device=a.device)
            edges = (a + gather(b, neighbours.gather(2, slots)[..., 0])).flatten(0, 1)
            mean = edges.mean(0)
            variance = (edges - mean).square().mean(0)
            for running, batch in ((self.norm.running_mean, mean), (self.norm.running_var, variance)):
                assert running is not None
                running.lerp_(batch.detach(), 0.1)
        scale, shift = norm_as_affine(self.norm, mean, variance)
        pool = _CompiledEdgeMax.apply if a.is_cpu else plain_edge_max
        return pool(torch.addcmul(shift, a, scale), b * scale, neighbours, self.linear.weight, self.linear.bias)


def plain_edge_max(a: Tensor, b: Tensor, neighbours: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """The formula as it stands, for GPUs."""
    return nn.functional.linear((a[:, :, None] + gather(b, neighbours)).relu(), weight, bias).max(dim=2).values


class _CompiledEdgeMax(torch.autograd.Function):
    """Never stores the edges, and sends gradients only along those that won a maximum."""

    @staticmethod
    def forward(context: Any, a: Tensor, b: Tensor, neighbours: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        inputs = as_array(a), as_array(b), neighbours.contiguous().numpy()
        out = np.empty((*a.shape[:2], len(weight)), np.float32)
        winners = np.empty(out.shape, np.uint8)
        panels = pack(as_array(weight), as_array(bias))
        in_parallel(_forward, a.shape[0] * a.shape[1], *inputs, panels, out, winners, grain=256)
        context.arrays = *inputs, as_array(weight), winners
        return torch.from_numpy(out)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        a, b, _, weight, _ = context.arrays
        by_a, by_b, by_weight = np.zeros_like(a), np.zeros_like(b), np.zeros((len(a), *weight.shape), np.float32)
        in_parallel(_backward, len(a), *context.arrays, as_array(gradient), by_a, by_b, by_weight)
        by_bias = gradient.sum((0, 1))
        return torch.from_numpy(by_a), torch.from_numpy(by_b), None, torch.from_numpy(by_weight.sum(0)), by_bias


@njit(cache=True, inline="always")
def column_maxima(values: np.ndarray, maxima: np.ndarray, winners: np.ndarray) -> None:
    """Write the maximum of each of the first C columns of `values`, and its row, to (C,) `maxima` and `winners`."""
    for column in range(len(maxima)):
        maxima[column], winners[column] = values[0, column], 0
    for row in range(1, len(values)):
        for column in range(len(maxima)):
            value, best, winner = values[row, column], maxima[column], winners[column]
            maxima[column], winners[column] = (value, np.uint8(row)) if value > best else (best, winner)


@njit(cache=True, inline="always")
def _hidden_layer(a: np.ndarray, b: np.ndarray, neighbours: np.ndarray, hidden: np.ndarray) -> None:
    for slot in range(len(neighbours)):
        neighbour = neighbours[slot]
        for unit in range(len(a)):
            hidden[slot, unit] = max(a[unit] + b[neighbour, unit], np.float32(0))


@njit(cache=True, nogil=True, fastmath=True)
def _forward(
    start: int,
    stop: int,
    a: np.ndarray,
    b: np.ndarray,
    neighbours: np.ndarray,
    panels: np.ndarray,
    out: np.ndarray,
    winners: np.ndarray,
) -> None:
    _, centres, k = neighbours.shape
    hidden, edges = np.empty((k, a.shape[2]), np.float32), np.empty((k, len(panels) * WIDTH), np.float32)
    for index in range(start, stop):
        block, centre = divmod(index, centres)
        _hidden_layer(a[block, centre], b[block], neighbours[block, centre], hidden)
        multiply(0, k, hidden, panels, -3e38, edges)
        column_maxima(edges, out[block, centre], winners[block, centre])


@njit(cache=True, nogil=True, fastmath=True)
def _backward(
    start: int,
    stop: int,
    a: np.ndarray,
    b: np.ndarray,
    neighbours: np.ndarray,
    weight: np.ndarray,
    winners: np.ndarray,
    gradient: np.ndarray,
    by_a: np.ndarray,
    by_b: np.ndarray,
    by_weight: np.ndarray,
) -> None:
    k, units = neighbours.shape[2], a.shape[2]
    hidden, by_hidden = np.empty((k, units), np.float32), np.zeros((k, units), np.float32)
    for block in range(start, stop):
        for centre in range(a.shape[1]):
            _hidden_layer(a[block, centre], b[block], neighbours[block, centre], hidden)
            for column in range(len(weight)):
                slot, change = winners[block, centre, column], gradient[block, centre, column]
                for unit in range(units):
                    by_weight[block, column, unit] += change * hidden[slot, unit]
                    by_hidden[slot, unit] += change * weight[column, unit]
            for slot in range(k):
                neighbour = neighbours[block, centre, slot]
                for unit in range(units):
                    change = by_hidden[slot, unit] * np.float32(hidden[slot, unit] > 0)
                    by_a[block, centre, unit] += change
                    by_b[block, neighbour, unit] += change
                    by_hidden[slot, unit] = 0
