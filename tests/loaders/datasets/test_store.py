import errno
import json
import shutil
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from loaders import PhytosegError, Scan, load_dataset
from loaders.datasets import Card, Declaration, declaration_of, status, store
from loaders.datasets.declaration import Item
from loaders.datasets.loading import open_dataset
from tests.support import standins

TEST_FILE = "m82D_shade_A_D04_centre_filter.txt"


@pytest.fixture
def conn(tmp_path):
    standins.write_conn(tmp_path / "conn")
    return tmp_path / "conn"


def declare(read, count=4):
    items = [Item(f"s{seed}", f"p{seed}", "test", lambda seed=seed: read(seed)) for seed in range(count)]
    return Declaration("made", Card("", "", "", "", ""), {"stem": ("stem",), "leaf": ("leaf",)}, lambda _: items)


def small_scan(seed):
    plant = standins.plant(seed)
    return Scan(plant.xyz, labels=plant.organ)


def stored_files(dataset):
    return {path.name: path.stat().st_mtime_ns for path in dataset.folder.glob("*.parquet")}


def test_only_a_changed_source_is_converted_again(conn):
    first = load_dataset("conn", data_dir=conn)
    before = stored_files(first)
    assert stored_files(load_dataset("conn", data_dir=conn)) == before

    table = np.loadtxt(conn / TEST_FILE)
    standins.write_text(conn / TEST_FILE, table[:, :3], 7 - table[:, 3])
    second = load_dataset("conn")
    after = stored_files(second)
    assert len(after) == 4 and len(after.items() & before.items()) == 3
    assert second.split("test").class_points == {"stem": 50, "leaf": 160}
    assert second.split("test").fingerprint != first.split("test").fingerprint
    assert second.split("train").fingerprint == first.split("train").fingerprint
    with pytest.raises(PhytosegError, match="has changed"):
        first.split("test")[0]

    (conn / TEST_FILE).unlink()
    assert len(load_dataset("conn").split("test")) == 0


def test_the_store_serves_alone_when_the_sources_are_gone(conn):
    assert status(declaration_of("conn")) == "to download"
    expected = load_dataset("conn", data_dir=conn).split("all").content_hashes
    shutil.rmtree(conn)
    assert status(declaration_of("conn")) == "ready"
    assert [scan.content_hash() for scan in load_dataset("conn").split("all")] == expected


def test_one_scan_is_in_memory_at_a_time():
    seen = []

    def read(seed):
        assert all(earlier() is None for earlier in seen)
        scan = small_scan(seed)
        seen.append(weakref.ref(scan.xyz))
        return scan

    assert len(open_dataset(declare(read)).split("all")) == len(seen) == 4


def test_an_interrupted_conversion_is_not_ready_and_goes_on_where_it_stopped():
    calls = []

    def read(seed):
        calls.append(seed)
        if calls == [0, 1, 2]:
            raise KeyboardInterrupt
        return small_scan(seed)

    with pytest.raises(KeyboardInterrupt):
        open_dataset(declare(read))
    assert status(declare(read)) == "to convert"
    left_by_a_kill = store.store_folder("made", None) / ".0123.partial"
    left_by_a_kill.write_bytes(b"PAR1")
    assert open_dataset(declare(read)).split("all").class_points == {"stem": 240, "leaf": 600}
    assert calls == [0, 1, 2, 2, 3] and not left_by_a_kill.exists()


def test_a_full_disk_keeps_the_earlier_copy(monkeypatch):
    dataset = open_dataset(declare(small_scan, 2))

    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(PhytosegError, match="No space left"):
        patch.setattr("os.fsync", full)
        open_dataset(declare(small_scan, 3))
    assert store.latest_index("made").entries == dataset.entries and len(dataset.split("all")[1]) == 210
    assert len(open_dataset(declare(small_scan, 3)).entries) == 3


def test_two_at_once_convert_each_scan_once():
    calls = []
    declaration = declare(lambda seed: calls.append(seed) or small_scan(seed), 8)
    with ThreadPoolExecutor() as pool:
        one, other = pool.map(open_dataset, [declaration] * 2)
    assert one.entries == other.entries and calls == list(range(8))


@pytest.mark.parametrize("damaged", ["*.parquet", "index.json"])
def test_a_damaged_store_is_made_again(damaged, conn):
    dataset = load_dataset("conn", data_dir=conn)
    for path in dataset.folder.glob(damaged):
        path.write_bytes(path.read_bytes()[:100])
    again = load_dataset("conn", data_dir=conn)
    assert [scan.content_hash() for scan in again.split("all")] == dataset.split("all").content_hashes


def test_a_newer_store_is_refused(conn):
    index = load_dataset("conn", data_dir=conn).folder / "index.json"
    index.write_text(json.dumps({"format_version": 2}))
    with pytest.raises(PhytosegError, match="newer phytoseg"):
        load_dataset("conn", data_dir=conn)


def test_version_1_of_the_store_and_the_description_still_opens(home):
    sample = Path(__file__).parent / "version_1"
    shutil.copytree(sample / "datasets", home / "datasets")
    shutil.copytree(sample / "store", store.store_folder("sample", "moved/away"))
    dataset = load_dataset("sample")
    assert (dataset.card.species, dataset.card.private, dataset.classes) == ("stand-in", True, ("stem", "leaf"))
    assert dataset.split("test").fingerprint == "99ee3f411ae63eb2"
    scan, written = dataset.split("test")[0], standins.plant(0)
    assert (scan.id, scan.plant, scan.units) == ("P01_week1", "P01", "mm")
    assert all(map(np.array_equal, (scan.xyz, scan.labels, scan.instances), written))
