from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from scipy.spatial.transform import Rotation

import kdss
import models
from benchmarks import robustness
from leaderboard.leaves import score_leaves
from loaders import Scan, generate_plant
from loaders.organs import BACKGROUND, LEAF
from models.augment import join
from models.phytonet.leaves import Links, group_leaves
from models.phytonet.pyramid import build_pyramid
from models.phytonet.shape import local_frames
from models.phytonet.thinning import spread, thin
from tests.support.clouds import clouds
from tests.support.networks import new_network

load = cache(models.load)


@pytest.fixture(scope="module")
def real(real_dataset):
    """Gives a real dataset, some of its test scans, and the mIoU on them."""

    @cache
    def get(name):
        dataset = real_dataset(name)
        scans = list(dataset.split("test")[:: {"conn": 5, "soybean": 2}.get(name, 1)])
        return dataset, scans, robustness.miou(load(), dataset, scans)

    return get


def test_local_frames_are_the_principal_axes():
    xyz = np.random.default_rng(0).random((200, 3)) * [3, 2, 0.3]
    neighbours = kdss.nearest(xyz, xyz, 16)
    for rows, frame, radius, shape in zip(neighbours, *local_frames(xyz, neighbours), strict=True):
        values, vectors = np.linalg.eigh(np.cov(xyz[rows].T, bias=True))
        np.testing.assert_allclose(np.abs(frame @ vectors[:, ::-1]), np.eye(3), atol=1e-3)
        np.testing.assert_allclose(shape[:3] * radius, np.sqrt(values[::-1]), rtol=1e-3)


def test_the_networks_input_is_free_of_pose_and_unit():
    xyz = np.random.default_rng(0).random((800, 3))
    moved = Rotation.random(rng=0).apply(xyz) * 1000 + 5e6
    for level, other in zip(build_pyramid(xyz, 3)[0], build_pyramid(moved, 3)[0], strict=True):
        for arrays in zip(level, other, strict=True):
            np.testing.assert_allclose(*arrays, atol=2e-3)


@given(clouds(most=400))
def test_any_cloud_gives_a_finite_pyramid(xyz):
    for level in build_pyramid(xyz, 5)[0]:
        assert np.isfinite(level.edges).all() and np.isfinite(level.shapes).all()
        np.testing.assert_array_equal(level.parents[level.seeds], np.arange(len(level.seeds)))


def test_borders_run_between_nodes_and_not_along_voxels():
    xyz = np.random.default_rng(0).random((40_000, 3)) * [1, 1, 0]
    nodes = thin(xyz, 0.05)
    beyond = np.clip((nodes.xyz @ [0.8, 0.6, 0] - 0.7) / 0.1 + 0.5, 0, 1).astype(np.float32)
    leaves, is_leaf = np.ones(len(beyond), np.int32), np.array([False, True])
    labels, confidence, leaf = spread(xyz, nodes, np.stack([1 - beyond, beyond], axis=1), leaves, is_leaf)
    truth = xyz @ [0.8, 0.6, 0] > 0.7
    assert (labels != truth).mean() < 0.6 * ((beyond > 0.5)[nodes.near[nodes.of_point, 0]] != truth).mean()
    assert len(np.unique(confidence)) > 5 * len(beyond)
    np.testing.assert_array_equal(leaf, labels)


def test_a_few_wrong_links_do_not_join_two_leaves_and_a_fragment_is_no_leaf():
    xyz = np.array([[x, y, 0.0] for x in (*range(20), 30) for y in range(10)])
    truth = np.where(xyz[:, 0] < 8, 2, 1)
    targets = kdss.nearest(xyz, xyz, 5)[:, 1:].ravel()
    sources = np.repeat(np.arange(len(xyz)), 4)
    same_leaf = np.where(truth[sources] == truth[targets], 0.98, np.where(xyz[sources, 1] == 4, 0.99, 0.05))
    found = group_leaves(
        xyz, np.ones(len(xyz), bool), np.full(len(xyz), np.log(100)), Links(sources, targets, same_leaf)
    )
    assert found.max() == 2
    assert (found == truth).mean() > 0.95


@pytest.mark.parametrize("name", ["conn", "pottedmaize"])
@pytest.mark.parametrize("change", list(robustness.CHANGES)[1:])
def test_real_scans_score_the_same_when_disturbed(real, name, change):
    dataset, scans, undisturbed = real(name)
    assert undisturbed > 85
    assert robustness.miou(load(), dataset, scans, change) > undisturbed - 1


@pytest.mark.parametrize("copies", [1, 2])
def test_shuffled_and_repeated_rows_get_the_same_answers(copies):
    xyz = generate_plant("broadleaf", seed=2, points=120_000, pot=True).scan.xyz
    rows = np.random.default_rng(0).permutation(copies * len(xyz)) % len(xyz)
    first, second = load().predict(Scan(xyz)), load().predict(Scan(xyz[rows]))
    assert np.isclose(first.confidence[rows], second.confidence, atol=1e-3).mean() > 0.999


@pytest.mark.parametrize("name", ["conn", "soybean", "pottedmaize", "fieldmaize"])
def test_real_plants_in_trays_score_as_alone(real, name):
    dataset, scans, alone = real(name)
    assert robustness.miou(load(), dataset, robustness.trays(scans)) > alone - 3


@pytest.mark.parametrize("name", ["conn", "pottedmaize", "fieldmaize"])
def test_a_real_plant_gets_the_same_organs_at_any_density(real, name):
    assert robustness.agreement_across_density(load(), real(name)[1][1]) > 90


@pytest.mark.parametrize("name", ["conn", "soybean", "maize", "fieldmaize"])
def test_real_scans_without_a_pot_have_no_background(real, name):
    labels = np.concatenate([load().predict(scan).labels for scan in real(name)[1][:8]])
    assert (labels == BACKGROUND).mean() < 0.005


def test_a_real_pot_is_background_under_another_species(real):
    potted, plant = real("pottedmaize")[1][0], real("soybean")[1][5]
    pot = potted.xyz[potted.labels == 2][::4]
    stem = potted.xyz[potted.labels == 0]
    xyz = plant.xyz[:, [2, 0, 1]]
    pot = (pot - stem[stem[:, 2].argmin()]) * 0.5 * np.ptp(xyz[:, 2]) / np.ptp(pot[:, 0]) + xyz[xyz[:, 2].argmin()]
    background = load().predict(Scan(np.vstack([xyz, pot]))).labels == BACKGROUND
    assert background[len(xyz) :].mean() > 0.9
    assert background[: len(xyz)].mean() < 0.03


def test_stakes_are_background_and_wilted_leaves_are_leaves():
    scans = [generate_plant("broadleaf", seed=seed, age=0.6, stake=True, wilt=0.8).scan for seed in range(6)]
    truth = np.concatenate([scan.labels for scan in scans])
    labels = np.concatenate([load().predict(scan).labels for scan in scans])
    assert (labels[truth == BACKGROUND] == BACKGROUND).mean() > 0.6
    assert (labels[truth == LEAF] == LEAF).mean() > 0.9


def test_a_scene_in_parts_gets_the_labels_and_leaves_of_one_pass():
    plants = [generate_plant("cereal", seed=seed, age=0.4).scan for seed in range(6)]
    scene = robustness.trays([join([plant]) for plant in plants])[0]
    whole, in_parts = load().predict(scene), load(part_nodes=6000).predict(scene)
    assert (whole.confidence != in_parts.confidence).any()
    assert (whole.labels == in_parts.labels).mean() > 0.97
    assert score_leaves(whole.instances, in_parts.instances).weighted_coverage > 88


def test_weights_of_format_version_1_give_the_logits_that_they_gave():
    network = models.load(weights=Path(__file__).parent / "version_1", device="cpu")
    with torch.inference_mode():
        logits = network(*network.inputs(np.random.default_rng(0).random((300, 3)), np.empty((300, 0), np.float32)))[0]
    expected = [[-0.277, -0.064, -0.067, 0.04, -0.017], [-0.333, -0.006, -0.016, 0.043, -0.029]]
    np.testing.assert_allclose(logits[:2], expected, atol=0.002)


def test_scans_without_leaf_numbers_still_teach_leaves():
    network, scan = new_network("phytonet", features=["rgb"]), generate_plant(points=500).scan
    scan, rng = Scan(scan.xyz, scan.rgb, labels=1 << scan.labels.astype(np.int64)), np.random.default_rng(0)
    lessons = [lesson for _ in range(8) for lesson in network.examples(lambda: scan, rng)[1:]]
    assert lessons and all(lesson.leaves.max() > 0 and not lesson.masks.any() for lesson in lessons)
