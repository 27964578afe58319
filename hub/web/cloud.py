"""The 3D view. It draws a fixed sample of a scan, so a change of view costs the same whatever the scan's size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import plotly.graph_objects as go
import streamlit as st
from PIL import ImageColor
from scipy.spatial.transform import Rotation

import kdss
from hub.traits import parse_up
from hub.web.colouring import Layer
from hub.web.server import PLOTLY_FILE
from hub.web.widgets import chart_text
from loaders.scan import Scan

MOST_POINTS = 50_000
BRIGHTNESS = (1.0, 0.83, 0.66)
LIGHT = np.array([0.2, -0.6, 0.77])

_component = st.components.v2.component(
    "phytoseg_cloud", js=Path(__file__).with_suffix(".js").read_text(encoding="utf-8"), isolate_styles=False
)


@dataclass(frozen=True, eq=False)
class Preview:
    """The points of a scan that are drawn.

    Attributes:
        rows: (M,) their rows in the scan.
        xyz: (M, 3) float32, centred, with up along z and the longest side about 1.
        half_sides: (3,) of the box that the view frames, which leaves far strays out.
        shade: (M,) indices into `BRIGHTNESS`. Plotly does not light points, so a pot would be a flat blot.
    """

    rows: np.ndarray
    xyz: np.ndarray
    half_sides: np.ndarray
    shade: np.ndarray


def make_preview(scan: Scan, up: Sequence[float] | np.ndarray = (0, 0, 1)) -> Preview:
    """Choose the points to draw, and turn them so that `up` points up."""
    rows = np.flatnonzero(scan.finite())
    if len(rows) > MOST_POINTS:
        rows = np.sort(np.random.default_rng(0).choice(rows, MOST_POINTS, replace=False))
    xyz = Rotation.align_vectors([0, 0, 1], up)[0].apply(scan.xyz[rows] - scan.xyz[rows[0]])
    least, low, high, most = np.quantile(xyz, [0, 0.002, 0.998, 1], axis=0)
    margin = (high - low).max() / 4
    low, high = np.maximum(least, low - margin), np.minimum(most, high + margin)
    side = (high - low).max() or 1.0
    xyz = ((xyz - (low + high) / 2) / side).clip(-10, 10)
    return Preview(rows, xyz.astype(np.float32), (high - low) / side / 2 + 0.01, _shade(xyz))


def _shade(xyz: np.ndarray) -> np.ndarray:
    """How far the surface at each of (M, 3) points turns from the light, as an index into `BRIGHTNESS`."""
    patches = xyz[kdss.nearest(xyz, xyz, 12)]
    patches -= patches.mean(axis=1, keepdims=True)
    normals = np.linalg.eigh(patches.transpose(0, 2, 1) @ patches).eigenvectors[:, :, 0]
    return np.rint((1 - np.abs(normals @ LIGHT)) * (len(BRIGHTNESS) - 1)).astype(np.uint8)


def up_of(scan: Scan) -> np.ndarray:
    """The direction that the scan says is up, or else z."""
    return parse_up(scan.up or "z")


def cloud_figure(preview: Preview, panels: Mapping[str, Sequence[Layer]], height: int) -> go.Figure:
    """One scene per panel, side by side, in true proportions. The frame does not move when layers are left out."""
    figure = go.Figure(layout={"template": "none"})
    dot = float(np.clip(230 / np.sqrt(len(preview.rows)), 0.9, 3))
    axes = {
        f"{axis}axis": {"visible": False, "range": [-half, half], "showspikes": False}
        for axis, half in zip("xyz", preview.half_sides.tolist(), strict=True)
    }
    sides = dict(zip("xyz", (preview.half_sides * _zoom(preview, len(panels))).tolist(), strict=True))
    in_legend = set()
    for place, layers in enumerate(panels.values()):
        scene = f"scene{place + 1 if place else ''}"
        figure.layout[scene] = {
            "domain": {"x": [place / len(panels), (place + 1) / len(panels)]},
            "aspectmode": "manual",
            "aspectratio": sides,
            "camera": {"eye": {"x": 1.6, "y": -1.6, "z": 0.8}},
            **axes,
        }
        for layer in layers:
            for colour, points in _shades(layer, preview):
                x, y, z = preview.xyz[points].T
                # A trace per colour, and squares, which are two triangles: each is many times faster in the browser.
                figure.add_scatter3d(
                    **{"x": x, "y": y, "z": z, "scene": scene, "mode": "markers"},
                    marker={"size": dot, "color": colour, "symbol": "square"},
                    name=chart_text(layer.name),
                    legendgroup=layer.name,
                    showlegend=layer.in_legend and layer.name not in in_legend,
                    hovertemplate="%{fullData.name}<extra></extra>" if layer.name else None,
                    hoverinfo=None if layer.name else "skip",
                )
                in_legend.add(layer.name)
    for place, title in enumerate(panels):
        figure.add_annotation(
            text=chart_text(title), x=(place + 0.5) / len(panels), y=1, xref="paper", yref="paper",
            xanchor="center", showarrow=False, font_size=15,
        )  # fmt: skip
    return figure.update_layout(
        height=height,
        margin={"l": 0, "r": 0, "t": 0, "b": 32},
        paper_bgcolor="rgba(0,0,0,0)",
        showlegend=True,
        legend={
            "orientation": "h",
            "x": 0.5,
            "xanchor": "center",
            "y": 0,
            "itemsizing": "constant",
            "traceorder": "normal",
        },
        modebar={"bgcolor": "rgba(0,0,0,0)", "color": "#888888", "activecolor": "#009E73"},
    )


def _zoom(preview: Preview, panels: int) -> float:
    """What fills a panel with the plant, be it tall or wide, seen from the first camera."""
    width, height = 2 * np.hypot(*preview.half_sides[:2]), 2 * preview.half_sides[2]
    return float(min(3.7 / (height + 0.25 * width), 7.5 / panels / width))


def _shades(layer: Layer, preview: Preview) -> list[tuple[str, np.ndarray]]:
    """The layer as colours with their (M,) masks, none of them empty. The full colour is first, for the legend."""
    shades = [(layer.colour, layer.points)]
    if layer.shaded:
        colours = np.outer(BRIGHTNESS, ImageColor.getrgb(layer.colour)).astype(np.uint8)
        shades = [(f"#{bytes(rgb).hex()}", layer.points & (preview.shade == step)) for step, rgb in enumerate(colours)]
    return [(colour, points) for colour, points in shades if points.any()]


def show_cloud(subject: str, preview: Preview, panels: Mapping[str, Sequence[Layer]], height: int = 480) -> None:
    """Draw the view, once in a page. The camera stays where the user put it for as long as `subject` is the same."""
    config = {"displaylogo": False, "modeBarButtons": [["tableRotation", "orbitRotation", "pan3d", "toImage"]]}
    figure = cloud_figure(preview, panels, height).to_json()
    data = {"figure": figure, "config": config, "subject": subject, "plotly": PLOTLY_FILE}
    _component(key="cloud", data=data, height=height)
