"""Growth curves, for runs whose metadata has a plant and a date for each scan."""

import html
import re
from typing import Any

import pandas as pd

from loaders.errors import PhytosegError
from loaders.formats.table import key_of

PLANT_NAMES = ("plant", "plantid", "plantname")
TIME_NAMES = ("date", "scandate", "datetime", "timestamp", "day", "days", "das", "dap", "week", "time")
CURVES = {"height": "Height ({})", "leaf_area": "Leaf area ({}²)", "leaf_count": "Leaves"}
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255", "#332288")


def growth_figures(plants: pd.DataFrame) -> list[dict[str, Any]]:
    """Plotly figures with a line for each plant, coloured by treatment. Different units never share an axis."""
    by_key = {key_of(name): name for name in plants.columns}
    plant, time = (next((by_key[key] for key in keys if key in by_key), None) for keys in (PLANT_NAMES, TIME_NAMES))
    if plant is None or time is None:
        return []
    rows = plants[plants[[plant, time]].fillna("").ne("").all(axis=1) & plants["plant_number"].notna()]
    if rows.empty:
        return []
    several = rows["file"].duplicated(keep=False)
    names = rows[plant].where(~several, rows[plant] + " #" + rows["plant_number"].astype(str))
    groups = rows[by_key["treatment"]].fillna("") if "treatment" in by_key else names
    rows = rows.assign(_time=parse_times(rows[time]), _name=names, _group=groups).sort_values("_time", kind="stable")
    colours = {group: COLOURS[index % len(COLOURS)] for index, group in enumerate(sorted(set(groups)))}
    return [
        _figure(same_units, trait, title.format(units), time, colours)
        for units, same_units in rows.groupby("units")
        for trait, title in CURVES.items()
    ]


def parse_times(texts: pd.Series) -> pd.Series:
    """Numbers such as `12` or `D12`, or dates in any one format in which day and month can be told apart."""
    counted = texts.str.extract(r"^([A-Za-z]*)[ _]?(-?\d{1,5}(?:[.,]\d+)?)$")
    if counted[1].notna().all() and counted[0].str.lower().nunique() == 1:
        return counted[1].str.replace(",", ".").astype(float)
    numbers = texts.str.extract(r"^(\d{1,2})([./-]) ?(\d{1,2})[./-] ?\d{2,4}\b")
    day_first = numbers[1].eq(".").any() or bool((numbers[0].astype(float) > 12).any())
    month_first = bool((numbers[2].astype(float) > 12).any())
    unclear = numbers[0].notna() & (numbers[0].astype(float) != numbers[2].astype(float))
    if day_first == month_first and unclear.any():
        raise PhytosegError(f"The date {texts[unclear].iloc[0]!r} can be read in two ways. Write dates as 2024-12-31.")
    dates = {}
    for text in texts.unique():
        is_day_first = day_first and not re.match(r"\d{4}", text)
        dates[text] = pd.to_datetime(text, format="mixed", dayfirst=is_day_first, errors="coerce", utc=True)
        if pd.isna(dates[text]):
            raise PhytosegError(f"{text!r} is no date. Write dates as 2024-12-31, or days as numbers.")
    return texts.map({text: date.strftime("%Y-%m-%d %H:%M:%S") for text, date in dates.items()})


def _figure(rows: pd.DataFrame, trait: str, title: str, time: str, colours: dict[str, str]) -> dict[str, Any]:
    # Plotly reads tags in names, so the user's are escaped.
    lines, in_legend = [], set()
    for (group, name), series in rows.groupby(["_group", "_name"]):
        lines.append(
            {
                "type": "scatter",
                "mode": "lines+markers",
                "x": series["_time"].tolist(),
                "y": series[trait].tolist(),
                "name": html.escape(group, quote=False),
                "legendgroup": group,
                "showlegend": group not in in_legend,
                "line": {"color": colours[group], "width": 1.5},
                "text": [html.escape(f"{name}: {file}", quote=False) for file in series["file"]],
                "hoverinfo": "text+x+y",
            }
        )
        in_legend.add(group)
    layout = {
        "xaxis": {"title": {"text": html.escape(time, quote=False)}},
        "yaxis": {"title": {"text": html.escape(title, quote=False)}, "rangemode": "tozero"},
        "margin": {"t": 20, "r": 10, "b": 50, "l": 70},
        "height": 340,
        "showlegend": True,
    }
    return {"data": lines, "layout": layout}
