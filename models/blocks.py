"""The base of the networks that see a fixed number of points at a time, so that a scan is cut into blocks."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from pydantic import Field
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from torch import Tensor

import kdss
from loaders.progress import Progress
from loaders.scan import Scan
from models.config import ModelInfo
from models.features import channel_count, point_features, upright
from models.network import Network, Settings, label_loss

_CUTTERS = {"kdss": kdss.subsample, "cubes": kdss.cubic_blocks}
_SCORED_SHARE = 4


class BlockSettings(Settings):
    """How a scan becomes blocks.

    Attributes:
        blocks: KD-SS sub-samples or cubes.
        block_size: Points in a block.
        align: Turn the scan onto its principal axes first, so that its pose does not matter. Without it, scans
            must say which way is up, or have +z up.
    """

    blocks: Literal["kdss", "cubes"] = "kdss"
    block_size: int = Field(default=2048, ge=16, le=65_536)
    align: bool = True


class Block(NamedTuple):
    """A training example: (N, channels) inputs and (N,) label masks."""

    x: np.ndarray
    masks: np.ndarray


def principal_axes(xyz: np.ndarray) -> np.ndarray:
    """(3, 3) columns, longest first, each pointing to the points' longer tail."""
    centred = xyz - xyz.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1]
    along = centred @ axes
    return axes * np.where(np.einsum("ni,ni,ni->i", along, along, along) < 0, -1, 1)


class BlockedScan:
    """A scan in the frame that the network sees it in, cut into `groups` of rows."""

    def __init__(self, scan: Scan, network: "BlockNetwork", seed: int = 0, turn: np.ndarray | None = None) -> None:
        settings = network.settings
        frame = principal_axes(scan.xyz) if settings.align else upright(scan.up or "z")
        frame = frame if turn is None else frame @ turn
        self.pos = kdss.normalise(scan.xyz) @ frame.astype(np.float32)
        self.features = point_features(scan, network.info.config.features, frame)
        self.size = min(settings.block_size, len(scan))
        # Cubes follow the network's frame. KD-SS needs none, and is exact on the original coordinates.
        self.groups = _CUTTERS[settings.blocks](self.pos if settings.blocks == "cubes" else scan.xyz, self.size, seed)

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.pos, balanced_tree=False, compact_nodes=False)

    def filled(self, group: np.ndarray) -> np.ndarray:
        """A short group's rows, then the other points nearest to it, which are only there as context."""
        if len(group) == self.size:
            return group
        around = self._tree.query(self.pos[group].mean(axis=0), k=self.size)[1]
        return np.concatenate([group, around[~np.isin(around, group)]])[: self.size]

    def inputs(self, rows: np.ndarray) -> np.ndarray:
        """(..., N, 6 + channels): place in the block, place in the scan, and features, for (..., N) `rows`."""
        pos = self.pos[rows]
        return np.concatenate([kdss.normalise(pos), pos, self.features[rows]], axis=-1)


class BlockNetwork(Network):
    """A network whose `forward(x, scored)` maps (B, N, inputs) to (B, scored, classes) logits.

    The first three inputs are the position in the block's unit ball. All points give context, but only the first
    `scored` (by default all) get logits: scoring a random quarter makes a training step much cheaper.
    """

    def __init__(self, info: ModelInfo) -> None:
        super().__init__(info)
        self.inputs = 6 + channel_count(info.config.features)
        self.outputs = len(info.config.classes)

    @torch.inference_mode()
    def label(self, scan: Scan, progress: Progress) -> tuple[np.ndarray, np.ndarray, None]:
        blocked = BlockedScan(scan, self)
        labels, confidence = np.empty(len(scan), np.int8), np.empty(len(scan), np.float32)
        done = 0
        for groups in _batches(blocked.groups, self.batch_size or (4 if self.info.device == "cpu" else 32)):
            x = blocked.inputs(np.stack([blocked.filled(group) for group in groups]))
            best = self(self.tensor(x)).softmax(-1).cpu().max(-1)
            for group, classes, probabilities in zip(groups, best.indices.numpy(), best.values.numpy(), strict=True):
                labels[group], confidence[group] = classes[: len(group)], probabilities[: len(group)]
                done += len(group)
            progress(done, len(scan))
        return labels, confidence, None

    def examples(self, draw: Callable[[], Scan], rng: np.random.Generator) -> list[Any]:
        scan = draw()
        assert scan.labels is not None
        turn = None
        if self.settings.align:  # Another scan of the same plant would have somewhat different axes.
            turn = Rotation.from_rotvec(rng.normal(0, 0.2, 3)).as_matrix() * rng.choice([1, 1, 1, -1], 3)
        blocked = BlockedScan(scan, self, int(rng.integers(2**31)), turn)
        # Cutting costs more the larger the scan, so more of its blocks are used.
        chosen = rng.permutation(len(blocked.groups))[: 1 + len(blocked.groups) // 6]
        blocks = [blocked.filled(blocked.groups[index]) for index in chosen]
        blocks = [np.resize(rng.permutation(rows), self.settings.block_size) for rows in blocks]
        return [Block(blocked.inputs(rows), scan.labels[rows]) for rows in blocks]

    def loss(self, examples: list[Any], class_weights: Tensor) -> Tensor:
        x, masks = (self.tensor(np.stack(arrays)) for arrays in zip(*examples, strict=True))
        scored = x.shape[1] // _SCORED_SHARE
        return label_loss(self(x, scored), masks[:, :scored], class_weights)


def _batches(groups: list[np.ndarray], size: int) -> Iterator[list[np.ndarray]]:
    return (groups[start : start + size] for start in range(0, len(groups), size))
