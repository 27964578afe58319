"""The traits on the Segment page."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from hub.segmenting.tables import to_csv
from hub.traits import Traits
from hub.web.widgets import offer_file, plain, show_facts

SAME_IN_EVERY_ROW = ["scan", "units", "up", "up_source", "labels"]
LEAF_ROWS_IN_VIEW = 6


def show_summary(traits: Traits) -> None:
    """The figures that a user looks for first."""
    first, found = traits.plants.iloc[0], traits.plants.dropna(subset="height")
    unit = first["units"]
    facts = {"Plants": f"{len(found):,}"}
    if len(found) == 1:
        facts = {
            "Height": f"{_figure(first['height'])} {unit}",
            "Leaves": f"{first['leaf_count']:,}",
            "Leaf area": f"{_figure(first['leaf_area'])} {unit}²",
        }
    flags = dict.fromkeys(flag for flags in traits.plants["flags"] for flag in flags.split("; ") if flag)
    show_facts(facts | {"Up": f"{first['up']} ({first['up_source']})", "Flags": ", ".join(flags)})


def show_traits(traits: Traits, stem: str, key: str, on_choice: Callable[[], None]) -> int | None:
    """Draw both tables, and return the number of the leaf whose row is chosen."""
    units = f"Lengths are in {plain(traits.plants['units'].iloc[0])}"
    leaves = st.card("Leaves", caption=f"Tick a row to highlight its leaf. {units}, and angles in degrees.")
    plants = st.card("Plants", caption=f"{units}. Background is left out.")
    for card, frame, name in ((leaves, traits.leaves, "traits.leaves"), (plants, traits.plants, "traits")):
        with card.header_extras:
            offer_file("CSV", to_csv(frame).encode(), f"{stem}.{name}.csv", key=name)
    plants.dataframe(**_table(traits.plants))
    chosen = leaves.dataframe(
        **_table(traits.leaves),
        height=35 * (LEAF_ROWS_IN_VIEW + 1) if len(traits.leaves) > LEAF_ROWS_IN_VIEW else "auto",
        key=key,
        on_select=on_choice,
        selection_mode="single-row",
    )
    return next((int(traits.leaves["leaf"].iloc[row]) for row in chosen.selection.rows), None)


def _table(frame: pd.DataFrame) -> dict[str, Any]:
    """The arguments of `st.dataframe`."""
    frame = frame.drop(columns=SAME_IN_EVERY_ROW, errors="ignore")
    config: dict[str, Any] = {}
    for name, values in frame.items():
        title = str(name).removesuffix("_number").replace("_", " ").capitalize()
        decimals = _decimals(values.abs().max()) if values.dtype.kind == "f" else 0
        numbers = values.dtype.kind in "fiu"
        config[str(name)] = st.column_config.NumberColumn(title, format=f"%,.{decimals}f") if numbers else title
    return {"data": frame, "column_config": config, "hide_index": True, "placeholder": ""}


def _decimals(largest: float) -> int:
    """Enough for three digits. Figures may be in metres or in micrometres, so no fixed number suits them."""
    return max(0, 2 - int(np.floor(np.log10(largest)))) if 0 < largest < np.inf else 0


def _figure(value: float) -> str:
    return f"{value:,.{_decimals(value)}f}"
