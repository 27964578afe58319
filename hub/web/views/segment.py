"""The Segment page: from an upload or a sample to a 3D view, traits and a labelled file."""

from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pandas as pd
import streamlit as st

from hub.segmenting.tables import to_csv
from hub.traits import Traits
from hub.web import colouring
from hub.web.access import Viewer
from hub.web.cloud import Preview, show_cloud
from hub.web.colouring import Layer
from hub.web.shelf import model_names
from hub.web.subject import SAMPLES, Choice, Measuring, Subject
from hub.web.transfer import read_upload, stem_of
from hub.web.truth import true_organs
from hub.web.widgets import forget, offer_file, plain, show_note, show_problem, weights_input
from loaders.errors import PhytosegError
from loaders.formats import READ_SUFFIXES, WRITE_SUFFIXES
from loaders.organs import ORGAN_CLASSES

AXES = ("z", "y", "x", "-z", "-y", "-x")
VIEW_HEIGHT = 470


def show() -> None:
    viewer = Viewer()
    inputs, results = st.columns([1, 3], gap="medium")
    with inputs:
        st.title("Segment", anchor=False)
        sample = choose_source(viewer)
        choices, how = choose_settings(viewer)
    with results:
        try:
            if upload := st.session_state.get("upload"):
                name = upload.name
                subject = Subject(upload.file_id, lambda: read_upload(name, upload.getvalue(), viewer.point_limit))
            else:
                name = f"{sample.lower().replace(' ', '-')}.ply"
                subject = Subject(sample, lambda: replace(SAMPLES[sample]().scan, id=stem_of(name)))
            show_results(subject, name, choices, how)
        except PhytosegError as error:
            show_problem(str(error))


def choose_source(viewer: Viewer) -> str:
    """Draw the uploader and return the chosen sample. An upload is kept while the user visits other pages."""

    def keep_upload() -> None:
        st.session_state["upload"] = st.session_state.get("file")

    file = st.file_uploader(
        "Your scan",
        key="file",
        on_change=keep_upload,
        max_upload_size=viewer.upload_limit_mb,
        help=f"One of {', '.join(READ_SUFFIXES)}. It stays in memory until you remove it or close this tab.",
    )
    kept = st.session_state.get("upload")
    if kept and not file:
        st.button(f"Close {plain(kept.name)}", icon=":material/close:", on_click=keep_upload)
    return st.selectbox("Or a generated sample", SAMPLES, key="sample", bind="query-params", disabled=bool(kept))


def choose_settings(viewer: Viewer) -> tuple[list[Choice], Measuring]:
    model = st.selectbox("Model", model_names(), key="model", bind="query-params")
    rival = st.selectbox(
        "Compare with", model_names(), None, placeholder="No other model", key="versus", bind="query-params"
    )
    with st.expander("More settings"):
        weights = weights_input(viewer)
        up = st.selectbox(
            "Up axis", AXES, None, placeholder="The file's, or estimated", key="up", persist_state="session"
        )
        units = st.selectbox(
            "Units",
            ("mm", "cm", "m"),
            None,
            placeholder="The file's own",
            key="units",
            help="Names the unit of the figures. It converts nothing.",
        )
        scale = st.number_input(
            "Scale",
            value=None,
            format="%g",
            placeholder="1",
            key="scale",
            help="What the coordinates are multiplied by to be in that unit.",
        )
    choices = [Choice(model, weights), *([Choice(rival)] if rival else [])]
    return list(dict.fromkeys(choices)), Measuring(up, units, scale)


def show_results(subject: Subject, name: str, choices: list[Choice], how: Measuring) -> None:
    header, progress, view, tables = st.container(), st.container(gap=None), st.container(), st.container()
    with progress:
        predictions = {choice: subject.prediction(choice) for choice in choices}
        traits = subject.traits(choices[0], how)
        preview = subject.preview(tuple(traits.up))
    with header.container(horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            st.subheader(plain(name) if st.session_state.get("upload") else subject.identity, anchor=False)
            show_note(describe(subject, preview))
        offer_scan(subject, name, choices)
    with tables:
        leaf = show_traits(traits, stem_of(name), key=f"leaves {hash((subject.identity, choices[0]))}")

    with view.container(border=True):
        modes = ["Organ", "Leaves", "Confidence"]
        modes += ["Scan colour"] * (subject.scan.rgb is not None) + ["Errors"] * (subject.scan.labels is not None)
        classes = list(dict.fromkeys(name for prediction in predictions.values() for name in prediction.classes))
        with st.container(horizontal=True, horizontal_alignment="distribute"):
            mode = st.segmented_control(
                "Colour by", modes, default="Organ", required=True, key="colour", label_visibility="collapsed"
            )
            hidden = st.multiselect(
                "Hide", classes, placeholder="Hide classes", key="hide", width=280, label_visibility="collapsed"
            )
        cloud = st.container()
        panels = {}
        truth = None
        if mode == "Errors":
            truth = true_organs(subject.scan, predictions[choices[0]], preview.rows, f"labels {subject.identity}")
        for choice, prediction in predictions.items():
            title = choice.title if len(choices) > 1 else ""
            if truth is not None:
                layers = colouring.by_error(truth, ORGAN_CLASSES, prediction, preview.rows)
                title = f"{choice.title}: {error_rate(layers)}"
            else:
                layers = paint(mode, subject, choice, how, preview.rows, leaf if choice == choices[0] else None)
            shown = np.array([*(name not in hidden for name in prediction.classes), True])[
                prediction.labels[preview.rows]
            ]
            panels[title] = [replace(layer, points=layer.points & shown) for layer in layers]
        with cloud:
            show_cloud(subject.identity, preview, panels, VIEW_HEIGHT)


def paint(
    mode: str, subject: Subject, choice: Choice, how: Measuring, rows: np.ndarray, leaf: int | None
) -> list[Layer]:
    if mode == "Leaves":
        return colouring.by_leaf(subject.traits(choice, how).instances[rows], leaf)
    if mode == "Scan colour" and subject.scan.rgb is not None:
        return colouring.by_scan_colour(subject.scan.rgb[rows])
    prediction = subject.prediction(choice)
    if mode == "Confidence":
        return colouring.by_confidence(prediction.confidence[rows])
    return colouring.by_class(prediction.labels[rows], prediction.class_organs)


def error_rate(layers: list[Layer]) -> str:
    wrong, right = (int(layer.points.sum()) for layer in layers[:2])
    return f"{wrong / (wrong + right):.1%} of the points drawn are wrong" if wrong + right else "no point is scored"


def describe(subject: Subject, preview: Preview) -> str:
    points = f"{len(subject.scan):,} points"
    if len(preview.rows) < len(subject.scan):
        points += f", of which {len(preview.rows):,} are drawn"
    return points + " · a generated plant, not a real scan" * (subject.identity in SAMPLES)


def offer_scan(subject: Subject, name: str, choices: list[Choice]) -> None:
    """The file is written when the menu opens, and freed when it closes."""
    menu = st.popover("Download", type="primary", icon=":material/download:", key="download", on_change="rerun")
    if not menu.open:
        forget("scan/(file)")
        return
    with menu:
        own = PurePath(name).suffix.lower()
        suffix = st.selectbox("Format", WRITE_SUFFIXES, WRITE_SUFFIXES.index(own if own in WRITE_SUFFIXES else ".ply"))
        choice = (
            st.selectbox("Labels of", choices, format_func=lambda choice: choice.title) if choices[1:] else choices[0]
        )
        painted = st.checkbox("Paint the points by organ")
        st.caption("Every point and field, with `pred_organ`, `pred_confidence` and `pred_leaf`.")
        output = f"{stem_of(name)}.segmented{suffix}"
        try:
            offer_file("Save the labelled scan", subject.file(choice, output, painted), output, width="stretch")
        except PhytosegError as error:
            show_problem(str(error))


def show_traits(traits: Traits, stem: str, key: str) -> int | None:
    """Draw both tables and return the number of the leaf whose row is chosen."""

    def show_leaves() -> None:
        st.session_state["colour"] = "Leaves"

    first = traits.plants.iloc[0]
    about = f"Lengths are in {first['units']} and angles in degrees. Up is {first['up']} ({first['up_source']})."
    with st.card("Plants", caption=about) as card:
        with card.header_extras:
            offer_file("CSV", lambda: to_csv(traits.plants).encode(), f"{stem}.traits.csv", key="plants csv")
        st.dataframe(**trait_table(traits.plants))
    with st.card("Leaves", caption="Tick a row to highlight its leaf.") as card:
        with card.header_extras:
            offer_file("CSV", lambda: to_csv(traits.leaves).encode(), f"{stem}.traits.leaves.csv", key="leaves csv")
        table = st.dataframe(**trait_table(traits.leaves), key=key, on_select=show_leaves, selection_mode="single-row")
    return next(
        (int(traits.leaves["leaf"].iloc[row]) for row in table.selection.rows if row < len(traits.leaves)), None
    )


def trait_table(frame: pd.DataFrame) -> dict:
    """The arguments of `st.dataframe` for the columns that differ from row to row."""
    frame = frame.drop(columns=["scan", "units", "up", "up_source", "labels"], errors="ignore")
    config = {
        name: st.column_config.Column(name.replace("_number", "").replace("_", " ").capitalize()) for name in frame
    }
    return {"data": frame.style.format(four_digits), "column_config": config, "hide_index": True, "placeholder": ""}


def four_digits(value: object) -> str:
    """Figures may be in metres or in micrometres, so no fixed number of decimals suits them."""
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return str(value)


if __name__ == "__main__":
    show()
