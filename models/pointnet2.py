"""PointNet++ (Qi et al., 2017) with multi-scale grouping."""

from typing import Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn

from models.blocks import BlockNetwork, BlockSettings
from models.config import ModelInfo
from models.layers.balls import BallPool, ball_query, farthest_first, interpolate
from models.layers.dense import Dense, Linear, mlp
from models.recipe import Recipe

# Per level: the share of a block's points that are centres, the smaller radius, and the width as a multiple.
_LEVELS = ((2, 0.05, 1), (8, 0.1, 2), (32, 0.2, 3), (128, 0.4, 4))


class SetAbstraction(nn.Module):
    """Pools a ball of 16 points and one twice as wide of 32 around each centre: (B, N, C) -> (B, M, 2 * width)."""

    def __init__(self, inputs: int, width: int, radius: float) -> None:
        super().__init__()
        self.balls = ((radius, 16), (2 * radius, 32))
        self.pools = nn.ModuleList(BallPool(inputs, width, radius) for radius, _ in self.balls)
        self.fuse = Dense(2 * width, 2 * width)

    def forward(self, x: Tensor, pos: Tensor, centres: Tensor) -> Tensor:
        pooled = [
            pool(x, pos, centres[..., :0], centres, ball_query(pos, centres, *ball))
            for pool, ball in zip(self.pools, self.balls, strict=True)
        ]
        return self.fuse(torch.cat(pooled, dim=-1))


class PointNet2Settings(BlockSettings):
    """`width` is that of the first level's balls."""

    width: int = Field(default=32, ge=1, le=1024)


class PointNet2(BlockNetwork):
    """Four levels of set abstraction down to 16 centres, and feature propagation back to every point."""

    settings_type = PointNet2Settings
    recipe = Recipe(optimizer="muon", learning_rate=0.005, weight_decay=0.03)
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "paper": {"align": False, "variety": 0, "width": 64, "optimizer": "adam", "learning_rate": 0.001}
    }

    def __init__(self, info: ModelInfo) -> None:
        super().__init__(info)
        width = self.settings.width
        widths = [self.inputs, *(2 * width * multiple for _, _, multiple in _LEVELS)]
        self.down = nn.ModuleList(
            SetAbstraction(inputs, width * multiple, radius)
            for inputs, (_, radius, multiple) in zip(widths, _LEVELS, strict=False)
        )
        self.up = nn.ModuleList(
            mlp(widths[level] + widths[level + 1], widths[level], widths[level]) for level in (3, 2, 1)
        )
        self.head = mlp(self.inputs + widths[1], widths[1], widths[1])
        self.classify = Linear(widths[1], self.outputs)

    def forward(self, x: Tensor, scored: int | None = None) -> Tensor:
        ordered = farthest_first(x)
        features, pos, skips = ordered, ordered[..., :3], []
        for layer, (share, _, _) in zip(self.down, _LEVELS, strict=True):
            centres = pos[:, : max(1, self.settings.block_size // share)]
            features, pos = layer(features, pos, centres), centres
            skips.append((features, pos))
        skips = [*skips[-2::-1], (x[:, :scored], x[:, :scored, :3])]
        for layer, (skip, targets) in zip([*self.up, self.head], skips, strict=True):
            features, pos = layer(torch.cat([skip, interpolate(features, pos, targets)], dim=-1)), targets
        return self.classify(features)
