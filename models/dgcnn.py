"""DGCNN (Wang et al., 2019) as OmniPlantSeg sets it up."""

from typing import Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from models.blocks import BlockNetwork, BlockSettings
from models.config import ModelInfo
from models.layers.dense import Dense, Linear, linear
from models.layers.edge import EdgeMax
from models.layers.graph import feature_neighbours
from models.recipe import Recipe


class DynamicEdgeConv(nn.Module):
    """out_i = max_j MLP(x_i, x_j - x_i) over the k nearest points j in feature space: (B, N, C) -> (B, N, 64)."""

    def __init__(self, inputs: int, k: int, width: int = 64) -> None:
        super().__init__()
        self.k = k
        self.first = nn.Linear(2 * inputs, width)
        self.edges = EdgeMax(width, width)
        # Neighbours differ little, and at the usual scale x_i would drown their shape.
        bound = (2 * inputs) ** -0.5 / 8
        nn.init.uniform_(self.first.weight[:, :inputs], -bound, bound)

    def forward(self, x: Tensor) -> Tensor:
        own, difference = self.first.weight.chunk(2, dim=1)
        with torch.autocast(x.device.type, enabled=False):  # The two terms nearly cancel, so they need every digit.
            a = linear(x.float(), own - difference, self.first.bias)
            b = linear(x.float(), difference, torch.zeros_like(self.first.bias))
        return self.edges(a, b, feature_neighbours(x, self.k))


class DGCNNSettings(BlockSettings):
    """`k` neighbours for each edge convolution, and the dropout of the head."""

    k: int = Field(default=30, ge=1, le=255)
    dropout: float = Field(default=0.3, ge=0, lt=1)


class DGCNN(BlockNetwork):
    """Three edge convolutions, each on a new graph, joined into a 192-1024-256-128 head."""

    settings_type = DGCNNSettings
    recipe = Recipe(optimizer="adam", schedule="plateau", learning_rate=0.0081)
    presets: ClassVar[dict[str, dict[str, Any]]] = {"paper": {"align": False, "variety": 0, "batch_size": 32}}

    def __init__(self, info: ModelInfo) -> None:
        super().__init__(info)
        self.convolutions = nn.ModuleList(DynamicEdgeConv(inputs, self.settings.k) for inputs in (self.inputs, 64, 64))
        self.head = nn.ModuleList([Dense(192, 1024), Dense(1024, 256), Dense(256, 128)])
        self.dropout = nn.Dropout(self.settings.dropout)
        self.classify = Linear(128, self.outputs)

    def forward(self, x: Tensor, scored: int | None = None) -> Tensor:
        stages = []
        for convolution in self.convolutions:
            x = convolution(x)
            stages.append(x[:, :scored])
        x = torch.cat(stages, dim=-1)
        for layer in self.head:
            x = self.dropout(layer(x))
        return self.classify(x)
