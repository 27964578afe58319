import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from loaders import load_dataset

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Each test has its own empty PHYTOSEG_HOME and no PHYTOSEG_DATA."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("PHYTOSEG_HOME", str(folder))
    monkeypatch.delenv("PHYTOSEG_DATA", raising=False)
    monkeypatch.setenv("PHYTOSEG_MIRROR", "none:")  # So that no test can fall through to a real download.
    return folder


@pytest.fixture(scope="session")
def shared():
    """The folder beside the checkout with real scans (`data`) and other tools' files (`formats`)."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the real scans and sample files in ../shared are absent")
    return folder


@pytest.fixture(scope="session")
def real_dataset(shared):
    """Gives a real dataset by name. Each is converted once, in the home of the first test that asks for it."""
    return cache(lambda name: load_dataset(name, data_dir=shared / "data" / name))


@pytest.fixture
def phytoseg():
    """Run `python -m hub.NAME ...` without a terminal and return the finished process."""

    def run(name, *arguments, **options):
        command = [sys.executable, "-m", f"hub.{name}", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL, **options)

    return run
