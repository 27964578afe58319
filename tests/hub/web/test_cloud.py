import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ImageColor
from scipy.spatial.distance import pdist

from hub.web import cloud, colouring
from loaders import Prediction, Scan
from loaders.organs import ORGAN_CLASSES

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("up", [(0, 0, 1), (0, 0, -1), (0, 1, 0), (0.6, 0, 0.8)])
def test_the_preview_is_the_same_shape_upright_even_in_utm_coordinates(up):
    local = RNG.normal(size=(300, 3)) * [0.01, 0.05, 0.2]
    preview = cloud.make_preview(Scan(local + np.array([5e5, 5.8e6, 40])), up)
    ratios = pdist(preview.xyz) / pdist(local)
    assert ratios == pytest.approx(ratios[0], rel=1e-3)
    assert np.corrcoef(preview.xyz[:, 2], local @ up)[0, 1] > 0.9999
    assert np.linalg.det(preview.xyz[1:4] - preview.xyz[0]) * np.linalg.det(local[1:4] - local[0]) > 0


def test_a_large_scan_is_sampled_without_its_gaps_and_framed_without_its_strays():
    xyz = RNG.random((3 * cloud.MOST_POINTS, 3))
    xyz[::2, 1], xyz[1::5000] = np.nan, 1e6
    preview = cloud.make_preview(Scan(xyz))
    assert len(set(preview.rows)) == cloud.MOST_POINTS and (preview.rows % 2).all()
    assert preview.xyz[:, 0].std(where=xyz[preview.rows, 0] < 2) > 0.2


@pytest.mark.parametrize("xyz", [np.ones((1, 3)), np.ones((9, 3)), [[0, 0, 0], [1, 0, 0], [1e300, 0, 0]]])
def test_degenerate_scans_are_drawn(xyz):
    preview = cloud.make_preview(Scan(xyz))
    assert np.isfinite(preview.xyz).all() and (preview.half_sides > 0).all()


def test_the_frame_has_true_proportions_whichever_layers_are_shown():
    preview = cloud.make_preview(Scan(RNG.random((500, 3)) * [1, 2, 8]))
    layers = colouring.by_class((preview.xyz[:, 2] > 0).astype(int), ORGAN_CLASSES)
    scene = cloud.cloud_figure(preview, {"": layers}, 400).layout.scene
    per_unit = [scene.aspectratio[axis] / np.ptp(scene[f"{axis}axis"].range) for axis in "xyz"]
    assert per_unit == pytest.approx([per_unit[0]] * 3)
    assert cloud.cloud_figure(preview, {"": layers[:1]}, 400).layout.scene == scene


@given(st.integers(0, 2**32), st.integers(1, 200))
def test_every_colouring_draws_each_point_once(seed, leaves):
    rng = np.random.default_rng(seed)
    labels, truth = rng.integers(-1, 5, (2, 300))
    confidence, instances = rng.random(300, np.float32).round(1), rng.integers(0, leaves + 1, 300)
    prediction = Prediction(tuple(ORGAN_CLASSES), labels, confidence)
    errors = colouring.by_error(truth, ORGAN_CLASSES, prediction, np.arange(300))
    assert np.array_equal(errors[0].points, (truth >= 0) & (truth != labels))
    for layers in (
        colouring.by_class(labels, ORGAN_CLASSES),
        colouring.by_confidence(confidence),
        colouring.by_leaf(instances),
        colouring.by_leaf(instances, chosen=1),
        colouring.by_scan_colour(rng.integers(0, 256, (300, 3), np.uint8)),
        errors,
    ):
        assert (np.sum([layer.points for layer in layers], axis=0) == 1).all()


def test_the_scans_own_colours_stay_close():
    rgb = np.random.default_rng(0).normal([70, 130, 50], 25, (5000, 3)).clip(0, 255).astype(np.uint8)
    drawn = np.zeros((5000, 3))
    for layer in colouring.by_scan_colour(rgb):
        drawn[layer.points] = ImageColor.getrgb(layer.colour)
    assert np.abs(drawn - rgb).mean() < 10  # An even grid of as many colours is off by 14.


def test_classes_of_one_organ_get_different_colours():
    colours = colouring.class_colours({"trunk": ("stem",), "branch": ("stem",), "sign": ()})
    assert len(set(colours.values())) == 3
