"""The Segment page: from an upload or a sample to a 3D view, traits and a labelled file."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from hub.web import colouring
from hub.web.access import Viewer
from hub.web.cloud import Preview, show_cloud
from hub.web.colouring import Layer
from hub.web.shelf import model_names
from hub.web.subject import SAMPLES, Choice, Measuring, Subject
from hub.web.trait_tables import show_summary, show_traits
from hub.web.transfer import read_upload, stem_of
from hub.web.truth import true_organs
from hub.web.widgets import forget, offer_file, plain, show_note, show_problem, weights_input
from loaders.errors import PhytosegError
from loaders.formats import READ_SUFFIXES, WRITE_SUFFIXES
from loaders.organs import ORGAN_CLASSES
from loaders.scan import Prediction, Scan

AXES = ("z", "y", "x", "-z", "-y", "-x")
VIEW_HEIGHT = 500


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
            show_results(subject, name, choices, how, inputs)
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


def show_results(subject: Subject, name: str, choices: list[Choice], how: Measuring, summary: DeltaGenerator) -> None:
    """Work first and draw afterwards, into places that are laid out beforehand."""
    header, view, tables = st.container(gap=None), st.container(), st.container()
    with header:
        heading = st.container(horizontal=True, vertical_alignment="center")
        predictions = {choice: subject.prediction(choice) for choice in choices}
        traits = subject.traits(choices[0], how)
        preview = subject.preview(tuple(traits.up))
    with heading:
        with st.container(gap=None):
            st.subheader(plain(subject.identity if subject.identity in SAMPLES else name), anchor=False)
            show_note(describe(subject, preview))
        offer_scan(subject, name, choices)
    with summary.container(border=True):
        show_summary(traits)
    with tables:
        key = f"leaves {hash((subject.identity, choices[0], how))}"
        leaf = show_traits(traits, stem_of(name), key, on_choice=lambda: st.session_state.update(colour="Leaves"))
    with view.container(border=True, gap=None):
        show_view(subject, predictions, how, preview, leaf)


def show_view(
    subject: Subject, predictions: dict[Choice, Prediction], how: Measuring, preview: Preview, leaf: int | None
) -> None:
    """A panel for each model. `leaf` is a leaf of the first to highlight."""
    scan, rows, first = subject.scan, preview.rows, next(iter(predictions))
    mode, hidden = choose_view(scan, predictions.values())
    cloud = st.container()
    truth = true_organs(scan, predictions[first], rows, f"labels {subject.identity}") if mode == "Errors" else None
    panels = {}
    for choice, prediction in predictions.items():
        if truth is None:
            layers = paint(mode, subject, choice, how, rows, leaf if choice == first else None)
            title = choice.title if len(predictions) > 1 else ""
        else:
            layers = colouring.by_error(truth, ORGAN_CLASSES, prediction, rows)
            title = f"{choice.title}: {error_rate(layers)}"
        shown = ~np.isin(prediction.labels[rows], np.flatnonzero(np.isin(prediction.classes, hidden)))
        panels[title] = [replace(layer, points=layer.points & shown) for layer in layers]
    with cloud:
        show_cloud(subject.identity, preview, panels, VIEW_HEIGHT)


def choose_view(scan: Scan, predictions: Iterable[Prediction]) -> tuple[str, list[str]]:
    """What to colour by, and the classes to hide."""
    modes = ["Organ", "Leaves", "Confidence"]
    modes += ["Scan colour"] * (scan.rgb is not None) + ["Errors"] * (scan.labels is not None)
    classes = list(dict.fromkeys(name for prediction in predictions for name in prediction.classes))
    with st.container(horizontal=True, horizontal_alignment="distribute", vertical_alignment="center"):
        mode = st.segmented_control(
            "Colour by", modes, default="Organ", required=True, key="colour", label_visibility="collapsed"
        )
        hidden = st.multiselect(
            "Hide", classes, placeholder="Hide classes", key="hide", width=260, label_visibility="collapsed"
        )
    return mode, hidden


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


if __name__ == "__main__":
    show()
