"""Figures quoted from papers. They are shown beside measured rows and never ranked among them."""

import tomllib
from functools import cache
from pathlib import Path

from pydantic import BaseModel


class QuotedTable(BaseModel):
    """One paper's table for one dataset, as printed.

    Attributes:
        source: The paper and its table.
        protocol: How the figures were made, and how that differs from the benchmark here.
        metrics: The names of the figures, which are in percent.
        rows: Each method's figures, in the order of `metrics`.
    """

    dataset: str
    source: str
    protocol: str
    metrics: list[str]
    rows: dict[str, list[float]]


def quoted_tables(dataset: str | None = None) -> list[QuotedTable]:
    """All tables, or those for a dataset under any of its protocols."""
    return [table for table in _tables() if dataset is None or table.dataset == dataset.replace("-confident", "")]


@cache
def _tables() -> list[QuotedTable]:
    text = Path(__file__).with_suffix(".toml").read_text(encoding="utf-8")
    return [QuotedTable(**table) for table in tomllib.loads(text)["table"]]
