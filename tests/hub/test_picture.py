import numpy as np
import pytest

from hub.picture import label_colours, render

RED, BLUE = (255, 0, 0), (0, 0, 255)


def ball(centre):
    return np.random.default_rng(0).normal(0, 0.05, (2000, 3)) + centre


def rows_of(picture, channel):
    pixels = np.asarray(picture).astype(int)
    return np.nonzero(pixels[..., channel] - pixels[..., 1] > 100)[0]


@pytest.mark.parametrize("up", [(0, 0, 1), (0, -1, 0), (1, 1, 0)])
def test_up_is_at_the_top_wherever_the_cloud_lies(up):
    xyz = np.concatenate([ball(up), ball(0)]) + 5e6
    xyz[:2] = [[np.nan, 0, 0], [1e9, 1e9, 1e9]]
    picture = render(xyz, np.repeat([RED, BLUE], 2000, axis=0), up=up, size=100)
    assert picture.size == (100, 100)
    assert rows_of(picture, 0).max() < 50 < rows_of(picture, 2).min()


def test_near_points_hide_far_ones():
    xyz = np.concatenate([ball((0, 0, 1)), ball(0)])
    picture = render(xyz, np.repeat([RED, BLUE], 2000, axis=0), elevation=90)
    assert len(rows_of(picture, 0)) > 100 * len(rows_of(picture, 2))


def test_no_points_give_a_blank_picture_and_one_gives_a_dot():
    assert np.asarray(render(np.empty((0, 3)))).min() == 255
    assert np.asarray(render(np.ones((1, 3)))).min() < 255


def test_unlabelled_points_are_grey():
    assert label_colours(np.array([1, 0, -1]), ["red", "blue"]).tolist() == [[*BLUE], [*RED], [153, 153, 153]]
