from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from hub.traits import LEAF_COLUMNS, PLANT_COLUMNS, measure, parse_up
from loaders import ORGANS, PhytosegError, Prediction, Scan, generate_plant
from loaders.organs import BACKGROUND, LEAF
from tests.support.shapes import cylinder, scan_of, sheet


@pytest.fixture(scope="module")
def scan():
    blades = [sheet(60, 25, 900, oval=True, seed=k) * [(-1) ** k, 1, 1] + [0, 0, 40 + 30 * k] for k in range(3)]
    return scan_of(*blades, stem=cylinder(100, 4, 600), up=None)


def predicted(scan, confidence=1.0, instances=True):
    return Prediction(
        ORGANS, scan.labels, np.broadcast_to(confidence, len(scan)), scan.instances if instances else None
    )


def test_every_column_is_defined_in_the_docs():
    page = (Path(__file__).parents[3] / "docs" / "traits.md").read_text(encoding="utf-8")
    assert [name for name in (*PLANT_COLUMNS, *LEAF_COLUMNS) if f"`{name}`" not in page] == []


def test_units_are_never_assumed(scan):
    in_cm = replace(scan, units="cm")
    assert measure(scan).plants.units[0] == measure(scan).leaves.units[0] == "file units"
    assert measure(in_cm).plants.units[0] == "cm"
    assert measure(in_cm, units="mm").plants.units[0] == "mm"
    assert measure(in_cm, scale=2).plants.units[0] == "scaled file units"


def test_scale_goes_into_lengths_areas_and_volumes(scan):
    plain, scaled = measure(scan), measure(scan, scale=10)
    columns = ["height", "stem_diameter", "leaf_area", "hull_volume"]
    assert (scaled.plants.loc[0, columns] / plain.plants.loc[0, columns]).tolist() == approx([10, 10, 100, 1000])
    columns = ["length", "width", "attachment_height", "area"]
    assert (scaled.leaves.loc[0, columns] / plain.leaves.loc[0, columns]).tolist() == approx([10, 10, 10, 100])


def test_the_tables_say_which_up_was_used(scan):
    def used(scan, **options):
        return measure(scan, **options).plants.loc[0, ["up", "up_source"]].tolist()

    assert used(replace(scan, xyz=scan.xyz[:, [1, 2, 0]] * [1, -1, 1])) == ["-y", "estimated"]
    assert used(replace(scan, up="x")) == ["x", "file"]
    assert used(replace(scan, up="x"), up="+Z") == ["z", "given"]
    assert parse_up(used(scan, up="0, 3, 4")[0]) == approx([0, 0.6, 0.8])


def test_the_tables_say_where_the_labels_came_from(scan):
    assert measure(scan).leaves.labels[0] == "file"
    assert measure(scan, predicted(scan)).plants.labels[0] == "predicted"
    assert measure(scan, predicted(scan), source="phytonet").leaves.labels[0] == "phytonet"


def test_doubtful_rows_are_flagged(scan):
    assert measure(scan, predicted(scan), up="z").plants["flags"].tolist() == [""]
    traits = measure(scan, predicted(scan, np.where(scan.instances == 2, 0.3, 0.9)), up="z")
    assert traits.leaves["flags"].tolist() == ["", "low confidence", ""]
    assert traits.plants["flags"].tolist() == ["low confidence"]
    assert measure(scan_of(sheet(60, 30), up=None)).plants["flags"].tolist() == ["unclear up; no stem"]


def test_labels_without_leaves_are_separated_by_connectivity():
    blades = [sheet(60, 25, 900, oval=True, seed=k) + np.array([2, 0, 30 * k + 20]) for k in range(3)]
    scan = scan_of(*blades, stem=cylinder(100, 4, 600))
    traits = measure(scan, predicted(scan, instances=False))
    assert traits.leaves.area.tolist() == approx([np.pi * 375] * 3, rel=0.05)
    assert traits.plants["flags"].tolist() == ["leaves separated by connectivity"]
    assert np.bincount(traits.instances)[1:].tolist() == traits.leaves.points.tolist()


def test_classes_are_known_by_their_organs():
    scan = generate_plant("cereal", age=0.3, points=3000, pot=True).scan
    expected = measure(scan).plants
    assert measure(replace(scan, classes=("stalk", "Leaf", "panicle", "fruit", "pot"))).plants.equals(expected)
    foreign = replace(scan, classes=("tige", *ORGANS[1:]))
    assert measure(foreign, class_organs={"tige": ("stem",)}).plants.equals(expected)
    with pytest.raises(PhytosegError, match="'tige'"):
        measure(foreign)


def test_a_scan_with_no_plant_still_has_a_row(scan):
    traits = measure(replace(scan, labels=np.full(len(scan), BACKGROUND)))
    assert traits.plants.loc[0, ["leaf_count", "flags"]].tolist() == [0, "no plant"]
    assert traits.leaves.empty
    assert tuple(traits.leaves) == LEAF_COLUMNS


@pytest.mark.parametrize("up", ["w", "", "0,0,0", "1,2", "nan,0,1", [1, 2, 3, 4]])
def test_a_bad_up_is_refused(scan, up):
    with pytest.raises(PhytosegError, match="no up direction"):
        measure(scan, up=up)


def test_other_mistakes_are_named(scan):
    with pytest.raises(PhytosegError, match="above 0"):
        measure(scan, scale=0)
    with pytest.raises(PhytosegError, match="no labels"):
        measure(Scan(scan.xyz))
    with pytest.raises(PhytosegError, match="meaning is unknown"):
        measure(replace(scan, classes=None))
    with pytest.raises(PhytosegError, match="for 10 points"):
        measure(scan.select(np.arange(10)), predicted(scan))


@pytest.mark.filterwarnings("error")
@given(
    seed=st.integers(0, 1000),
    points=st.sampled_from([0, 1, 2, 5, 13, 40, 300]),
    box=st.tuples(*[st.sampled_from([0, 1, 100])] * 3),
    organs=st.lists(st.integers(-1, BACKGROUND), min_size=1, max_size=3),
    leaves=st.sampled_from([None, 1, 4, 50]),
    whole_numbers=st.booleans(),
)
def test_any_labelled_cloud_gives_consistent_tables(seed, points, box, organs, leaves, whole_numbers):
    rng = np.random.default_rng(seed)
    xyz, labels = rng.random((points, 3)) * box, rng.choice(organs, points)
    instances = leaves and rng.integers(0, leaves + 1, points)
    traits = measure(Scan(xyz.round() if whole_numbers else xyz, labels=labels, classes=ORGANS, instances=instances))
    assert tuple(traits.plants) == PLANT_COLUMNS
    assert traits.plants.leaf_count.sum() == traits.leaves.plant_number.notna().sum()
    assert traits.leaves.leaf.tolist() == sorted(set(traits.instances) - {0})
    assert not traits.instances[labels != LEAF].any()
    assert not (traits.leaves[["area", "length", "width"]] < 0).any(axis=None)
    assert np.linalg.norm(traits.up) == approx(1)
