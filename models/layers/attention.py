"""MASPC_Transform's multi-head attention and its separation loss."""

import torch
from torch import Tensor, nn

from models.layers.dense import Linear


def head_similarity(heads: Tensor) -> Tensor:
    """Equation 6 without its minus sign, which would draw the heads together: sum over i != j of |cos(F_i, F_j)| / n².

    `heads` is (B, n, points, width). The result is the mean over the batch.
    """
    count = heads.shape[1]
    with torch.autocast(heads.device.type, enabled=False):
        directions = nn.functional.normalize(heads.flatten(2).float(), dim=-1)
        cosines = (directions @ directions.mT).abs() * (1 - torch.eye(count, device=heads.device))
    return cosines.sum((1, 2)).mean() / count**2


class Attention(nn.Module):
    """Equations 1 and 2: S = LayerNorm(X + Multihead(X, Y, Y)), out = LayerNorm(S + MLP(S)).

    Shapes: x (B, N, width), y (B, M, width) -> (B, N, width). Without `y` it is self-attention.
    In training, `similarity` holds the last pass's `head_similarity`.
    """

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.value, self.join = (Linear(width, width) for _ in range(3))
        self.key = nn.Linear(width, width, bias=False)  # Softmax would cancel a bias.
        self.feed_forward = nn.Sequential(Linear(width, 2 * width), nn.ReLU(), Linear(2 * width, width))
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.similarity: Tensor | None = None

    def forward(self, x: Tensor, y: Tensor | None = None) -> Tensor:
        y = x if y is None else y
        query, key, value = (
            part.unflatten(-1, (self.heads, -1)).transpose(1, 2) for part in (self.query(x), self.key(y), self.value(y))
        )
        heads = nn.functional.scaled_dot_product_attention(query, key, value)
        self.similarity = head_similarity(heads) if self.training else None
        x = self.first_norm(x + self.join(heads.transpose(1, 2).flatten(2)))
        return self.second_norm(x + self.feed_forward(x))
