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
_EXCERPT_POINTS = 100_000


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


def draw_excerpt(scan: Scan, rng: np.random.Generator) -> Scan:
    """A dense scan thinned or, since it may be a whole plot, a part of it at a higher density."""
    if len(scan) <= 1.5 * _EXCERPT_POINTS:
        return scan
    count = log_uniform(rng, _EXCERPT_POINTS, min(len(scan), 3e6)) if rng.random() < 0.5 else _EXCERPT_POINTS
    rows = np.sort(rng.choice(len(scan), int(count), replace=False))
    return scan.select(rows[_around_a_point(scan.xyz[rows], _EXCERPT_POINTS, rng)])


def _around_a_point(xyz: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """(N,) bool: the `count` of (N, 3) points that are nearest to a random one."""
    distances = np.linalg.norm(xyz - xyz[rng.integers(len(xyz))], axis=1)
    return distances <= np.partition(distances, count - 1)[count - 1]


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
    pose = _random_pose(rng)
    return replace(scene, xyz=scene.xyz @ pose, normals=None if scene.normals is None else scene.normals @ pose)


def draw_field(draw: Callable[[], Scan], rng: np.random.Generator) -> Scan:
    """Up to 400 sparse copies of a plant in rows, far too many for the nodes.

    From afar a canopy looks like one leaf, and the network must learn to ask for a closer look all the same.
    """
    plant, count = draw(), int(log_uniform(rng, 6, 400))
    plant = plant.select(rng.permutation(len(plant))[: 60_000 // count])
    columns, gaps = max(int(count ** rng.uniform(0, 0.5) + 0.5), 1), [log_uniform(rng, 0.6, 3), log_uniform(rng, 1, 4)]
    turns = Rotation.from_rotvec(rng.uniform(0, 7, (count, 1)) * [0, 0, 1]).as_matrix()
    feet = np.column_stack([np.transpose(np.divmod(np.arange(count), columns)) * gaps, np.zeros(count)])
    copies = (plant.xyz @ turns * np.exp(rng.normal(0, 0.15, (count, 1, 1))) + feet[:, None]) @ _random_pose(rng)
    return join([replace(plant, xyz=xyz) for xyz in copies])


def _random_pose(rng: np.random.Generator) -> np.ndarray:
    return Rotation.random(rng=rng).as_matrix()


def draw_leaf_lesson(rng: np.random.Generator) -> Scan:
    """A generated plant with its leaves numbered, no organ labels, and blank features.

    With scans that do not number their leaves, nothing else would teach the network to tell leaves apart and to
    find its resolution, or keep it from forgetting how.
    """
    plant = training_plant(rng, int(log_uniform(rng, 2048, 30_000)))
    blank = np.zeros_like(plant.xyz)
    xyz = plant.xyz @ _random_pose(rng)
    unlabelled = np.zeros(len(xyz), np.int64)
    return Scan(xyz, blank.astype(np.uint8), blank, blank[:, 0], labels=unlabelled, instances=plant.instances)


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
        part = _around_a_point(seen.xyz, _MOST_NODES, rng)
        return seen.select(part), leaf_nodes[part]
    return seen, leaf_nodes
