import numpy as np
import pytest
from pytest import approx
from scipy.spatial.transform import Rotation

from hub import measure
from tests.support.shapes import cylinder, scan_of, sheet


def sizes(points):
    return tuple(measure(scan_of(points)).leaves.loc[0, ["area", "length", "width"]])


@pytest.mark.parametrize(("points", "grid"), [(600, False), (50_000, False), (2500, True), (50_000, True)])
@pytest.mark.parametrize(("length", "width"), [(60, 40), (300, 20)])
def test_rectangle(length, width, points, grid):
    assert sizes(sheet(length, width, points, grid=grid)) == approx((length * width, length, width), rel=0.05)


@pytest.mark.parametrize("grid", [False, True])
@pytest.mark.parametrize(("length", "width"), [(50, 50), (80, 40), (300, 25)])
def test_ellipse(length, width, grid):
    expected = (np.pi / 4 * length * width, length, width)
    assert sizes(sheet(length, width, 20_000, oval=True, grid=grid)) == approx(expected, rel=0.05)


def test_a_noisy_blade_scanned_on_both_sides_counts_once():
    both = np.concatenate([sheet(80, 40, oval=True), sheet(80, 40, oval=True, seed=1) + np.array([0, 0, 1])])
    both += np.random.default_rng(0).normal(0, 0.3, both.shape)
    assert sizes(both) == approx((np.pi * 800, 80, 40), rel=0.05)


def test_a_blade_arched_into_a_half_circle_is_measured_along_the_arch():
    x, y, _ = sheet(300, 30).T
    radius = 300 / np.pi
    arch = np.column_stack([-radius * np.cos(x / radius), y, radius * np.sin(x / radius)])
    assert sizes(arch) == approx((9000, 300, 30), rel=0.05)


def test_a_cupped_blade_is_unrolled():
    x, y, _ = sheet(120, 40).T
    assert sizes(np.column_stack([x, 20 * np.sin(y / 20), 20 * np.cos(y / 20)])) == approx((4800, 120, 40), rel=0.04)


def test_holes_and_gaps_do_not_shrink_a_blade():
    blade = sheet(200, 30)
    hidden = (np.hypot(blade[:, 0] - 50, blade[:, 1]) < 8) | (np.abs(blade[:, 0] - 130) < 12)
    assert sizes(blade[~hidden])[:2] == approx((6000, 200), rel=0.02)


@pytest.mark.parametrize(("inclination", "azimuth"), [(30, 10), (0, 135), (-40, 250), (65, 300)])
def test_pose_of_a_blade_on_a_stem(inclination, azimuth):
    turn = Rotation.from_euler("yz", [-inclination, azimuth], degrees=True)
    blade = turn.apply(sheet(80, 30, oval=True) + np.array([3, 0, 0])) + np.array([0, 0, 120])
    leaf = measure(scan_of(blade, stem=cylinder(200, 6))).leaves.iloc[0]
    assert leaf.inclination == approx(inclination, abs=2)
    assert leaf.azimuth == approx(azimuth, abs=2 / np.cos(np.radians(inclination)))
    assert leaf.attachment_height == approx(120 + 3 * np.sin(np.radians(inclination)), abs=2)


def test_a_leaf_wider_than_long_is_measured_from_its_petiole():
    petiole = cylinder(40, 2)[:, [2, 1, 0]] - np.array([40, 0, 0])
    leaf = measure(scan_of(sheet(50, 60, oval=True), stem=petiole)).leaves.iloc[0]
    assert (leaf.length, leaf.width) == approx((50, 60), rel=0.05)


def test_the_midrib_of_a_heart_shaped_leaf_starts_in_the_notch():
    blade = sheet(80, 50, oval=True)
    assert sizes(blade[blade[:, 0] > 16 - np.abs(blade[:, 1])])[1] == approx(64, rel=0.05)


@pytest.mark.parametrize("arc", [2 * np.pi, np.pi])
@pytest.mark.parametrize("lean", [0, 25])
def test_stem_seen_from_all_round_or_from_one_side(lean, arc):
    stem = Rotation.from_euler("y", lean, degrees=True).apply(cylinder(200, 8, arc=arc))
    plant = measure(scan_of(stem=stem)).plants.iloc[0]
    assert (plant.stem_length, plant.stem_diameter) == approx((200, 8), rel=0.03)


def test_height_canopy_and_hull_of_a_pyramid_on_its_tip():
    roof = sheet(60, 60, grid=True) + np.array([-30, 0, 100])
    plant = measure(scan_of(roof, stem=cylinder(100, 0.5))).plants.iloc[0]
    assert (plant.height, plant.canopy_width) == approx((100, 60 * 2**0.5), rel=0.005)
    assert plant.hull_volume == approx(60 * 60 * 100 / 3, rel=0.02)
