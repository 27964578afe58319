"""DGCNN in plain torch_geometric, with cdist and topk for the neighbours."""

import torch
from torch import Tensor, nn
from torch_geometric.nn import MLP, EdgeConv

from models.dgcnn import DGCNN


class ReferenceDGCNN(nn.Module):
    """The same network as `ours`, with its weights: (B, N, inputs) -> (B, N, classes)."""

    def __init__(self, ours: DGCNN) -> None:
        super().__init__()
        self.k = ours.settings.k
        self.convolutions = nn.ModuleList()
        for layer in ours.convolutions:
            edges = MLP([layer.first.in_features, 64, 64])
            edges.lins[0].load_state_dict(layer.first.state_dict())
            edges.norms[0].module.load_state_dict(layer.edges.norm.state_dict())
            edges.lins[1].load_state_dict(layer.edges.linear.state_dict())
            state = {name: value.clone() for name, value in edges.state_dict().items()}
            self.convolutions.append(EdgeConv(edges, aggr="max"))
            edges.load_state_dict(state)  # EdgeConv resets the network that it is given.
        self.head = MLP([192, 1024, 256, 128, ours.outputs], dropout=0.3, bias=[False, False, False, True])
        for linear, norm, layer in zip(self.head.lins, self.head.norms, ours.head, strict=False):
            linear.load_state_dict(layer.linear.state_dict())
            norm.module.load_state_dict(layer.norm.state_dict())
        self.head.lins[-1].load_state_dict(ours.classify.state_dict())
        self.eval()

    def forward(self, x: Tensor) -> Tensor:
        blocks, points, _ = x.shape
        k, stages = min(self.k, points), []
        targets = torch.arange(blocks * points).repeat_interleave(k)
        for convolution in self.convolutions:
            nearest = torch.cdist(x, x).topk(k, largest=False).indices
            sources = (nearest + torch.arange(blocks)[:, None, None] * points).flatten()
            x = convolution(x.flatten(0, 1), torch.stack([sources, targets])).view(blocks, points, -1)
            stages.append(x)
        return self.head(torch.cat(stages, dim=-1).flatten(0, 1)).view(blocks, points, -1)
