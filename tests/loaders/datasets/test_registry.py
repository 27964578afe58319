"""What holds for every dataset in the registry, and the check values of the real ones."""

import shutil
from itertools import combinations

import numpy as np
import pytest

from loaders import ORGANS, PhytosegError, load_dataset
from loaders.datasets import DATASETS
from loaders.datasets.fetching import checksum
from loaders.datasets.files import list_files
from tests.support import standins

# Scans and points in all, test scans, test points by class, validation plants.
REAL = {
    "conn": (546, 1_118_208, 169, {"stem": 75_128, "leaf": 270_984}, 4),
    "soybean": (90, 368_640, 32, {"stem": 20_575, "leaf": 110_497}, 1),
    "maize": (81, 466_349, 18, {"stem": 9_466, "leaf": 95_795}, 10),
    "pottedmaize": (9, 537_690, 3, {"stem": 11_476, "leaf": 137_626, "pot": 37_863}, 0),
    "fieldmaize": (6, 1_809_204, 6, {"stalk": 440_585, "leaf": 1_368_619}, 0),
}


def load_standin(name, folder):
    provider = DATASETS[name].provider
    if provider is None:
        return load_dataset(name)
    write, labels = standins.STANDINS[provider.family or name]
    write(folder)
    return load_dataset(name, data_dir=folder, labels=labels)


@pytest.mark.parametrize("name", DATASETS)
def test_contract(name, tmp_path):
    dataset = load_standin(name, tmp_path)
    card = dataset.card
    assert all((card.species, card.sensor, card.licence, card.citation, card.split))
    assert all(organs and set(organs) <= set(ORGANS) for organs in dataset.class_organs.values())

    splits, whole = [dataset.split(part) for part in ("train", "val", "test")], dataset.split("all")
    assert len(splits[2]) > 0
    assert sorted(scan_id for split in splits for scan_id in split.ids) == sorted(set(whole.ids))
    assert all(set(one.plants).isdisjoint(other.plants) for one, other in combinations(splits, 2))
    for position in (0, -1):
        scan = whole[position]
        listed = (whole.ids, whole.plants, whole.points, whole.content_hashes)
        assert (scan.id, scan.plant, len(scan), scan.content_hash()) == tuple(values[position] for values in listed)
        assert scan.classes == dataset.classes and "/" not in scan.id
        assert -1 <= scan.labels.min() < scan.labels.max() < len(scan.classes)
        if scan.instances is not None:
            assert np.array_equal(np.unique(scan.instances), np.arange(scan.instances.max() + 1))
            assert set(scan.labels[scan.instances > 0]) == {scan.classes.index("leaf")}


@pytest.mark.parametrize(
    ("name", "organs"),
    [
        *((name, {"stem": 60, "leaf": 150}) for name in ("conn", "soybean", "maize", "planest3d")),
        ("pottedmaize", {"stem": 60, "leaf": 150, "pot": 40}),
        ("fieldmaize", {"stalk": 60, "leaf": 150}),
        ("pheno4d", {"stem": 60, "leaf": 150, "soil": 40}),
    ],
)
def test_known_layouts_give_the_organs_and_leaves_that_were_written(name, organs, tmp_path):
    scans = load_standin(name, tmp_path).split("all")
    assert scans.class_points == {organ: count * len(scans) for organ, count in organs.items()}
    scan = scans[0]
    assert np.bincount(scan.instances)[1:].tolist() == [50, 50, 50]
    assert np.abs(scan.xyz[scan.labels == 0, :2]).max() < 0.11
    assert (scan.rgb is not None) == (name == "planest3d")


@pytest.mark.parametrize(
    ("name", "ids"), [("pottedmaize", ["mc-v6", "nk-v9", "xy-v13"]), ("fieldmaize", ["A679", "T8"])]
)
def test_other_scans_of_the_repository_are_left_out(name, ids, tmp_path):
    assert load_standin(name, tmp_path).split("all").ids == ids


@pytest.mark.parametrize("name", REAL)
def test_check_values(name, shared, monkeypatch):
    monkeypatch.setenv("PHYTOSEG_DATA", str(shared / "data"))
    dataset, declaration = load_dataset(name), DATASETS[name]
    whole, test, val = (dataset.split(part) for part in ("all", "test", "val"))
    assert (len(whole), sum(whole.points), len(test), test.class_points, len(set(val.plants))) == REAL[name]
    assert checksum(declaration.find(list_files(shared / "data" / name))) == declaration.provider.checksum
    if name == "conn":
        assert {plant.split("_")[0] for plant in val.plants} == {"benthi", "m82D", "sorghum"}
        table = np.loadtxt(shared / "data" / "conn" / f"{test.ids[0]}_centre_filter.txt")
        assert np.array_equal(test[0].xyz, table[:, :3]) and np.array_equal(test[0].labels, table[:, 3] > 2)


def test_planest3d_editions_are_one_benchmark(tmp_path):
    editions = {"binary": {}, "bare": {"prefix": ""}, "text": {"edition": "ascii"}}
    fingerprints = set()
    for edition, options in editions.items():
        standins.write_planest3d(tmp_path / edition, **options)
        test = load_dataset("planest3d-ribes-confident", data_dir=tmp_path / edition).split("test")
        assert test.ids == ["Ribes_03", "Ribes_10", "Ribes_11", "Ribes_14"]
        assert (test[0].units, test[0].up, test[0].normals.shape[1]) == ("cm", "z", 3)
        fingerprints.add(test.fingerprint)
    shutil.rmtree(tmp_path / "bare")
    fingerprints.add(load_dataset("planest3d-ribes-confident", data_dir=tmp_path).split("test").fingerprint)
    assert len(fingerprints) == 1


def test_planest3d_protocols_are_two_benchmarks(tmp_path, monkeypatch):
    standins.write_planest3d(tmp_path / "planest3d")
    monkeypatch.setenv("PHYTOSEG_DATA", str(tmp_path))
    every, confident = (load_dataset(name).split("test") for name in ("planest3d-pepper", "planest3d-pepper-confident"))
    written = standins.plant(0)
    assert np.array_equal(every[0].xyz, written.xyz)
    assert np.array_equal(confident[0].xyz, written.xyz[standins.planest_confidence(written) > 5])
    assert every.fingerprint != confident.fingerprint


@pytest.mark.parametrize(
    ("name", "test", "val"),
    [
        ("rosex", ["S268740_surface", "S268750_surface"], 1),
        ("sorghum", ["plant_2", "plant_5"], 1),
        ("cherry", ["tree16"], 2),
        ("wheat", ["plot_C"], 0),
    ],
)
def test_splits_of_unknown_layouts(name, test, val, tmp_path, caplog):
    dataset = load_standin(name, tmp_path)
    assert (dataset.split("test").ids, len(dataset.split("val"))) == (test, val)
    assert ("published with 502" in caplog.text) == (name == "sorghum")
    assert dataset.card == DATASETS[name].card


def test_a_label_that_a_dataset_does_not_use_is_refused(tmp_path):
    standins.write_text(tmp_path / "benthi_heat_B_D00.txt", standins.plant(0).xyz, np.arange(210) % 4)
    with pytest.raises(PhytosegError, match="has the label 0"):
        load_dataset("conn", data_dir=tmp_path)


def test_mistakes_are_named(tmp_path, monkeypatch):
    with pytest.raises(PhytosegError, match="Did you mean 'conn'"):
        load_dataset("con")
    with pytest.raises(PhytosegError, match="does not exist"):
        load_dataset("conn", data_dir=tmp_path / "nowhere")
    with pytest.raises(PhytosegError, match="Found no scans of conn"):
        load_dataset("conn", data_dir=tmp_path)
    with pytest.raises(PhytosegError, match="leave out --labels"):
        load_dataset("conn", data_dir=tmp_path, labels="1=stem")
    with pytest.raises(PhytosegError, match="Did you mean 'val'"):
        load_standin("conn", tmp_path / "one").split("valid")
    standins.write_conn(tmp_path / "two")
    with pytest.raises(PhytosegError, match="twice"):
        load_dataset("conn", data_dir=tmp_path)
    monkeypatch.setenv("PHYTOSEG_DATA", str(tmp_path / "nowhere"))
    with pytest.raises(PhytosegError, match="PHYTOSEG_DATA is"):
        load_dataset("conn")
