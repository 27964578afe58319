import pytest


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch):
    """A mirror that is no address, so that a download fails without opening a connection."""
    monkeypatch.setenv("PHYTOSEG_MIRROR", "none:")
