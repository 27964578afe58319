"""The layers of phytonet: a U-Net over a pyramid of graphs, and a head that tells whether an edge stays on one leaf."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from models.layers.dense import Dense, Linear
from models.phytonet.pooling import graph_max
from models.phytonet.pyramid import LEVEL_CHANNELS
from models.phytonet.shape import EDGE_CHANNELS


class Graph(NamedTuple):
    """A `Level` as tensors."""

    neighbours: Tensor
    edges: Tensor
    shapes: Tensor
    parents: Tensor
    seeds: Tensor


class GraphBlock(nn.Module):
    """x_i + MLP(x_i, max_j (V x_j + W edge_ij)): (N, width) -> (N, width)."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.message = Linear(width, width)
        self.edge_weight = nn.Parameter(torch.empty(width, EDGE_CHANNELS).uniform_(-0.5, 0.5))
        self.update = nn.Sequential(Dense(2 * width, hidden), Linear(hidden, width))

    def forward(self, x: Tensor, graph: Graph) -> Tensor:
        pooled = graph_max(self.message(x), graph.neighbours, graph.edges, self.edge_weight)
        return x + self.update(torch.cat([x, pooled], dim=1))


class UNet(nn.Module):
    """Two blocks at each level on the way down, and one on the way up. Gives each level's features, finest first."""

    def __init__(self, features: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.enter = nn.ModuleList(
            Dense(LEVEL_CHANNELS + inputs, width, relu=False) for inputs, width in pairwise((features, *widths))
        )
        # Most nodes are on the finest level, so it is kept narrow.
        sizes = [(width, width * (2 if level else 1)) for level, width in enumerate(widths)]
        self.first, self.second = (nn.ModuleList(GraphBlock(*size) for size in sizes) for _ in range(2))
        self.lower = nn.ModuleList(Dense(coarse, fine, relu=False) for fine, coarse in pairwise(widths))
        self.last = nn.ModuleList(GraphBlock(*size) for size in sizes[:-1])

    def forward(self, x: Tensor, graphs: list[Graph]) -> list[Tensor]:
        stages = []
        for graph, enter, first, second in zip(graphs, self.enter, self.first, self.second, strict=True):
            stages.append(second(first(enter(torch.cat([graph.shapes, x], dim=1)), graph), graph))
            x = stages[-1].index_select(0, graph.seeds)
        for level in reversed(range(len(self.last))):
            from_above = self.lower[level](stages[level + 1]).index_select(0, graphs[level].parents)
            stages[level] = self.last[level](stages[level] + from_above, graphs[level])
        return stages


class SameLeaf(nn.Module):
    """The logit that both ends of an edge lie on one leaf, from their features and the edge's shape.

    Shapes: x (N, width), sources (E,) nodes, slots (E,) places among their neighbours -> (E,).
    """

    def __init__(self, width: int, hidden: int = 32) -> None:
        super().__init__()
        self.describe = nn.Sequential(Dense(width, 2 * hidden), Linear(2 * hidden, hidden))
        verdict = nn.Linear(hidden, 1)
        self.judge = nn.Sequential(Dense(2 * hidden + EDGE_CHANNELS, hidden), verdict)
        nn.init.constant_(verdict.bias, 3.0)  # Until it has seen leaves apart, whatever touches is one leaf.

    def forward(self, x: Tensor, graph: Graph, sources: Tensor, slots: Tensor) -> Tensor:
        x, edges = self.describe(x), sources * graph.neighbours.shape[1] + slots
        own, other = x.index_select(0, sources), x.index_select(0, graph.neighbours.flatten()[edges])
        shapes = graph.edges.flatten(0, 1).index_select(0, edges).to(x.dtype)
        return self.judge(torch.cat([own + other, (own - other).abs(), shapes], dim=1))[:, 0]
