"""phytonet's training examples: plants alone and in groups, whole and in part, at many resolutions."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

import kdss
from loaders.scan import Scan
from models.augment import join, log_uniform, resample, spacing, training_plant
from models.phytonet.pyramid import Level
from models.phytonet.thinning import thin

_MOST_NODES = 9000


class Example(NamedTuple):
    """A pyramid of N nodes with their (N, channels) features and their truth.

    Attributes:
        masks: (N,) label masks.
        leaves: (N,) leaf numbers, 0 off leaves and -1 where unknown.
        leaf_nodes: (N,) the number of nodes on each node's leaf, 0 where there is none.
    """

    levels: list[Level]
    features: np.ndarray
    masks: np.ndarray
    leaves: np.ndarray
    leaf_nodes: np.ndarray


def draw_scene(draw: Callable[[], Scan], rng: np.random.Generator, group_share: float) -> Scan:
    """One plant or, at times, a few that stand close together, in a random pose so that no voxel grid suits it."""
    scene = draw()
    if rng.random() < group_share:
        plants, gap, foot = [scene], spacing(scene.xyz), np.zeros(3)
        for _ in range(rng.integers(1, 4)):
            plant, size, turn = draw(), log_uniform(rng, 0.5, 1.5), rng.uniform(0, 1.5 * np.pi)
            # One scanner gives all plants about the same density.
            points = len(plant) * (spacing(plant.xyz) * size / max(gap, 1e-9)) ** 2
            plant = resample(plant, int(np.clip(points, 500, 30_000)), rng) if points < len(plant) / 2 else plant
            foot = foot + np.array([np.cos(turn), np.sin(turn), 0]) * rng.uniform(1.3, 3.5)
            plants.append(replace(plant, xyz=plant.xyz * size + foot))
        scene = join(plants)
    pose = Rotation.random(rng=rng).as_matrix()
    return replace(scene, xyz=scene.xyz @ pose, normals=None if scene.normals is None else scene.normals @ pose)


def draw_leaf_lesson(rng: np.random.Generator) -> Scan:
    """A generated plant with its leaves numbered, no organ labels, and blank features.

    With scans that do not number their leaves, nothing else would teach the network to tell leaves apart and to
    find its resolution, or keep it from forgetting how.
    """
    plant = training_plant(rng, int(log_uniform(rng, 2048, 30_000)))
    blank = np.zeros_like(plant.xyz)
    features = {"rgb": blank.astype(np.uint8), "normals": blank, "intensity": blank[:, 0]}
    xyz = plant.xyz @ Rotation.random(rng=rng).as_matrix()
    return Scan(xyz, labels=np.zeros(len(xyz), np.int64), instances=plant.instances, **features)


def draw_nodes(scene: Scan, rng: np.random.Generator) -> tuple[Scan, np.ndarray]:
    """The scene as the network would see it at some resolution, and the `leaf_nodes` of each node.

    Some are far too coarse, which teaches the network to ask for more, and some so fine that only a part fits.
    """
    fewest, most = ((400, 2000), (2000, _MOST_NODES), (_MOST_NODES, 30_000))[rng.choice(3, p=(0.08, 0.8, 0.12))]
    nodes = thin(scene.xyz, kdss.voxel_size_for(scene.xyz, log_uniform(rng, fewest, most)))
    seen = replace(scene.select(nodes.rows()), xyz=nodes.xyz)
    leaves = np.zeros(len(seen), np.int64) if seen.instances is None else seen.instances
    leaf_nodes = np.bincount(leaves)[leaves] * (leaves > 0)
    if len(seen) > 1.3 * _MOST_NODES:
        distances = np.linalg.norm(seen.xyz - seen.xyz[rng.integers(len(seen))], axis=1)
        part = distances <= np.partition(distances, _MOST_NODES)[_MOST_NODES]
        return seen.select(part), leaf_nodes[part]
    return seen, leaf_nodes
