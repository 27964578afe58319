"""The report of a folder: one HTML file that needs no network, with the scans most in need of a look first."""

from collections.abc import Sequence
from pathlib import Path

import jinja2
import pandas as pd

from hub.segmenting.growth import growth_figures
from hub.segmenting.job import Outcome
from loaders.errors import PhytosegError
from loaders.organs import ORGAN_COLOURS

TEMPLATE = Path(__file__).with_name("report.html")


def render_report(outcomes: Sequence[Outcome], plants: pd.DataFrame) -> str:
    """The page for a run's outcomes and its table of plants."""
    from plotly.io import to_html

    try:
        figures, no_curves = growth_figures(plants), None
    except PhytosegError as error:
        figures, no_curves = [], str(error)
    # By default Plotly offers a button that sends the figures to its cloud.
    config = {"displaylogo": False, "responsive": True, "showSendToCloud": False}
    curves = [
        to_html(figure, config, full_html=False, include_plotlyjs=index == 0, validate=False, div_id=f"curve{index}")
        for index, figure in enumerate(figures)
    ]
    pictures = {outcome.name: outcome.picture for outcome in outcomes}
    doubtful_first = plants.assign(_clean=plants["flags"] == "").sort_values(
        ["confidence", "_clean"], na_position="first", kind="stable"
    )
    scans = [
        {"name": name, "picture": pictures[str(name)], "plants": rows.sort_values("plant_number").to_dict("records")}
        for name, rows in doubtful_first.groupby("file", sort=False)
    ]
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["figure"] = _figure
    environment.tests["known"] = pd.notna
    return environment.from_string(TEMPLATE.read_text(encoding="utf-8")).render(
        scans=scans,
        failures=[outcome for outcome in outcomes if outcome.error],
        sources=sorted(set(plants["labels"])),
        curves=curves,
        no_curves=no_curves,
        colours=ORGAN_COLOURS,
    )


def _figure(value: float | None) -> str:
    return "none" if value is None or pd.isna(value) else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
