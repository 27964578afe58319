import csv
import io
import re
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from leaderboard import Row, quoted_tables
from leaderboard.export import render
from loaders import PhytosegError
from loaders.datasets import DATASETS
from tests.support.results import make_result

AWKWARD = r"=A1|<img src=x> **b** [l](http://x.y) 5% & $_\input{a}"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def rows():
    return [Row.of(make_result(AWKWARD)), Row.of(make_result("two\nlines\x1b[0m", [10]))]


def test_csv_has_exact_figures_and_no_formula(rows):
    first, second, *quoted = csv.DictReader(io.StringIO(render(rows, ".csv")))
    assert (first["model"], first["rank"], float(first["miou"])) == (f"'{AWKWARD}", "1", rows[0].miou)
    assert second["model"] == "two lines [0m"
    assert len(quoted) == sum(len(table.rows) for table in quoted_tables())
    assert all(line["origin"].startswith("quoted from") and line["miou"] and not line["rank"] for line in quoted)


@pytest.mark.parametrize("suffix", [".md", ".html"])
def test_pages_show_names_as_text_and_load_nothing(rows, suffix):
    text = render(rows, suffix)
    page = Page(MarkdownIt().enable("table").render(text) if suffix == ".md" else text)
    assert AWKWARD in page.texts
    assert "85.52" in page.texts
    assert not page.tags & {"img", "a", "strong", "script", "link"}


def test_latex_escapes_names(rows):
    lines = render(rows, ".tex").splitlines()
    header, line = (next(line for line in lines if start in line) for start in ("Rank", "A1"))
    assert r"5\% \& \$\_\textbackslash{}input\{a\}" in line
    assert line.count(" & ") == header.count(" & ")


def test_unknown_extension():
    with pytest.raises(PhytosegError, match=r"Use \.csv"):
        render([], ".xlsx")


def test_quoted_tables_are_whole_and_name_our_datasets():
    tables = quoted_tables()
    assert len({table.source for table in tables}) == 5
    assert all(len(figures) == len(table.metrics) for table in tables for figures in table.rows.values())
    assert {table.dataset for table in tables} <= DATASETS.keys()
    assert all(quoted_tables(name) for name in DATASETS if name.startswith("planest3d"))


def test_quoted_figures_are_the_papers(shared):
    papers = {
        name: (shared / "papers" / f"{name.lower()}.txt").read_text("utf-8")
        for name in ("MASPC_Transform", "OmniPlantSeg")
    }
    for table in quoted_tables():
        lines = papers[table.source.partition(",")[0]].splitlines()
        printed = [" ".join(str(float(cell)) for cell in re.findall(r"\t(\d+\.\d+)", line)) for line in lines]
        for figures in zip(*table.rows.values(), strict=True):
            assert any(" ".join(map(str, figures)) in line for line in printed), table.source
