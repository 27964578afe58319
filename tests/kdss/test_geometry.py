import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import kdss
from tests.support.clouds import clouds


@given(clouds(), st.integers(1, 20), st.booleans())
def test_nearest_matches_brute_force(xyz, k, among_themselves):
    queries = xyz if among_themselves else xyz[::3] + 0.01
    distances = cdist(queries, xyz)
    found = kdss.nearest(xyz, queries, k)
    expected = np.sort(distances, axis=1)[:, np.minimum(np.arange(k), len(xyz) - 1)]
    np.testing.assert_allclose(np.take_along_axis(distances, found, axis=1), expected)
    assert all(len(set(row)) == min(k, len(xyz)) for row in found)


@given(clouds(most=200))
def test_each_next_point_is_the_farthest_from_those_before(xyz):
    xyz = kdss.normalise(xyz)
    order = kdss.farthest_first(xyz[None])[0]
    assert sorted(order) == list(range(len(xyz)))
    gaps = np.minimum.accumulate(cdist(xyz[order], xyz[order]), axis=0)
    for taken in range(1, len(xyz)):
        assert gaps[taken - 1, taken] == pytest.approx(gaps[taken - 1].max(), abs=1e-6)


@given(st.integers(1, 300), st.integers(1, 20), st.floats(0.01, 1))
def test_a_ball_holds_the_first_points_within_its_radius(count, k, radius):
    rng = np.random.default_rng(count)
    xyz, centres = rng.random((count, 3)), rng.random((10, 3))
    for ball, distances in zip(
        kdss.ball_query(xyz[None], centres[None], radius, k)[0], cdist(centres, xyz), strict=True
    ):
        assert set(ball) == (set(np.flatnonzero(distances <= radius)[:k]) or {distances.argmin()})


@given(clouds(most=12_000), st.floats(0.001, 2))
def test_voxels_are_the_means_of_points_in_one_cube(xyz, size):
    voxels = kdss.voxelise(xyz, size)
    np.testing.assert_array_equal(np.bincount(voxels.of_point), voxels.counts)
    assert np.abs(xyz - voxels.centroids[voxels.of_point]).max() <= size
    means = [np.bincount(voxels.of_point, xyz[:, axis]) / voxels.counts for axis in range(3)]
    np.testing.assert_allclose(voxels.centroids.T, means, atol=1e-6)


@pytest.mark.parametrize("anchor", [(0, 0, 0), (-3000.03, 0.52, 7.77)])
def test_an_anchored_grid_has_a_cube_centred_on_the_anchor(anchor):
    xyz = np.random.default_rng(0).random((3000, 3))
    cubes = np.unique(np.rint((xyz - anchor) / 0.1), axis=0, return_inverse=True)[1]
    found = kdss.voxelise(xyz, 0.1, np.array(anchor)).of_point
    assert len(set(zip(cubes, found, strict=True))) == cubes.max() + 1 == found.max() + 1


@given(clouds())
def test_bounds_are_numpys(xyz):
    np.testing.assert_array_equal(kdss.bounds(xyz), [xyz.min(axis=0), xyz.max(axis=0)])


def test_the_voxel_size_for_a_count_ignores_strays():
    rng = np.random.default_rng(0)
    square = rng.random((50_000, 3)) * [1, 1, 0]
    assert kdss.voxel_size_for(np.vstack([square, rng.random((100, 3)) * 1e4]), 2500) == pytest.approx(1 / 50, rel=0.1)


@given(clouds(), st.integers(8, 400))
def test_cubic_blocks_hold_every_point_once(xyz, size):
    blocks = kdss.cubic_blocks(xyz, size)
    assert max(map(len, blocks)) <= size
    assert sorted(np.concatenate(blocks)) == list(range(len(xyz)))


def test_cubic_blocks_are_compact():
    xyz = np.random.default_rng(0).random((20_000, 3)) * [1, 1, 0]
    assert max(np.ptp(xyz[block], axis=0).max() for block in kdss.cubic_blocks(xyz, 200)) < 0.15
