import re
import shlex
from importlib import import_module
from pathlib import Path

import datasets
import pytest
import typer

import hub
from loaders import generate_plant, write_scan
from loaders.datasets import DATASETS
from loaders.exchange.writing import export_dataset
from tests.support.results import beans, load_beans

DOCS = Path(__file__).parents[1] / "docs"
PAGES = ["../README.md", *sorted(page.name for page in DOCS.glob("*.md"))]


@pytest.fixture
def run_examples(tmp_path, monkeypatch):
    """Runs a page's Python blocks, with a few beans in place of the datasets that they name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(DATASETS, "generated", beans("generated"))
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")

    def run(page, exported_as="export"):
        export_dataset(load_beans(), Path(exported_as))
        write_scan("plant.ply", generate_plant("cereal", points=2000, age=0.3).scan)
        names = {"__name__": "builtins"}
        for block in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL):
            exec(block, names)
        return names

    return run


def test_benchmark_examples(run_examples):
    assert run_examples("benchmark.md", "conn")["result"].miou == 37.5
    assert hub.evaluate_predictions("my-labels", load_beans(), name="my-method").points == 1600


def test_sharing_example(run_examples):
    assert (run_examples("sharing.md", "generated")["xyz"] == load_beans().split("test")[0].xyz).all()


@pytest.mark.parametrize("page", [page for page in PAGES if page not in ("benchmark.md", "sharing.md")])
def test_python_examples_run(page, run_examples):
    has_examples = "```python" in (DOCS / page).read_text("utf-8")
    assert (len(run_examples(page)) > 1) == has_examples


def test_commands_in_the_manual_parse():
    text = "".join((DOCS / page).read_text("utf-8") for page in PAGES)
    lines = re.findall(r"^phytoseg [^\[\n]*$", "".join(re.findall(r"```.*?```", text, re.DOTALL)), re.MULTILINE)
    assert len(lines) > 30
    for line in lines:
        _, name, *words = shlex.split(line, comments=True)
        command = typer.main.get_command(import_module(f"hub.{name}").command)
        command = command.commands[words.pop(0)] if hasattr(command, "commands") else command
        command.make_context(line, words)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", (DOCS / page).read_text("utf-8")):
        path = (DOCS / page).parent / target if target else DOCS / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", title.lower().replace(" ", "-")) for title in headings]
