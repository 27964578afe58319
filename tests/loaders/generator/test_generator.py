import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.spatial import KDTree

from loaders import ORGANS, PhytosegError, generate_plant, load_dataset
from loaders.generator import KINDS, random_plant
from loaders.generator.blades import Blade, Outline, blade_grids
from loaders.generator.truth import leaf_truth
from loaders.organs import BACKGROUND, FLOWER, FRUIT, LEAF, STEM


@pytest.mark.filterwarnings("error")
@given(seed=st.integers(0, 2**40), points=st.integers(1, 3000))
def test_any_seed_gives_a_whole_labelled_scan(seed, points):
    plant = random_plant(seed, points)
    scan = plant.scan
    assert len(scan) == points
    assert scan.finite().all()
    assert (scan.classes, scan.units, scan.up) == (ORGANS, "mm", "z")
    assert scan.id.startswith("generated")
    assert np.array_equal(scan.instances > 0, scan.labels == LEAF)
    assert set(scan.instances) <= {0, *plant.leaves["leaf"]}
    assert all((plant.leaves[name] > 0).all() for name in ("area", "length", "width"))


def test_the_seed_decides_the_plant_and_the_scanner_does_not():
    assert random_plant(4, 500).scan.content_hash() == random_plant(4, 500).scan.content_hash()
    assert random_plant(4, 500).scan.content_hash() != random_plant(5, 500).scan.content_hash()
    plain, faulty = generate_plant(seed=4), generate_plant(seed=4, points=900, noise=0.05, occlusion=1, gridded=True)
    assert np.array_equal(plain.leaves["area"], faulty.leaves["area"])


def test_truth_of_an_ellipse_however_it_is_bent():
    flat = Blade(np.array([0, 0, 7.0]), Outline(), length=80, width=40, azimuth=np.radians(120), pitch=np.radians(30))
    truth = leaf_truth(blade_grids([flat, flat._replace(droop=1.0), flat._replace(cup=1.0, fold=0.3)]))
    assert truth["area"] == approx([np.pi * 800] * 3, rel=0.02)
    assert truth["length"] == approx([80] * 3, rel=0.005)
    assert truth["width"] == approx([40] * 3, rel=0.005)
    assert truth["inclination"] == approx([30, 30 - np.degrees(0.5), 30], abs=0.1)
    assert truth["azimuth"] == approx([120] * 3, abs=0.1)
    assert truth["attachment_height"] == approx([7] * 3)


@pytest.mark.parametrize("kind", KINDS)
def test_the_points_bear_out_the_truth(kind):
    plant = generate_plant(kind, seed=1, age=0.4, points=60_000, noise=0)
    scan, areas = plant.scan, plant.leaves["area"]
    leaf_points = scan.xyz[scan.labels == LEAF]
    # At a density of d points per area, the disc out to the third neighbour holds 3 / d on average.
    distances = KDTree(leaf_points).query(leaf_points[:3000], 4)[0][:, 3]
    assert len(leaf_points) * np.pi * np.mean(distances**2) / 3 == approx(areas.sum(), rel=0.08)
    counts, expected = np.bincount(scan.instances, minlength=len(areas) + 1)[1:], areas / areas.sum() * len(leaf_points)
    assert (np.abs(counts - expected) < 5 * np.sqrt(expected)).all()
    assert scan.xyz[:, 2].max() == approx(plant.height, rel=0.01)


@pytest.mark.parametrize("prop", ["pot", "soil", "stake"])
def test_only_props_are_background(prop):
    assert BACKGROUND not in generate_plant(points=3000).scan.labels
    assert BACKGROUND in generate_plant(points=3000, **{prop: True}).scan.labels


def test_random_plants_can_be_had_with_or_without_a_pot():
    assert not any(BACKGROUND in random_plant(seed, 500, pot=False).scan.labels for seed in range(20))
    assert all(BACKGROUND in random_plant(seed, 500, pot=True).scan.labels for seed in range(5))


def test_wilted_leaves_hang():
    fresh, wilted = (generate_plant("rose", points=10, wilt=wilt).leaves["inclination"].mean() for wilt in (0, 1))
    assert wilted < fresh - 30


def test_gridded_points_are_more_evenly_spaced():
    def unevenness(**options):
        xyz = generate_plant("broadleaf", points=4000, **options).scan.xyz
        distances = KDTree(xyz).query(xyz, 2)[0][:, 1]
        return distances.std() / distances.mean()

    assert unevenness(gridded=True) < 0.8 * unevenness()


@pytest.mark.parametrize("options", [{"kind": "roses"}, {"points": 0}, {"seed": -1}, {"age": 2}, {"noise": np.nan}])
def test_bad_options_are_refused(options):
    with pytest.raises(PhytosegError):
        generate_plant(**options)


def test_stored_plants_are_made_again_when_the_generator_changes(tmp_path, monkeypatch):
    def stored_points():
        return len(load_dataset("generated").split("test")[0])

    source = tmp_path / "__init__.py"
    source.write_text("before")
    monkeypatch.setattr("loaders.generator.__file__", str(source))
    monkeypatch.setattr("loaders.datasets.generated.SEEDS", {"test": range(1)})
    before = stored_points()
    monkeypatch.setattr("loaders.generator.random_plant", lambda seed, _: random_plant(seed, 99))
    assert stored_points() == before != 99
    source.write_text("after")
    assert stored_points() == 99


def test_the_dataset_needs_no_files_and_tests_every_organ():
    dataset = load_dataset("generated")
    assert dataset.card.generated
    assert not set(dataset.split("test").content_hashes) & set(dataset.split("train").content_hashes)
    organs = set(np.concatenate([scan.labels for scan in dataset.split("test")]))
    assert organs == {STEM, LEAF, FLOWER, FRUIT, BACKGROUND}
