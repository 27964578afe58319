"""phytonet's network and how it learns."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from loaders.progress import Progress
from loaders.scan import Scan
from models.config import ModelInfo
from models.features import CHANNELS, channel_count, point_features
from models.layers.dense import Dense, Linear
from models.network import Network, Settings, label_loss
from models.phytonet.examples import Example, draw_excerpt, draw_field, draw_leaf_lesson, draw_nodes, draw_scene
from models.phytonet.looking import label_points
from models.phytonet.pyramid import NEIGHBOURS, Level, build_pyramid, join_pyramids, pad_pyramid, padded
from models.phytonet.unet import Graph, SameLeaf, UNet
from models.recipe import Recipe

_TYPICAL_LOG_SIZE = 5.0
_SHAPE_STEP = 2048
_LEAF_LESSON_SHARE = 0.4
_FIELD_SHARE = 0.035


class PhytonetSettings(Settings):
    """The network's size, and how it looks at a scan.

    Attributes:
        widths: Of the U-Net's levels, finest first.
        leaf_nodes: The resolution to aim for, as the number of nodes on a typical leaf.
        views: The most passes to average. A scan with many nodes gets fewer.
        part_nodes: A scene with more nodes goes through the network in overlapping parts of this size.
    """

    widths: list[Annotated[int, Field(gt=0, multiple_of=16)]] = Field(default=[64, 96, 128, 160, 160], min_length=2)
    leaf_nodes: int = Field(default=500, ge=10)
    views: int = Field(default=4, ge=1)
    part_nodes: int = Field(default=80_000, ge=2000)


class Phytonet(Network):
    """Labels organs, judges which neighbours share a leaf, and estimates how many nodes each leaf has.

    That estimate sets the resolution: a first coarse look tells how fine the second must be.
    """

    settings_type = PhytonetSettings
    recipe = Recipe(
        optimizer="muon", learning_rate=0.003, weight_decay=0.05, batch_size=4, echo=3, settle=0.7, variety=0.6
    )
    most_points = 40_000

    def __init__(self, info: ModelInfo) -> None:
        super().__init__(info)
        widths = self.settings.widths
        self.unet = UNet(channel_count(info.config.features), widths)
        self.head = Dense(widths[0], widths[0])
        self.classify = Linear(widths[0], len(info.config.classes))
        self.leaf_size = Linear(widths[0], 1)
        self.same_leaf = nn.ModuleList(SameLeaf(width) for width in widths[:2])
        self.is_leaf, self.is_background = (
            np.array([organs == (organ,) for organs in info.config.classes.values()])
            for organ in ("leaf", "background")
        )

    def widened(self, tensors: dict[str, Tensor], channels: int) -> dict[str, Tensor]:
        name = "unet.enter.0.linear.weight"
        return {name: nn.functional.pad(tensors[name], (0, channels))}

    def forward(self, levels: list[Level], features: np.ndarray) -> tuple[Tensor, Tensor, list[Tensor], list[Graph]]:
        """(N, C) logits, (N,) log leaf sizes, and each level's features and graph."""
        graphs = [Graph(*map(self.tensor, level)) for level in levels]
        stages = self.unet(self.tensor(features), graphs)
        x = self.head(stages[0])
        return self.classify(x), self.leaf_size(x)[:, 0].float() + _TYPICAL_LOG_SIZE, stages, graphs

    def excerpt(self, scan: Scan, rng: np.random.Generator) -> Scan:
        return draw_excerpt(scan, rng)

    def examples(self, draw: Callable[[], Scan], rng: np.random.Generator) -> list[Any]:
        may_join = not self.info.config.features
        is_field = may_join and rng.random() < _FIELD_SHARE
        scene = draw_field(draw, rng) if is_field else draw_scene(draw, rng, group_share=0.1 * may_join)
        scenes = [scene]
        if scene.instances is None and rng.random() < _LEAF_LESSON_SHARE:
            scenes.append(draw_leaf_lesson(rng))
        return [self._example(*draw_nodes(scene, rng)) for scene in scenes]

    def _example(self, seen: Scan, leaf_nodes: np.ndarray) -> Example:
        assert seen.labels is not None
        leaves = np.full(len(seen), -1) if seen.instances is None else seen.instances.astype(np.int64)
        features = point_features(seen, self.info.config.features, np.eye(3))
        return Example(*self.inputs(seen.xyz, features), seen.labels, leaves, leaf_nodes)

    def loss(self, examples: list[Any], class_weights: Tensor) -> Tensor:
        pyramids, *arrays = zip(*examples, strict=True)
        features, *truth = map(np.concatenate, arrays)
        masks, leaves, leaf_nodes = (self.tensor(np.pad(values, (0, -len(values) % _SHAPE_STEP))) for values in truth)
        levels = pad_pyramid(join_pyramids(list(pyramids)), _SHAPE_STEP)
        logits, log_sizes, stages, graphs = self(levels, padded(features, _SHAPE_STEP))
        size_errors = nn.functional.smooth_l1_loss(log_sizes, leaf_nodes.clamp(min=1).log(), reduction="none", beta=0.3)
        loss = label_loss(logits, masks, class_weights) + 0.1 * _weighted_mean(size_errors, leaf_nodes > 0)
        for judge, x, graph, share in zip(self.same_leaf, stages, graphs, (0.6, 0.4), strict=False):
            loss = loss + share * _link_loss(judge, x, graph, leaves)
            leaves = leaves[graph.seeds]
        return loss

    @torch.inference_mode()
    def label(self, scan: Scan, progress: Progress) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        features = point_features(scan, self.info.config.features, np.eye(3))
        return label_points(self, scan.xyz, features, progress)

    def inputs(self, xyz: np.ndarray, features: np.ndarray) -> tuple[list[Level], np.ndarray]:
        """What `forward` takes, for (N, 3) nodes with (N, channels) features."""
        levels, frames = build_pyramid(xyz, len(self.settings.widths))
        names = self.info.config.features
        if "normals" in names:  # Only their angles to the local frame are free of the pose.
            columns = channel_count(names[: names.index("normals")]) + np.arange(CHANNELS["normals"])
            features = features.copy()
            features[:, columns] = np.abs(np.einsum("nai,ni->na", frames, features[:, columns]))
        return levels, features


def _link_loss(judge: nn.Module, x: Tensor, graph: Graph, leaves: Tensor) -> Tensor:
    """The cross-entropy of a sample of the edges that start on a leaf. Those that leave it are rare, so most are in."""
    crosses = leaves[graph.neighbours] != leaves[:, None]
    chance = torch.where(crosses, 0.5, 2 / NEIGHBOURS)
    drawn = (torch.rand_like(chance) < chance) & (leaves > 0)[:, None]
    drawn[:, 0] = False
    sources, slots = torch.from_numpy(padded(drawn.nonzero().cpu().numpy(), 2 * _SHAPE_STEP)).to(x.device).T
    crosses = crosses[sources, slots]
    errors = nn.functional.binary_cross_entropy_with_logits(
        judge(x, graph, sources, slots).float(), (~crosses).float(), reduction="none"
    )
    return _weighted_mean(errors, torch.where(crosses, 0.6, 1.0))


def _weighted_mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)
