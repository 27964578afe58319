import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kdss
from tests.support.clouds import clouds


@given(clouds(), st.integers(1, 400), st.integers(0, 5))
def test_each_subsample_is_the_nearest_unassigned_points_of_its_centre(xyz, size, seed):
    unassigned = np.ones(len(xyz), bool)
    for group in kdss.subsample(xyz, size, seed):
        distances = ((xyz - xyz[group[0]]) ** 2).sum(axis=1)
        assert len(set(group)) == len(group) == min(size, unassigned.sum())
        assert unassigned[group].all()
        np.testing.assert_array_equal(np.sort(distances[group]), np.sort(distances[unassigned])[:size])
        unassigned[group] = False
    assert not unassigned.any()


def test_the_seed_decides_the_result():
    xyz = np.random.default_rng(0).random((3000, 3))
    first, again, other = (np.concatenate(kdss.subsample(xyz, 256, seed)) for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_every_point_is_equally_likely_to_be_the_centre():
    xyz = np.random.default_rng(0).random((300, 3)) ** 3
    centres = [kdss.subsample(xyz, 300, seed)[0][0] for seed in range(1500)]
    assert np.bincount(xyz[:, 0].argsort().argsort()[centres] // 100) == pytest.approx([500] * 3, abs=60)


def test_the_centre_rule_can_be_swapped():
    xyz = np.random.default_rng(0).random((1000, 3))
    groups = kdss.subsample(xyz, 90, centre_rule=lambda left, rng: left.xyz[left.rows(), 2].argmin())
    for index, group in enumerate(groups):
        assert xyz[group[0], 2] == xyz[np.concatenate(groups[index:]), 2].min()


def test_normalised_coordinates_ignore_unit_and_utm_offset():
    xyz = np.random.default_rng(0).random((500, 3))
    feature = kdss.normalise(xyz)
    assert np.linalg.norm(feature, axis=1).max() == pytest.approx(1)
    np.testing.assert_allclose(feature.mean(axis=0), 0, atol=1e-6)
    np.testing.assert_allclose(kdss.normalise(xyz / 10 + [665187, 5648349, 241]), feature, atol=1e-6)


def test_no_points_give_no_subsamples():
    assert kdss.subsample(np.empty((0, 3))) == []


@pytest.mark.parametrize(
    ("xyz", "options", "cause"),
    [
        (np.zeros((4, 2)), {}, "shape"),
        (np.array([[0, 0, np.nan]]), {}, "finite"),
        (np.zeros((4, 3)), {"size": 0}, "at least one"),
        (np.zeros((4, 3)), {"centre_rule": lambda left, rng: 4}, "position 4"),
    ],
)
def test_bad_input_is_refused(xyz, options, cause):
    with pytest.raises(ValueError, match=cause):
        kdss.subsample(xyz, **options)
