"""The flat charts. Each returns a Plotly figure."""

from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go
import streamlit as st

from hub.web.colouring import class_colours
from hub.web.widgets import chart_text
from leaderboard import Result, Row
from leaderboard.ranking import Board
from loaders.datasets import Dataset
from loaders.datasets.declaration import SPLITS

GREEN = "#009E73"
GREENS = ("#D9E8E1", "#9FD8C0", "#2DB78B")
MOST_BARS = 10
MOST_DOTS = 500
MOST_NAMED_DOTS = 10
MOST_HEAT_ROWS = 20


def show_chart(figure: go.Figure, key: str, height: int = 320) -> None:
    figure.update_layout(
        height=height,
        margin={"l": 0, "r": 10, "t": 30, "b": 0},
        legend={"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
    )
    st.plotly_chart(figure, key=key, config={"displayModeBar": False})


def class_scores(board: Board) -> go.Figure:
    """The IoU of each class, for the best rows."""
    rows = [row for _, row in board.entries[:MOST_BARS]]
    figure = go.Figure(layout={"yaxis": {"title": "IoU", "range": [0, 100]}, "showlegend": True})
    for name, colour in class_colours(board.benchmark.classes).items():
        if any(name in row.iou for row in rows):
            figure.add_bar(y=[row.iou.get(name) for row in rows], name=chart_text(name), marker_color=colour)
    figure.update_traces(hovertemplate="%{y:.1f}")
    return figure.update_xaxes(_names([row.name for row in rows]))


def accuracy_and_speed(rows: Sequence[Row]) -> go.Figure:
    """mIoU with its interval against points a second. Speeds from different machines have different marks."""
    figure = go.Figure(layout={"xaxis": {"title": "Points per second", "type": "log"}, "yaxis": {"title": "mIoU"}})
    rows = rows[:MOST_DOTS]
    for number, hardware in enumerate(dict.fromkeys(row.run.hardware for row in rows)):
        here = [row for row in rows if row.run.hardware == hardware]
        here.sort(key=lambda row: row.points_per_second or 0)  # Neighbours get their names on opposite sides.
        low, high = np.array([row.miou_interval or (row.miou, row.miou) for row in here]).T
        miou = np.array([row.miou for row in here])
        figure.add_scatter(
            x=[row.points_per_second for row in here],
            y=miou,
            error_y={"array": high - miou, "arrayminus": miou - low, "thickness": 1, "width": 0},
            text=[chart_text(row.name) for row in here],
            name=chart_text(hardware),
            mode="markers+text" if len(rows) <= MOST_NAMED_DOTS else "markers",
            marker={"size": 11, "color": GREEN, "symbol": number % 20},
            textposition=[("top center", "bottom center")[place % 2] for place in range(len(here))],
            cliponaxis=False,
            hovertemplate="%{text}<br>mIoU %{y:.1f}<br>%{x:.3s} points/s<extra></extra>",
        )
    return figure.update_layout(showlegend=True).update_xaxes(dtick=1, tickformat="~s")


def heat_map(boards: Sequence[Board]) -> go.Figure:
    """The mIoU of each method's newest ranked row on each benchmark. Methods that ran the most come first."""
    cells: dict[str, dict[int, float]] = {}
    for column, board in enumerate(boards):
        for row in sorted((row for rank, row in board.entries if rank), key=lambda row: row.run.created):
            cells.setdefault(row.name, {})[column] = row.miou
    names = sorted(cells, key=lambda name: (-len(cells[name]), -sum(cells[name].values())))[:MOST_HEAT_ROWS]
    scores = [[cells[name].get(column) for column in range(len(boards))] for name in names]
    return _grid(scores, names, [board.title for board in boards], "%{z:.1f}").update_traces(zauto=True)


def confusion(result: Result) -> go.Figure:
    """Where the points of each true class went, in percent of the class."""
    counts, classes = np.array(result.confusion), list(result.benchmark.classes)
    present = counts.any(axis=1)
    used = counts.any(axis=0) | np.append(present, False)
    shares = 100 * counts[present][:, used] / counts[present].sum(axis=1, keepdims=True)
    figure = _grid(shares, np.array(classes)[present], np.array([*classes, "another organ"])[used], "%{z:.1f}%")
    figure.update_traces(customdata=counts[present][:, used], hovertemplate="%{customdata:,} points<extra></extra>")
    return figure.update_layout(xaxis_title="Predicted", yaxis_title="True")


def class_balance(dataset: Dataset) -> go.Figure:
    """Each class's share of the points in each split."""
    splits: Mapping[str, dict[str, int]] = {name: dataset.split(name).class_points for name in SPLITS}
    splits = {name: points for name, points in splits.items() if any(points.values())}
    figure = go.Figure(layout={"barmode": "stack", "barnorm": "percent", "showlegend": True})
    for name, colour in class_colours(dataset.class_organs).items():
        counts = [points[name] for points in splits.values()]
        figure.add_bar(x=counts, y=list(splits), customdata=counts, name=chart_text(name), marker_color=colour)
    figure.update_traces(orientation="h", hovertemplate="%{x:.1f}%, %{customdata:,} points")
    return figure.update_xaxes(ticksuffix="%", range=[0, 100]).update_yaxes(autorange="reversed")


def _grid(
    percent: Sequence | np.ndarray, rows: Sequence[str] | np.ndarray, columns: Sequence[str] | np.ndarray, cell: str
) -> go.Figure:
    heat = go.Heatmap(z=percent, zmin=0, zmax=100, colorscale=GREENS, showscale=False, xgap=3, ygap=3)
    figure = go.Figure(
        heat.update(
            texttemplate=cell, textfont={"size": 14, "color": "#10201A"}, hovertemplate=f"{cell}<extra></extra>"
        )
    )
    figure.update_traces(hoverongaps=False)
    figure.update_xaxes(_names(columns), side="top", showgrid=False, zeroline=False)
    return figure.update_yaxes(_names(rows), autorange="reversed", showgrid=False, zeroline=False)


def _names(names: Sequence[str] | np.ndarray) -> dict[str, list]:
    """An axis with a name at each position. As categories, two equal names would merge."""
    return {"tickvals": list(range(len(names))), "ticktext": [chart_text(name) for name in names]}
