"""phytonet's one operation on a graph: out_i = max_j (x_j + W edge_ij)."""

from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor

from kdss.parallel import in_parallel
from models.layers.dense import as_array
from models.layers.lanes import LANES, add_scaled, full, load, store, where_greater
from models.layers.tiles import WIDTH, multiply, pack
from models.phytonet.shape import EDGE_CHANNELS


def graph_max(x: Tensor, neighbours: Tensor, edges: Tensor, weight: Tensor) -> Tensor:
    """Shapes: x (N, C), neighbours (N, K) int32, edges (N, K, EDGE_CHANNELS), weight (C, EDGE_CHANNELS) -> (N, C).

    C must be a multiple of 16.
    """
    pool = _CompiledGraphMax.apply if x.is_cpu else plain_graph_max
    return pool(x, neighbours, edges, weight)


def plain_graph_max(x: Tensor, neighbours: Tensor, edges: Tensor, weight: Tensor) -> Tensor:
    """The formula as it stands, for GPUs."""
    return (x[neighbours] + edges @ weight.T).max(dim=1).values


class _CompiledGraphMax(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, neighbours: Tensor, edges: Tensor, weight: Tensor) -> Tensor:
        out, winners = np.empty(x.shape, np.float32), np.empty(x.shape, np.uint8)
        context.arrays = neighbours.numpy(), edges.flatten(0, 1).numpy(), winners
        panels = pack(as_array(weight), np.zeros(len(weight), np.float32))
        in_parallel(_forward, len(x), *context.arrays, as_array(x), panels, out, grain=1000)
        return torch.from_numpy(out).to(x.dtype)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        by_x, by_weight = np.zeros(gradient.shape, np.float32), np.zeros((gradient.shape[1], EDGE_CHANNELS), np.float32)
        _backward(*context.arrays, as_array(gradient), by_x, by_weight)
        return torch.from_numpy(by_x), None, None, torch.from_numpy(by_weight)


@njit(cache=True, nogil=True)
def _forward(
    start: int,
    stop: int,
    neighbours: np.ndarray,
    edges: np.ndarray,
    winners: np.ndarray,
    x: np.ndarray,
    panels: np.ndarray,
    out: np.ndarray,
) -> None:
    k, channels = neighbours.shape[1], x.shape[1]
    messages, slots = np.empty((k, len(panels) * WIDTH), np.float32), np.empty((1, channels), np.float32)
    for node in range(start, stop):
        multiply(0, k, edges[node * k :], panels, -np.inf, messages)
        for column in range(0, channels, LANES):
            best, winner = full(-np.inf), full(0)
            for slot in range(k):
                message = add_scaled(load(messages, slot, column), load(x, neighbours[node, slot], column), 1)
                winner = where_greater(message, best, full(slot), winner)
                best = where_greater(message, best, message, best)
            store(out, node, column, best)
            store(slots, 0, column, winner)
        for channel in range(channels):
            winners[node, channel] = np.int32(slots[0, channel])


@njit(cache=True, nogil=True)
def _backward(
    neighbours: np.ndarray,
    edges: np.ndarray,
    winners: np.ndarray,
    gradient: np.ndarray,
    by_x: np.ndarray,
    by_weight: np.ndarray,
) -> None:
    k = neighbours.shape[1]
    for node in range(len(neighbours)):
        for channel in range(gradient.shape[1]):
            slot, change = winners[node, channel], gradient[node, channel]
            by_x[np.uint32(neighbours[node, slot]), channel] += change
            for column in range(0, EDGE_CHANNELS, LANES):
                edge = load(edges, node * k + slot, column)
                store(by_weight, channel, column, add_scaled(load(by_weight, channel, column), edge, change))
