"""The Models page: a card for each model, with what its weights saw and how they score."""

import shlex

import streamlit as st

import models
from hub.web.access import Viewer
from hub.web.shelf import model_names, visible_rows
from hub.web.widgets import plain, show_facts, show_heading, show_table
from hub.zoo import weights_of
from leaderboard import Row, overall, read_stored, tables
from loaders.errors import PhytosegError
from models.registry import MODELS
from models.remote import zoo_source


def show() -> None:
    viewer = Viewer()
    rows = visible_rows(read_stored().rows, viewer)
    show_heading("Models", "Each labels every point of a scan as stem, leaf, flower, fruit or background.")
    grid = st.grid(2, min_column_width=440)
    for name in model_names():
        shipped = [row for row in rows if (row.method.name, row.method.weights) == (name, "shipped")]
        with grid.container(border=True, height="stretch"):
            show_card(name, shipped, viewer)
    with grid.card("Other weights"):
        st.markdown("Train a model on your own scans, or pull weights from the Hugging Face Hub:")
        st.code("phytoseg train --model NAME --dataset NAME --out FOLDER\nphytoseg zoo pull hf://OWNER/REPO", None)
        st.markdown("The owner of the app can then name them under *Weights* on the Segment and Evaluate pages.")


def show_card(name: str, rows: list[Row], viewer: Viewer) -> None:
    entry = models.available()[name]
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(entry.title if name in MODELS else plain(name), anchor=False, width="content")
        if name == models.DEFAULT:
            st.badge("Default", color="green")
        if entry.separates_leaves:
            st.badge("Separates leaves")
    st.text(entry.summary)
    try:
        where, trained_on = weights_of(name)
    except PhytosegError:
        where, trained_on = "missing or damaged: install phytoseg again", ""
    if not viewer.owner and zoo_source(name):  # The host's own weights may have learnt from private scans.
        where, trained_on = "the host's", ""
    facts = {"Weights": where, "Trained on": trained_on}
    if standings := overall(rows):
        facts["Mean mIoU"] = f"{standings[0].miou:.1f} over {', '.join(standings[0].rows)}"
    show_facts(facts)
    if rows:
        with st.expander("Results"):
            show_table(tables.weights_table(rows))
    st.code(f"phytoseg segment plant.ply --model {shlex.quote(name)}", language=None)
    with st.container(horizontal=True):
        link = {"model": name}
        st.page_link("views/segment.py", label="Try it in 3D", icon=":material/potted_plant:", query_params=link)
        if viewer.may_evaluate:
            st.page_link("views/evaluate.py", label="Evaluate", icon=":material/rule:", query_params=link)


if __name__ == "__main__":
    show()
