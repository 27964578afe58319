"""The processes that `torchrun` starts for one training. Without it, a team of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn

from models.devices import choose_device
from models.network import Network

T = TypeVar("T")


class _Loss(nn.Module):
    """DistributedDataParallel averages the gradients of what `forward` computes."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, examples: list[Any], class_weights: Tensor) -> Tensor:
        return self.network.loss(examples, class_weights)


@dataclass(frozen=True)
class Team:
    """This process's place among `size`. Only the leader, rank 0, validates and writes."""

    rank: int
    size: int
    device: str

    def loss_of(self, network: Network) -> nn.Module:
        """The network's loss, with gradients averaged over the team."""
        if self.size == 1:
            return _Loss(network)
        return nn.parallel.DistributedDataParallel(_Loss(network), find_unused_parameters=True)

    def leaders(self, value: T) -> T:
        """The leader's `value`, so that all take the same decisions."""
        values = [value]
        if self.size > 1:
            distributed.broadcast_object_list(values)
        return values[0]


@contextmanager
def join_team(device: str | None) -> Iterator[Team]:
    """Under torchrun, connect to the other processes and take one GPU each."""
    device = choose_device(device)
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield Team(0, 1, device)
        return
    if device == "cuda":
        device = choose_device(f"cuda:{os.environ['LOCAL_RANK']}")
        torch.cuda.set_device(device)
    # The others wait while the leader validates.
    distributed.init_process_group("nccl" if device.startswith("cuda") else "gloo", timeout=timedelta(hours=2))
    try:
        yield Team(distributed.get_rank(), distributed.get_world_size(), device)
    finally:
        distributed.destroy_process_group()
