import json
from dataclasses import replace

import datasets
import numpy as np
import pytest

import hub
from loaders import PhytosegError, load_dataset
from loaders.exchange import writing
from loaders.exchange.layout import TEXTS, arrays_of
from loaders.exchange.writing import export_dataset, push_dataset
from tests.support.fake_hub import running_hub
from tests.support.results import bean, load_beans


def rich_bean(seed):
    """UTM coordinates, a row without any, unlabelled points, and attributes that only some scans have."""
    scan, rng = bean(seed), np.random.default_rng(seed)
    scan.xyz += [500_000, 5_400_000, 80]
    scan.xyz[0], scan.labels[1] = np.nan, -1
    fields = {"id": np.arange(400, dtype=np.uint16), "pose": rng.random((400, 2, 2)), "tag": np.array(["é", "b"] * 200)}
    if seed % 2:
        return replace(scan, rgb=rng.integers(0, 256, (400, 3), np.uint8), units="m", up="z", fields=fields)
    return replace(scan, normals=rng.random((400, 3), np.float32), intensity=rng.random(400), instances=None)


@pytest.fixture
def dataset():
    return load_beans(read=rich_bean)


@pytest.fixture
def server(monkeypatch, tmp_path_factory):
    with running_hub(monkeypatch, tmp_path_factory.mktemp("hf")) as fake:
        yield fake


def assert_same_arrays(found, scan):
    assert found.keys() == arrays_of(scan).keys()
    for name, values in arrays_of(scan).items():
        np.testing.assert_array_equal(found[name], values, err_msg=name)


def test_datasets_opens_an_export_without_loss(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(writing, "SHARD_POINTS", 1000)
    export_dataset(dataset, tmp_path / "out")
    assert len(list(tmp_path.glob("out/data/test-*.parquet"))) == 2

    opened = datasets.load_dataset(str(tmp_path / "out"), cache_dir=str(tmp_path / "cache"))
    assert opened["test"].features["labels"].feature.names == ["stem", "leaf"]
    for ours, theirs in writing.HUB_SPLITS.items():
        for scan, row in zip(dataset.split(ours), opened[theirs], strict=True):
            assert [row.pop(name) for name in TEXTS] == [getattr(scan, name) for name in TEXTS]
            assert_same_arrays({name: values for name, values in row.items() if values is not None}, scan)
    # What the card advises.
    exact = opened["test"].select_columns("xyz").with_format("numpy", dtype=np.float64)[0]["xyz"]
    np.testing.assert_array_equal(exact, dataset.split("test")[0].xyz)


def test_plain_arrays_are_enough_to_enter_the_board(dataset, tmp_path):
    export_dataset(dataset, tmp_path, parquet=False)
    assert (tmp_path / "classes.txt").read_text().split() == ["stem", "leaf"]
    (tmp_path / "mine").mkdir()
    for split in ("train", "val", "test"):
        for scan in dataset.split(split):
            arrays = dict(np.load(tmp_path / split / f"{scan.id}.npz"))
            assert arrays.pop("plant") == scan.plant
            assert_same_arrays(arrays, scan)
            np.save(tmp_path / "mine" / scan.id, arrays["labels"])
    assert hub.evaluate_predictions(tmp_path / "mine", dataset, name="copy").miou == 100


def test_an_export_overwrites_nothing_and_is_whole_or_absent(dataset, tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(PhytosegError, match="not an empty folder"):
        export_dataset(dataset, tmp_path)

    def interrupt(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        export_dataset(dataset, tmp_path / "out", progress=interrupt)
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


def test_a_pushed_dataset_comes_back_as_the_same_benchmark_also_offline(server):
    dataset = load_beans(read=rich_bean, private=True)
    assert push_dataset(dataset, "hf://lab/beans").private
    load_dataset("hf://lab/beans")
    server.stop()
    copy = load_dataset("hf://lab/beans")
    assert (copy.card, copy.class_organs) == (dataset.card, dataset.class_organs)
    for split in ("train", "val", "test"):
        assert copy.split(split).fingerprint == dataset.split(split).fingerprint
        for ours, theirs in zip(dataset.split(split), copy.split(split), strict=True):
            assert [getattr(theirs, name) for name in TEXTS] == [getattr(ours, name) for name in TEXTS]
            assert_same_arrays(arrays_of(theirs), ours)
    assert hub.evaluate("majority", "hf://lab/beans").private


def test_a_second_push_replaces_the_first_and_keeps_other_files(server, dataset):
    repo = server.add("datasets/lab/beans", {"LICENSE": b"ours", "data/test-00007.parquet": b"old"}, private=True)
    push_dataset(load_beans("plain"), "hf://lab/beans")
    before = load_dataset("hf://lab/beans").split("test").fingerprint
    push_dataset(dataset, "hf://lab/beans")
    assert "LICENSE" in repo.files
    assert "data/test-00007.parquet" not in repo.files
    assert load_dataset("hf://lab/beans").split("test").fingerprint == dataset.split("test").fingerprint != before


@pytest.mark.parametrize("card", [{}, {"private": True, "shareable": True}])
def test_only_data_whose_licence_allows_it_is_published(server, card):
    with pytest.raises(PhytosegError, match="cannot be made public"):
        push_dataset(load_beans(**card), "hf://lab/beans", public=True)
    assert not server.requests
    assert not push_dataset(load_beans(shareable=True), "hf://lab/beans", public=True).private


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("phytoseg.json", lambda old: json.dumps(json.loads(old) | {"format_version": 2}).encode(), "newer phytoseg"),
        ("phytoseg.json", lambda old: old[:50], "damaged"),
        ("phytoseg.json", lambda old: old.replace(b"data/test-00000.parquet", b"../other.parquet"), "damaged"),
        ("phytoseg.json", lambda old: old.replace(b'"row_group": 0', b'"row_group": 1'), "does not hold the scan"),
        ("data/test-00000.parquet", lambda old: old[:-50], "test-00000.parquet of hf://lab/beans is damaged"),
    ],
)
def test_a_damaged_repository_is_refused(server, file, damage, cause):
    push_dataset(load_beans(), "hf://lab/beans")
    repo = server.repos["datasets/lab/beans"]
    repo.commit(repo.files | {file: damage(repo.files[file])})
    with pytest.raises(PhytosegError, match=cause):
        load_dataset("hf://lab/beans")


def test_another_tools_repository_is_refused(server):
    server.add("datasets/lab/photos", {"README.md": b"Photos"})
    with pytest.raises(PhytosegError, match=r"has no phytoseg\.json"):
        load_dataset("hf://lab/photos")
