import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from loaders import PhytosegError, load_dataset
from loaders.datasets import DATASETS, fetching, status
from loaders.datasets.files import list_files
from loaders.datasets.loading import open_dataset
from tests.support import standins
from tests.support.file_server import serve

ROSEX = DATASETS["rosex"]


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A server with an archive of several download chunks under ROSE-X's name."""
    (tmp_path / "content").mkdir()
    (tmp_path / "content" / "stack.tif").write_bytes(os.urandom(600_000))
    shutil.make_archive(str(tmp_path / "ROSE-X"), "zip", standins.write_rosex(tmp_path / "content"))
    monkeypatch.setattr(fetching, "FIRST_PAUSE_SECONDS", 0)
    with serve(tmp_path) as server:
        monkeypatch.setenv("PHYTOSEG_MIRROR", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield server


def downloads(home):
    return [path for path in home.glob("cache/downloads/*/*") if path.name != ".lock"]


def test_a_dataset_is_downloaded_once_and_an_unconfirmed_checksum_only_reported(mirror, caplog):
    for labels in (standins.ROSEX_LABELS, None):
        assert load_dataset("rosex", labels=labels).split("test").points == [240, 240]
    assert mirror.requests == [("/ROSE-X.zip", None)]
    assert "(0.6 MB)" in caplog.text and "--data-dir" not in caplog.text
    assert "not the 1afe6180" in caplog.text


def test_a_large_download_is_announced(mirror, caplog, monkeypatch):
    monkeypatch.setattr(fetching, "LARGE_BYTES", 500_000)
    fetching.fetch(ROSEX)
    assert "(0.6 MB). If you have the files already" in caplog.text and "--data-dir" in caplog.text


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_download_is_taken_up_again(ranges, mirror):
    mirror.faults, mirror.ranges = ["hang up", "cut", "cut"], ranges
    assert fetching.fetch(ROSEX).read_bytes() == (mirror.folder / "ROSE-X.zip").read_bytes()
    assert [bool(wanted) for _, wanted in mirror.requests] == [False, False, True, True]


@pytest.mark.parametrize(
    ("faults", "cause", "requests"), [(["cut"] * 4, "broke off", 4), ([500] * 4, "answered 500", 4), ([404], "404", 1)]
)
def test_a_failed_download_leaves_nothing(faults, cause, requests, mirror, home):
    mirror.faults = faults
    with pytest.raises(PhytosegError, match=f"{cause}.*--data-dir"):
        fetching.fetch(ROSEX)
    assert len(mirror.requests) == requests and not downloads(home)


def test_a_web_page_is_not_taken_for_the_archive(mirror, home):
    (mirror.folder / "ROSE-X.zip").write_text("<html>Please sign in</html>")
    with pytest.raises(PhytosegError, match="something other than an archive"):
        fetching.fetch(ROSEX)
    assert not downloads(home)


def test_a_killed_fetch_does_not_look_complete(mirror, home):
    mirror.faults = ["stall"]
    with subprocess.Popen([sys.executable, "-m", "hub.data", "fetch", "rosex"], stderr=subprocess.DEVNULL) as process:
        assert mirror.stalled.wait(60)
        process.kill()
    assert status(ROSEX) == "to download"
    assert [fetching.fetch(ROSEX)] == downloads(home)
    assert status(ROSEX) == "to convert"


def test_a_known_checksum_is_enforced(mirror, home):
    conn = DATASETS["conn"]
    folder = mirror.folder / "repository" / "DBGCN-2fff" / "source_data" / "plants"
    standins.write_conn(folder)
    archive = mirror.folder / conn.provider.downloads[0].file_name
    shutil.make_archive(str(archive.with_suffix("")), "zip", mirror.folder / "repository")
    with pytest.raises(PhytosegError, match="do not match their checksum"):
        load_dataset("conn")
    assert not downloads(home) and not list(home.rglob("*.txt"))
    provider = replace(conn.provider, checksum=fetching.checksum(conn.find(list_files(folder))))
    assert len(open_dataset(replace(conn, provider=provider)).entries) == 4


def test_the_next_address_is_tried(mirror):
    standins.write_planest3d(mirror.folder / "plants")
    shutil.make_archive(str(mirror.folder / "PLANesT_3D_PlantPointClouds"), "zip", mirror.folder / "plants")
    assert [len(load_dataset(name).entries) for name in ("planest3d-rose", "planest3d-ribes")] == [10, 14]
    assert [path for path, _ in mirror.requests] == ["/Rose.zip", "/PLANesT_3D_PlantPointClouds.zip"]


def test_without_a_network_there_is_no_waiting(tmp_path, monkeypatch):
    with serve(tmp_path) as closed:
        monkeypatch.setenv("PHYTOSEG_MIRROR", closed.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
    pauses = []
    monkeypatch.setattr(fetching.time, "sleep", pauses.append)
    with pytest.raises(PhytosegError, match=r"could not be reached.*github\.com/syau-miao/seg4maize.*PHYTOSEG_DATA"):
        load_dataset("maize")
    assert sum(pauses) == 0


@pytest.mark.parametrize(("name", "where"), [("cherry", "on request"), ("wheat", "on request"), ("sorghum", "doi.org")])
def test_a_dataset_without_an_address_says_where_to_get_it(name, where, mirror):
    with pytest.raises(PhytosegError, match=f"{where}.*--data-dir.*'{name}'"):
        load_dataset(name)
    assert not mirror.requests
