"""Layers that act on each point alone."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from kdss.parallel import in_parallel
from models.layers.tiles import WIDTH, multiply, pack


def as_array(tensor: Tensor) -> np.ndarray:
    """A CPU tensor as a contiguous float32 array, for a kernel."""
    return tensor.detach().float().contiguous().numpy()


def linear(x: Tensor, weight: Tensor, bias: Tensor, relu: bool = False) -> Tensor:
    """`x @ weight.T + bias` over the last axis, then a ReLU if asked. Inference on the CPU does both in one pass."""
    if not x.is_cpu or torch.is_grad_enabled():
        out = nn.functional.linear(x, weight, bias)
        return out.relu_() if relu else out
    rows, panels = as_array(x).reshape(-1, x.shape[-1]), pack(as_array(weight), as_array(bias))
    product = np.empty((len(rows), len(panels) * WIDTH), np.float32)
    grain = 20_000_000 // panels.size + 1
    in_parallel(multiply, len(rows), rows, panels, 0.0 if relu else -np.inf, product, grain=grain)
    return torch.from_numpy(product)[:, : len(weight)].unflatten(0, x.shape[:-1])


class Linear(nn.Linear):
    """`nn.Linear` through the faster `linear`."""

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


class Dense(nn.Module):
    """Linear, batch normalisation and ReLU: (..., inputs) -> (..., outputs). Inference folds them into one step."""

    def __init__(self, inputs: int, outputs: int, relu: bool = True) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias=False)
        self.norm = nn.BatchNorm1d(outputs, momentum=0.05)
        self.relu = relu

    def forward(self, x: Tensor) -> Tensor:
        if self.training and x.numel() > x.shape[-1]:
            out = self.norm(self.linear(x.reshape(-1, x.shape[-1])))
            return (out.relu_() if self.relu else out).unflatten(0, x.shape[:-1])
        scale, shift = norm_as_affine(self.norm, self.norm.running_mean, self.norm.running_var)
        return linear(x, self.linear.weight * scale[:, None], shift, self.relu)


def norm_as_affine(norm: nn.BatchNorm1d, mean: Tensor | None, variance: Tensor | None) -> tuple[Tensor, Tensor]:
    """The scale and shift that batch normalisation amounts to with these statistics."""
    assert mean is not None and variance is not None
    scale = norm.weight * torch.rsqrt(variance + norm.eps)
    return scale, norm.bias - mean * scale


def mlp(*widths: int) -> nn.Sequential:
    """`Dense` layers from the first width to the last."""
    return nn.Sequential(*(Dense(inputs, outputs) for inputs, outputs in pairwise(widths)))


def gather(x: Tensor, rows: Tensor) -> Tensor:
    """(B, ..., C): the (B, ...) `rows` of each block of (B, N, C) `x`."""
    first_rows = torch.arange(len(x), device=x.device).mul(x.shape[1]).view(-1, *[1] * (rows.ndim - 1))
    return x.flatten(0, 1).index_select(0, (rows + first_rows).flatten()).unflatten(0, rows.shape)
