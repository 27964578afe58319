from dataclasses import replace

import numpy as np
import pytest

from loaders import Scan, generate_plant
from loaders.organs import BACKGROUND, ORGAN_CLASSES
from models.augment import Augmenter, upsample
from models.features import upright


def training_scan(**options):
    scan = generate_plant("cereal", points=4000, age=0.5, **options).scan
    return replace(scan, labels=1 << scan.labels.astype(np.int64))


@pytest.mark.parametrize("up", ["x", "y", "z", "-x", "-y", "-z"])
def test_upright_is_a_rotation_that_takes_up_to_z(up):
    direction = np.eye(3)["xyz".index(up[-1])] * (-1 if "-" in up else 1)
    assert (direction @ upright(up)).tolist() == [0, 0, 1]
    assert np.linalg.det(upright(up)) == pytest.approx(1)


def test_upsampled_points_stay_on_their_own_organ():
    rng = np.random.default_rng(0)
    sheet = rng.integers(2, size=800)
    dense = upsample(Scan(np.c_[rng.random((800, 2)), sheet * 0.01], labels=sheet), 5000, rng)
    np.testing.assert_allclose(dense.xyz[:, 2], dense.labels * 0.01)
    assert len(np.unique(dense.xyz, axis=0)) > 3500


def test_pots_move_from_one_plant_to_the_foot_of_another():
    augmenter, rng = Augmenter(ORGAN_CLASSES, variety=1, most_points=4000, mix_scans=True), np.random.default_rng(0)
    potted = [augmenter.vary(training_scan(pot=True), rng) for _ in range(10)]
    bare = [augmenter.vary(training_scan(seed=1), rng) for _ in range(10)]
    for scans in (potted, bare):
        assert {(scan.labels == 1 << BACKGROUND).any() for scan in scans} == {True, False}
    for scan in bare:
        pot = scan.labels == 1 << BACKGROUND
        assert not pot.any() or scan.xyz[pot, 2].mean() < np.quantile(scan.xyz[~pot, 2], 0.05)


def test_normals_turn_with_the_points():
    xyz = np.random.default_rng(0).random((500, 3)) * [1, 0, 1]
    scan = Scan(xyz, normals=np.tile([0.0, 1, 0], (500, 1)), labels=np.ones(500, np.int64), up="x")
    varied = Augmenter(ORGAN_CLASSES, 0, 500, mix_scans=False).vary(scan, np.random.default_rng(0))
    fitted = np.linalg.svd(varied.xyz - varied.xyz.mean(axis=0))[2][-1]
    assert abs(varied.normals[0] @ fitted) > 0.98
