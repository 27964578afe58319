"""Small results and datasets for the tests of scoring, ranking and sharing."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from leaderboard import Result, store
from leaderboard.result import Benchmark, Method, Run, ScanScore
from loaders import Scan
from loaders.datasets.declaration import Card, Declaration, Item
from loaders.datasets.loading import open_dataset

STEM_AND_LEAF = {"stem": ("stem",), "leaf": ("leaf",)}
CARD = Card(species="bean", sensor="camera", licence="unknown", citation="none", split="by hand")


def make_result(name="model", hits=(40,) * 6, *, dataset="beans", fingerprint=None, private=False, run=None, **method):
    """One plant for each of `hits`: how many of its 50 stem points are right. Its 50 leaf points all are."""
    return Result(
        benchmark=Benchmark(
            dataset=dataset, split="test", fingerprint=fingerprint or dataset, classes=STEM_AND_LEAF, private=private
        ),
        method=Method(**{"name": name, "origin": "run", "weights": "shipped", "trained_on": [dataset], **method}),
        run=run or Run(hardware="Test CPU, 2 cores", seconds=0.01),
        per_scan=[
            ScanScore(id=f"scan{index}", plant=f"plant{index}", confusion=[[hit, 50 - hit, 0], [0, 50, 0]])
            for index, hit in enumerate(hits)
        ],
    )


def bean(seed):
    """400 points: 100 of stem and three leaves of 100, in no order."""
    rng = np.random.default_rng(seed)
    instances = rng.permutation(np.repeat(np.arange(4, dtype=np.int32), 100))
    return Scan(rng.normal(size=(400, 3)), labels=(instances > 0).astype(np.int8), instances=instances)


def beans(name="beans", read=bean, classes=STEM_AND_LEAF, **card):
    """The declaration of plants P0 to P4 with two scans each. P0 and P1 are for testing, and P2 for validation."""
    splits = ["test", "test", "val", "train", "train"]
    items = [Item(f"P{n // 2}_day{n % 2}", f"P{n // 2}", splits[n // 2], partial(read, n)) for n in range(10)]
    return Declaration(name, replace(CARD, **card), classes, find=lambda _: items)


def load_beans(*arguments, **options):
    return open_dataset(beans(*arguments, **options))


@pytest.fixture
def shipped(tmp_path_factory, monkeypatch):
    """An empty folder in place of the results that come with the package."""
    monkeypatch.setattr(store, "SHIPPED", tmp_path_factory.mktemp("shipped"))
    return store.SHIPPED
