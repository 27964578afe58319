import re
from pathlib import Path

import datasets
import pytest

import hub
from loaders.datasets import DATASETS
from loaders.exchange.writing import export_dataset
from tests.support.results import beans, load_beans

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def run_examples(tmp_path, monkeypatch):
    """Runs a page's Python blocks, with a few beans in place of the datasets that they name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(DATASETS, "generated", beans("generated"))
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")

    def run(page, exported_as):
        export_dataset(load_beans(), Path(exported_as))
        names = {}
        for block in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL):
            exec(block, names)
        return names

    return run


def test_benchmark_examples(run_examples):
    assert run_examples("benchmark.md", "conn")["result"].miou == 37.5
    assert hub.evaluate_predictions("my-labels", load_beans(), name="my-method").points == 1600


def test_sharing_example(run_examples):
    assert (run_examples("sharing.md", "generated")["xyz"] == load_beans().split("test")[0].xyz).all()
