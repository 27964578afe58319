"""MASPC_Transform: Engel et al.'s Point Transformer with a position code and a loss that separates attention heads."""

from typing import Any, ClassVar, Self

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from models.blocks import BlockNetwork, BlockSettings
from models.config import ModelInfo
from models.layers.attention import Attention
from models.layers.balls import BallPool, ball_query, farthest_first, interpolate
from models.layers.dense import Dense, Linear, gather, mlp
from models.recipe import Recipe


class MASPCSettings(BlockSettings):
    """What the paper leaves open, and its ablations.

    Attributes:
        width: Of the features that attention works on.
        code_width: Of each part of a ball's code in the first PC-MSG.
        radii: The three radii of the first PC-MSG, in a block's unit ball. The second has them 2.5 times as large.
        neighbours: The points in each of those balls.
        sortnets: The number of PC-SortNets, each of which picks `top_k` points.
        separation: The weight of the separation loss.
    """

    width: int = Field(default=96, ge=1, le=2048)
    heads: int = Field(default=4, ge=1)
    code_width: int = Field(default=32, ge=1, le=512)
    radii: tuple[float, float, float] = (0.04, 0.08, 0.16)
    neighbours: tuple[int, int, int] = (8, 16, 24)
    sortnets: int = Field(default=4, ge=1, le=64)
    top_k: int = Field(default=8, ge=1)
    sort_radius: float = Field(default=0.3, gt=0)
    sort_neighbours: int = Field(default=16, ge=1, le=255)
    relative_code: bool = True
    absolute_code: bool = True
    separation: float = Field(default=0.1, ge=0)

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if (
            self.width % self.heads
            or min(self.radii) <= 0
            or not 1 <= min(self.neighbours) <= max(self.neighbours) < 256
        ):
            raise ValueError("heads must divide width, radii must be positive, and neighbours from 1 to 255")
        return self


class CodedBall(nn.Module):
    """A ball's pooled features, joined with its position code (Equation 5).

    The relative code is an MLP of (P_i, P_i - P_ij), and the absolute code one of (P_i, P_ij).
    Shapes: x (B, N, inputs), pos (B, N, 3), centres (B, M, 3) -> (B, M, outputs).
    """

    def __init__(self, inputs: int, width: int, radius: float, k: int, settings: MASPCSettings) -> None:
        super().__init__()
        self.radius, self.k = radius, k
        self.features = BallPool(inputs, width, radius)
        code = settings.code_width
        self.relative = BallPool(0, code, radius, own_inputs=3) if settings.relative_code else None
        self.absolute = BallPool(3, code, None, own_inputs=3) if settings.absolute_code else None
        self.outputs = width + code * (settings.relative_code + settings.absolute_code)

    def forward(self, x: Tensor, pos: Tensor, centres: Tensor) -> Tensor:
        ball = ball_query(pos, centres, self.radius, self.k)
        parts = [self.features(x, pos, centres[..., :0], centres, ball)]
        if self.relative:
            parts.append(self.relative(pos[..., :0], pos, centres, centres, ball))
        if self.absolute:
            parts.append(self.absolute(pos, pos, centres, centres, ball))
        return torch.cat(parts, dim=-1)


class MultiScaleGrouping(nn.Module):
    """PC-MSG: coded balls of three radii around each centre, fused: (B, N, inputs) -> (B, M, width)."""

    def __init__(self, inputs: int, ball_width: int, reach: float, settings: MASPCSettings) -> None:
        super().__init__()
        balls = [
            CodedBall(inputs, ball_width, radius * reach, k, settings)
            for radius, k in zip(settings.radii, settings.neighbours, strict=True)
        ]
        self.balls = nn.ModuleList(balls)
        self.fuse = Dense(sum(ball.outputs for ball in balls), settings.width)

    def forward(self, x: Tensor, pos: Tensor, centres: Tensor) -> Tensor:
        return self.fuse(torch.cat([ball(x, pos, centres) for ball in self.balls], dim=-1))


class SortNets(nn.Module):
    """PC-SortNets: each scores the points and describes the balls around its top k: (B, N, C) -> (B, nets * k, C)."""

    def __init__(self, settings: MASPCSettings) -> None:
        super().__init__()
        width, self.top_k = settings.width, settings.top_k
        self.score = nn.Sequential(Dense(width, width // 2 + 1), Linear(width // 2 + 1, settings.sortnets))
        self.ball = CodedBall(width, width, settings.sort_radius, settings.sort_neighbours, settings)
        self.fuse = Dense(self.ball.outputs + width + 4, width)

    def forward(self, x: Tensor, pos: Tensor) -> Tensor:
        top = self.score(x).float().mT.topk(min(self.top_k, x.shape[1]))
        rows, scores = top.indices.flatten(1), top.values.flatten(1)[..., None]
        centres = gather(pos, rows)
        # The scores go on as a feature, since the choice of rows alone would give their layers no gradient.
        return self.fuse(torch.cat([self.ball(x, pos, centres), gather(x, rows), centres, scores.tanh()], dim=-1))


class MASPC(BlockNetwork):
    """A global branch of PC-MSG and a local one of PC-SortNets, joined by attention that every point then queries."""

    settings_type = MASPCSettings
    recipe = Recipe(optimizer="muon", learning_rate=0.004, weight_decay=0.03)
    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "paper": {
            **{"blocks": "cubes", "align": False, "variety": 0, "batch_size": 16},
            **{"optimizer": "adam", "schedule": "constant", "learning_rate": 0.001, "weight_decay": 0},
            **{"width": 512, "heads": 8, "code_width": 64, "radii": (0.1, 0.2, 0.4), "neighbours": (16, 32, 64)},
            **{"sortnets": 10, "top_k": 16, "sort_neighbours": 64},
        },
        "point-transformer": {"relative_code": False, "absolute_code": False, "separation": 0},
        "no-relative-code": {"relative_code": False},
        "no-separation-loss": {"separation": 0},
    }

    def __init__(self, info: ModelInfo) -> None:
        super().__init__(info)
        settings = self.settings
        width, code_width = settings.width, settings.code_width
        self.embed = Dense(self.inputs, code_width // 2 + 1)
        self.fine = MultiScaleGrouping(code_width // 2 + 1, code_width, 1, settings)
        self.coarse = MultiScaleGrouping(width, 2 * code_width, 2.5, settings)
        self.sortnets = SortNets(settings)
        self.global_self, self.local_self, self.local_global, self.cross = (
            Attention(width, settings.heads) for _ in range(4)
        )
        self.propagate = Dense(2 * width, width)
        self.point = Dense(self.inputs + width, width)
        self.head = mlp(width, width)
        self.classify = Linear(width, self.outputs)

    def forward(self, x: Tensor, scored: int | None = None) -> Tensor:
        ordered = farthest_first(x)
        pos, size = ordered[..., :3], self.settings.block_size
        fine_pos, coarse_pos = pos[:, : size * 3 // 8], pos[:, : size // 16]
        fine = self.fine(self.embed(ordered), pos, fine_pos)
        overall = self.global_self(self.coarse(fine, fine_pos, coarse_pos))
        local = self.local_self(self.sortnets(overall, coarse_pos))
        joined = self.local_global(local, overall)

        fine = self.propagate(torch.cat([fine, interpolate(overall, coarse_pos, fine_pos)], dim=-1))
        x = x[:, :scored]
        points = self.point(torch.cat([x, interpolate(fine, fine_pos, x[..., :3])], dim=-1))
        return self.classify(self.head(self.cross(points, joined)))

    def similarity(self) -> Tensor:
        """The mean head similarity of all attention modules in the last training pass."""
        attentions = (module for module in self.modules() if isinstance(module, Attention))
        return torch.stack([module.similarity for module in attentions if module.similarity is not None]).mean()

    def loss(self, examples: list[Any], class_weights: Tensor) -> Tensor:
        return super().loss(examples, class_weights) + self.settings.separation * self.similarity()
