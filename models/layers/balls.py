"""Grouping by ball query and interpolation back, as PointNet++ introduced them."""

import numpy as np
import torch
from torch import Tensor, nn

import kdss
from models.layers.dense import as_array, gather, linear
from models.layers.edge import EdgeMax


def farthest_first(x: Tensor) -> Tensor:
    """Reorder (B, N, C) points, whose first three channels are positions, so that every prefix is an even sample.

    Nothing after this depends on the order in which they came.
    """
    order = torch.from_numpy(kdss.farthest_first(as_array(x[..., :3].cpu()))).to(x.device)
    return gather(x, order)


def ball_query(pos: Tensor, centres: Tensor, radius: float, k: int) -> Tensor:
    """(B, M, k) int32 rows of (B, N, 3) `pos` around (B, M, 3) `centres`."""
    return torch.from_numpy(kdss.ball_query(as_array(pos.cpu()), as_array(centres.cpu()), radius, k)).to(pos.device)


def interpolate(x: Tensor, pos: Tensor, targets: Tensor) -> Tensor:
    """(B, N, C): the (B, M, C) features at (B, M, 3) `pos`, carried to (B, N, 3) `targets` from their three nearest."""
    blocks = zip(as_array(pos.cpu()), as_array(targets.cpu()), strict=True)
    rows = torch.from_numpy(np.stack([kdss.nearest(known, wanted, 3) for known, wanted in blocks])).to(x.device)
    weights = 1 / ((gather(pos, rows) - targets[:, :, None]).square().sum(-1) + 1e-8)
    weights = (weights / weights.sum(-1, keepdim=True)).to(x.dtype)
    rows = rows + torch.arange(len(x), device=x.device)[:, None, None] * x.shape[1]
    blended = nn.functional.embedding_bag(
        rows.flatten(0, 1), x.flatten(0, 1), per_sample_weights=weights.flatten(0, 1), mode="sum"
    )
    return blended.unflatten(0, targets.shape[:2])


class BallPool(nn.Module):
    """A small PointNet on each ball: out_i = max_j MLP(own_i, x_j, (pos_j - centre_i) / radius).

    Any of the three inputs can be left out, with a width of 0 or without a radius.

    Shapes: x (B, N, inputs), pos (B, N, 3), own (B, M, own_inputs), centres (B, M, 3), ball (B, M, K)
    -> (B, M, width).
    """

    def __init__(self, inputs: int, width: int, radius: float | None, own_inputs: int = 0) -> None:
        super().__init__()
        self.radius = radius
        self.widths = [own_inputs, inputs, 3 if radius else 0]
        self.first = nn.Linear(sum(self.widths), width, bias=False)
        self.edges = EdgeMax(width, width)
        if radius:
            nn.init.uniform_(self.first.weight[:, -3:].detach(), -0.5, 0.5)  # Three offsets among many features.

    def forward(self, x: Tensor, pos: Tensor, own: Tensor, centres: Tensor, ball: Tensor) -> Tensor:
        of_own, of_x, of_offset = self.first.weight.split(self.widths, dim=1)
        if self.radius:
            own, x = torch.cat([own, centres / -self.radius], -1), torch.cat([x, pos / self.radius], -1)
            of_own, of_x = torch.cat([of_own, of_offset], 1), torch.cat([of_x, of_offset], 1)
        no_bias = of_x.new_zeros(len(of_x))
        with torch.autocast(x.device.type, enabled=False):  # The two position terms nearly cancel.
            a, b = linear(own.float(), of_own, no_bias), linear(x.float(), of_x, no_bias)
        return self.edges(a, b, ball)
