"""Shows each training plant in other shapes, densities and surroundings, so that none of these gives its labels away.

Scans here are training scans: their `labels` are bit masks (see `Network`).
"""

from collections import deque
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

import kdss
from loaders.datasets.generated import FIRST_FRESH_SEED
from loaders.generator import random_plant
from loaders.generator.cereal import HEADING_FROM
from loaders.generator.scanner import visible
from loaders.organs import ClassOrgans
from loaders.scan import Scan
from models.features import upright

_FEWEST_POINTS = 1500


def training_plant(rng: np.random.Generator, points: int) -> Scan:
    """A new generated plant, which no split holds. No real training scan is of a mature cereal, so more are."""
    seed = FIRST_FRESH_SEED + int(rng.integers(2**40))
    if rng.random() < 0.22:
        return random_plant(seed, max(points, 25_000), kind="cereal", age=rng.uniform(HEADING_FROM, 1)).scan
    return random_plant(seed, points).scan


def organ_mask(classes: ClassOrgans, organ: str) -> int:
    """The bits of the classes that cover `organ`."""
    return sum(1 << index for index, organs in enumerate(classes.values()) if organ in organs)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """A number between `low` and `high`, any factor being as likely as any other."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def spacing(xyz: np.ndarray) -> float:
    """The typical distance between neighbours among (N, 3) points on a surface."""
    sample = xyz[:: len(xyz) // 64 + 1]
    return float(np.median(np.linalg.norm(xyz[kdss.nearest(xyz, sample, 7)[:, -1]] - sample, axis=1))) / 1.4


def upsample(scan: Scan, points: int, rng: np.random.Generator) -> Scan:
    """Draw `points` points in small triangles of neighbours that belong to the same organ."""
    neighbours = kdss.nearest(scan.xyz, scan.xyz, 7)
    own = np.arange(len(scan))[:, None]
    alike = np.ones(neighbours.shape, bool)
    for parts in (scan.labels, scan.instances):
        if parts is not None:
            alike &= parts[neighbours] == parts[own]
    gaps = np.linalg.norm(scan.xyz[neighbours] - scan.xyz[own], axis=2)
    neighbours = np.where(alike & (gaps < 2 * np.median(gaps[:, 3])), neighbours, own)
    rows = rng.integers(len(scan), size=points)
    corners = scan.xyz[neighbours[rows[:, None], rng.integers(1, 7, (points, 2))]] - scan.xyz[rows, None]
    drawn = scan.select(rows)
    return replace(drawn, xyz=drawn.xyz + np.einsum("nc,nci->ni", rng.random((points, 2)) * 0.6, corners))


def resample(scan: Scan, points: int, rng: np.random.Generator) -> Scan:
    """The scan with about `points` points: more along its surfaces, or fewer, at random or evenly."""
    if points > len(scan):
        return upsample(scan, points, rng)
    if rng.random() < 0.4:
        return scan.select(rng.permutation(len(scan))[:points])
    voxels = kdss.voxelise(scan.xyz, kdss.voxel_size_for(scan.xyz, points))
    rows, shuffled = np.empty(len(voxels.counts), np.int64), rng.permutation(len(scan))
    rows[voxels.of_point[shuffled]] = shuffled
    return scan.select(rows)


def join(scans: list[Scan]) -> Scan:
    """One scan of the points and labels of several. Leaves keep apart, and are known only if they are in all."""
    leaves, count = [], 0
    for scan in scans:
        if scan.instances is not None:
            leaves.append(np.where(scan.instances > 0, scan.instances.astype(np.int64) + count, 0))
            count += int(scan.instances.max())
    return Scan(
        np.concatenate([scan.xyz for scan in scans]),
        labels=np.concatenate([scan.labels for scan in scans]),
        instances=np.concatenate(leaves) if len(leaves) == len(scans) else None,
    )


class Augmenter:
    """Varies training scans. It remembers the pots that it meets, and puts them under other plants.

    Args:
        classes: The model's classes.
        variety: The share of scans that change in more than shape and pose.
        most_points: The highest density that is worth making.
        mix_scans: Whether parts of different scans may be joined, which features other than xyz rule out.
    """

    def __init__(self, classes: ClassOrgans, variety: float, most_points: int, mix_scans: bool) -> None:
        self.variety, self.most_points, self.mix_scans = variety, most_points, mix_scans
        self.stem, self.background = organ_mask(classes, "stem"), organ_mask(classes, "background")
        self.flower = organ_mask(classes, "flower")
        self.round_organs = self.stem | self.flower | organ_mask(classes, "fruit")
        self.pots: deque[Scan] = deque(maxlen=24)

    def vary(self, scan: Scan, rng: np.random.Generator) -> Scan:
        """Another look of the scan, with its foot at the origin, a radius of about 1, and +z up."""
        scan = self._stand_up(scan)
        # A dense scan of a plant in flower is often from a field, where the scanner cannot go round it.
        from_field = len(scan) > 20_000 and np.any(scan.labels == self.flower)
        if rng.random() < self.variety * (1 if from_field else 0.4 if len(scan) > 7000 else 0.1):
            scan = _from_one_side(scan, self.round_organs, rng)
        if rng.random() < self.variety:
            scan = self._change_surroundings(scan, rng) if self.mix_scans else scan
            if rng.random() < 0.7:
                scan = resample(scan, int(log_uniform(rng, _FEWEST_POINTS, self.most_points)), rng)
            if rng.random() < 0.25:
                scan = _with_holes(scan, rng)
            if rng.random() < 0.5:
                noise = log_uniform(rng, 0.002, 0.015)
                scan = replace(scan, xyz=scan.xyz + rng.normal(0, noise, scan.xyz.shape))
        spin = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi)).as_matrix() * [rng.choice([-1, 1]), 1, 1]
        scan = _transformed(scan, spin @ np.diag(np.exp(rng.normal(0, 0.08, 3))))
        bends = np.sin(scan.xyz.astype(np.float32) @ rng.normal(0, 1, (3, 3)).astype(np.float32) + rng.random(3) * 7)
        return replace(scan, xyz=scan.xyz + bends @ rng.normal(0, 0.05, (3, 3)))

    def _is_background(self, scan: Scan) -> np.ndarray:
        assert scan.labels is not None
        return (scan.labels != 0) & (scan.labels & ~self.background == 0)

    def _stand_up(self, scan: Scan) -> Scan:
        assert scan.labels is not None
        plant, stem = scan.xyz[~self._is_background(scan)], scan.xyz[scan.labels & self.stem != 0]
        plant = plant if len(plant) else scan.xyz
        stem, middle = stem if len(stem) else plant, plant.mean(axis=0)
        if scan.up:
            up = upright(scan.up)[:, 2]
        else:  # Along the stem, towards the foliage.
            up = np.linalg.eigh((stem - stem.mean(axis=0)).T @ (stem - stem.mean(axis=0))).eigenvectors[:, -1]
            up = up if (middle - stem.mean(axis=0)) @ up >= 0 else -up
        radius = float(np.sqrt(3 * np.square(plant - middle).mean())) or 1.0
        turn = Rotation.align_vectors([[0, 0, 1]], [up])[0].as_matrix().T
        return _transformed(replace(scan, xyz=scan.xyz - stem[(stem @ up).argmin()]), turn / radius)

    def _change_surroundings(self, scan: Scan, rng: np.random.Generator) -> Scan:
        background = self._is_background(scan)
        if 100 < background.sum() < len(scan) - 100:
            pot = scan.select(background)
            if pot.xyz[:, 2].max() < 0.6:  # A stake would not fit another plant.
                radius = np.quantile(np.hypot(pot.xyz[:, 0], pot.xyz[:, 1]), 0.9)
                self.pots.append(Scan(pot.xyz / radius, labels=pot.labels, instances=np.zeros(len(pot), np.int32)))
            return scan.select(~background) if rng.random() < 0.4 else scan
        if not self.pots or rng.random() < 0.6:
            return scan
        pot = self.pots[rng.integers(len(self.pots))]
        pot = replace(pot, xyz=pot.xyz * log_uniform(rng, 0.25, 1.2))
        gaps = spacing(pot.xyz), spacing(scan.xyz) * rng.uniform(0.8, 1.5)
        points = np.clip(len(pot) * (gaps[0] / max(gaps[1], 1e-9)) ** 2, 100, 2 * len(scan) + 100)
        return join([scan, resample(pot, int(points), rng)])


def _from_one_side(scan: Scan, round_organs: int, rng: np.random.Generator) -> Scan:
    """As one LiDAR or depth camera sees it: stems are flattened half shells, much like leaves, and parts are shaded."""
    assert scan.labels is not None
    turn, tilt = rng.uniform(0, 2 * np.pi), rng.uniform(-0.1, 0.6)
    towards = np.array([np.cos(turn) * np.cos(tilt), np.sin(turn) * np.cos(tilt), np.sin(tilt)])
    xyz, seen, rows = scan.xyz.copy(), np.ones(len(scan), bool), np.flatnonzero(scan.labels & round_organs)
    if len(rows) > 100:
        sample = rng.permutation(xyz[rows])[:1500]
        outwards = xyz[rows] - sample[kdss.nearest(sample, xyz[rows], 20)].mean(axis=1)
        depth = outwards @ towards
        seen[rows] = depth > -rng.uniform(0, 0.7) * np.abs(depth).mean()
        backwards = -depth[:, None] * towards
        # A beam's width smears a stem sideways.
        xyz[rows] += backwards * rng.uniform(0.2, 0.9) + (outwards + backwards) * rng.uniform(0, 0.7)
    if rng.random() < 0.5 and (gap := spacing(xyz)) > 1e-3:
        seen &= visible(xyz.clip(-8, 8), max(1.2 * gap, 0.008), int(rng.integers(1, 3)), rng)
    return replace(scan, xyz=xyz).select(seen) if seen.sum() > len(scan) / 5 else scan


def _with_holes(scan: Scan, rng: np.random.Generator) -> Scan:
    """The scan without a few small patches, as if the scanner had missed them."""
    centres = scan.xyz[rng.integers(len(scan), size=rng.integers(2, 20))]
    distances = np.linalg.norm(scan.xyz - centres[kdss.nearest(centres, scan.xyz, 1)[:, 0]], axis=1)
    return scan.select(distances >= np.quantile(distances, rng.uniform(0.02, 0.15)))


def _transformed(scan: Scan, matrix: np.ndarray) -> Scan:
    """The scan with `xyz @ matrix` for its points, and normals that still fit them."""
    normals = scan.normals
    if normals is not None:
        normals = normals @ np.linalg.inv(matrix).T
        normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-12)
    return replace(scan, xyz=scan.xyz @ matrix, normals=normals, up="z")
