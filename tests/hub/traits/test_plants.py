from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from benchmarks.traits import leaf_errors
from hub import measure
from loaders import generate_plant, load_dataset
from loaders.generator import KINDS
from loaders.organs import BACKGROUND, LEAF, STEM
from tests.support.shapes import scan_of, sheet, side_by_side

SIZES = ["height", "canopy_width", "leaf_area", "stem_length", "leaf_count"]


@pytest.fixture(scope="module")
def bush():
    return generate_plant("broadleaf", seed=3, age=0.5)


def sizes(scan, **options):
    plants = measure(scan, **options).plants
    assert len(plants) == 1
    return plants.loc[0, SIZES].tolist()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("points", "thickness"), [(20_000, 0.02), (200_000, 0)])
def test_generated_plants_meet_the_targets(kind, points, thickness):
    errors = []
    for seed in range(5, 8):
        plant = generate_plant(kind, seed=seed, points=points, thickness=thickness, noise=0.01, pot=True)
        traits = measure(plant.scan)
        errors.append(leaf_errors(plant, traits.leaves)[["area", "length", "width", "inclination"]])
        assert traits.plants.height.tolist() == approx([plant.height], rel=0.02)
        assert traits.plants.stem_length[0] == approx(plant.stem_length, rel=0.1)
        counted = traits.plants.loc[0, ["stem_points", "leaf_points", "flower_points", "fruit_points"]]
        assert counted.tolist() == np.bincount(plant.scan.labels)[:BACKGROUND].tolist()
    assert np.median(np.concatenate(errors), axis=0).max() <= 5


def test_pose_offset_order_and_doubled_points_change_little(bush):
    turn = Rotation.random(rng=1).as_matrix()
    doubled = bush.scan.select(np.random.default_rng(0).permutation(2 * len(bush.scan)) // 2)
    moved = replace(doubled, xyz=doubled.xyz @ turn.T / 1000 + [500_000, 5_600_000, 80])
    assert sizes(moved, up=turn[:, 2], scale=1000) == approx(sizes(bush.scan), rel=0.02)


def test_far_strays_and_rows_without_coordinates_are_left_out(bush):
    xyz = bush.scan.xyz.copy()
    xyz[:40] = np.random.default_rng(0).normal(0, 20 * bush.height, (40, 3))
    xyz[40:44] = [[np.nan] * 3, [np.inf, 0, 0], [3.4e38] * 3, [-1e300] * 3]
    assert sizes(replace(bush.scan, xyz=xyz)) == approx(sizes(bush.scan), rel=0.02)


def test_specks_of_pot_called_stem_do_not_lower_the_foot():
    plant = generate_plant("cereal", seed=2, age=0.3, pot=True)
    labels = plant.scan.labels.copy()
    labels[np.flatnonzero(labels == BACKGROUND)[:25]] = STEM
    assert measure(replace(plant.scan, labels=labels)).plants.height.tolist() == approx([plant.height], rel=0.02)


def test_a_mislabelled_foot_or_leaf_tip_spoils_neither_height_nor_stem():
    plant = generate_plant("cereal", seed=2, age=0.3)
    height, labels = plant.scan.xyz[:, 2] / plant.height, plant.scan.labels
    leafy_foot = replace(plant.scan, labels=np.where(height < 0.15, LEAF, labels))
    assert measure(leafy_foot).plants.height.tolist() == approx([plant.height], rel=0.02)
    woody_tip = replace(plant.scan, labels=np.where(height > 0.95, STEM, labels))
    assert measure(woody_tip).plants.stem_length.tolist() == approx([plant.stem_length], rel=0.02)


@pytest.mark.parametrize("up", ["z", None])
@pytest.mark.parametrize("spacing", [3, 0.7])
def test_a_row_gives_each_plant_its_own_row(spacing, up):
    plants = [generate_plant("broadleaf", seed=seed, age=0.45, points=6000) for seed in range(4)]
    scans = [replace(plant.scan, xyz=plant.scan.xyz / plant.height) for plant in plants]
    width = np.mean([measure(scan).plants.canopy_width[0] for scan in scans])
    traits = measure(side_by_side(scans, np.arange(4)[:, None] * [spacing * width, 0, 0]), up=up)
    assert traits.plants.plant_number.tolist() == [1, 2, 3, 4]
    assert traits.plants.height.tolist() == approx([1] * 4, rel=0.06)
    assert (traits.leaves.plant_number == traits.leaves.leaf // 1000 + 1).mean() > 0.9
    assert traits.plants.leaf_points.sum() == sum((scan.labels == LEAF).sum() for scan in scans)


def test_a_long_row_on_a_slope():
    plant = generate_plant("cereal", seed=1, age=0.3, points=1500)
    step = 0.6 * measure(plant.scan).plants.canopy_width[0]
    row = side_by_side([plant.scan] * 20, np.arange(20)[:, None] * [step, 0, 0.1 * step])
    assert measure(row, up="z").plants.height.tolist() == approx([plant.height] * 20, rel=0.05)


def test_a_detached_leaf_is_no_plant(bush):
    fallen = scan_of(sheet(60, 30, 800, oval=True), stem=-sheet(20, 1, 40))
    traits = measure(side_by_side([bush.scan, fallen], [0, np.array([3 * bush.height, 0, 0])]), up="z")
    assert traits.plants.loc[:, SIZES].to_numpy().tolist() == [approx(sizes(bush.scan), rel=0.02)]
    detached = traits.leaves[traits.leaves.plant_number.isna()]
    assert detached[["leaf", "flags"]].to_numpy().tolist() == [[1001, "detached"]]


@pytest.mark.parametrize("seed", range(8))
def test_occlusion_does_not_split_a_plant(seed):
    assert len(measure(generate_plant(seed=seed, points=8000, occlusion=1, uneven=0.6).scan).plants) == 1


def up_errors(scans):
    turns = Rotation.random(len(scans), rng=0).as_matrix()
    for scan, turn in zip(scans, turns, strict=True):
        found = measure(replace(scan, xyz=scan.xyz @ turn.T, up=None)).up
        yield np.degrees(np.arccos(min(found @ turn[:, "xyz".index(scan.up)], 1)))


def test_up_of_generated_plants():
    scans = [generate_plant(seed=seed, points=3000, pot=seed % 2 == 0).scan for seed in range(20)]
    assert np.quantile(list(up_errors(scans)), 0.9) <= 15


def test_real_scans_are_one_upright_plant_each(shared):
    scans = list(load_dataset("soybean", data_dir=shared / "data" / "soybean").split("val"))
    assert np.quantile(list(up_errors(scans)), 0.9) <= 15
    for scan in scans:
        assert measure(scan).plants.leaf_count.tolist() == [len(np.unique(scan.instances)) - 1]
