import os

import pytest

import models
from hub.web.runs import RUNS
from loaders.datasets import DATASETS
from tests.support.app import Halves, become_owner
from tests.support.results import beans, shipped  # noqa: F401


@pytest.fixture(autouse=True)
def plain_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("PHYTOSEG_APP_", "PHYTOSEG_ZOO"))]:
        monkeypatch.delenv(name)
    RUNS.clear()


@pytest.fixture
def owner(monkeypatch):
    become_owner(monkeypatch)


@pytest.fixture
def halves(monkeypatch):
    """`Halves` as the default model, with no calls so far."""
    entry = models.ModelEntry("Halves", "Left and right.", "tests.support.app:Halves", has_weights=False)
    monkeypatch.setitem(models.available(), "halves", entry)
    monkeypatch.setattr(models, "DEFAULT", "halves")
    monkeypatch.setattr(Halves, "calls", 0)
    return Halves


@pytest.fixture
def bean_datasets(monkeypatch):
    """The datasets `beans`, which is public, and `secret`, which is not."""
    monkeypatch.setitem(DATASETS, "beans", beans())
    monkeypatch.setitem(DATASETS, "secret", beans("secret", private=True))
