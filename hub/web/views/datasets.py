"""The Datasets page: each dataset's card, its class balance and its scans in 3D."""

import shlex

import pandas as pd
import streamlit as st

from hub.web import charts, colouring
from hub.web.access import Viewer
from hub.web.cloud import make_preview, show_cloud, up_of
from hub.web.shelf import is_here, open_dataset, visible_datasets
from hub.web.widgets import computed, forget, plain, show_facts, show_heading, show_note
from loaders.datasets import DATASETS, Dataset, Declaration
from loaders.datasets.declaration import SPLITS


def show() -> None:
    viewer = Viewer()
    declarations = visible_datasets(viewer)
    here = {name: is_here(declaration, viewer) for name, declaration in declarations.items()}
    names = sorted(declarations, key=lambda name: not here[name])
    show_heading("Datasets", "Every dataset in one schema, with fixed splits by plant.")
    name = st.selectbox("Dataset", names, key="dataset", bind="query-params", width=320, label_visibility="collapsed")

    about, scans = st.columns([2, 3])
    with about.card(plain(name)):
        show_card(declarations[name])
    st.subheader("All datasets", anchor=False)
    show_catalogue([declarations[name] for name in names], here, viewer)
    with scans.card("Scans"):
        if here[name] or offer_download(declarations[name], viewer):
            dataset = open_dataset(name, viewer)
            browse(dataset)
            with about.card("Class balance"):
                charts.show_chart(charts.class_balance(dataset), "balance", height=160)


def show_card(declaration: Declaration) -> None:
    card = declaration.card
    marks = {"Generated plants": card.generated, "Private": card.private, "Evaluation only": card.evaluation_only}
    if badges := [f":orange-badge[{mark}]" for mark, applies in marks.items() if applies]:
        st.markdown(" ".join(badges))
    classes = [
        name if organs == (name,) else f"{name} ({', '.join(organs)})" for name, organs in declaration.classes.items()
    ]
    show_facts(
        {
            "Species": card.species,
            "Sensor": card.sensor,
            "Classes": ", ".join(classes),
            "Split": card.split,
            "Licence": card.licence,
            "Credit": card.citation,
        }
    )


def offer_download(declaration: Declaration, viewer: Viewer) -> bool:
    """Say how to get a dataset that is not here, and return whether the owner has asked for it to be downloaded."""
    provider = declaration.provider
    st.info("These scans are not on this machine." if viewer.owner else "These scans are not shown on this server.")
    if provider is None or (declaration.name not in DATASETS and not viewer.owner):
        return False
    command = f"phytoseg data convert {shlex.quote(declaration.name)}"
    if provider.downloads:
        st.markdown("This command downloads them:")
    else:
        st.text(f"Get the files from {provider.where}, and then run:")
        command += " --data-dir FOLDER"
    st.code(command, language=None)
    if not (viewer.owner and provider.downloads):
        return False
    if st.button("Download them now", icon=":material/download:"):
        forget("dataset")
        st.session_state["downloading"] = declaration.name
    return st.session_state.get("downloading") == declaration.name


def browse(dataset: Dataset) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        splits = [name for name in reversed(SPLITS) if dataset.split(name)]
        split = st.segmented_control("Split", splits, default=splits[0], required=True, label_visibility="collapsed")
        scans = dataset.split(split)
        scan_id = st.selectbox("Scan", scans.ids, key="scan", bind="query-params", label_visibility="collapsed")
        modes = st.container(width="content")
    place = scans.ids.index(scan_id)
    scan = computed("dataset/scan", scans.content_hashes[place], "Opening the scan", lambda _: scans[place])
    preview = computed("dataset/scan/preview", None, "Drawing", lambda _: make_preview(scan, up_of(scan)))
    arrays = {"Classes": scan.labels, "Leaves": scan.instances, "Colour": scan.rgb}
    shown = {name: values[preview.rows] for name, values in arrays.items() if values is not None}
    mode = modes.segmented_control(
        "Colour by", shown, default="Classes", key="colour", required=True, label_visibility="collapsed"
    )
    if mode == "Classes":
        layers = colouring.by_class(shown[mode], dataset.class_organs)
    else:
        layers = colouring.by_leaf(shown[mode]) if mode == "Leaves" else colouring.by_scan_colour(shown[mode])
    show_cloud(f"{dataset.name}/{scan_id}", preview, {"": layers}, height=440)
    show_note(
        f"{len(scan):,} points of the plant {scan.plant}. The {split} split has {len(scans):,} scans of "
        f"{len(set(scans.plants)):,} plants and {sum(scans.points):,} points."
    )


def show_catalogue(declarations: list[Declaration], here: dict[str, bool], viewer: Viewer) -> None:
    def state(declaration: Declaration) -> str:
        if here[declaration.name]:
            return "on this machine"
        return "to download" if declaration.provider and declaration.provider.downloads else "from its authors"

    rows = [
        (found.name, state(found), found.scans, found.card.species, found.card.sensor, ", ".join(found.classes))
        for found in declarations
    ]
    frame = pd.DataFrame(rows, columns=["Dataset", "Available", "Scans", "Species", "Sensor", "Classes"])
    st.dataframe(frame, hide_index=True, height="content", placeholder="")
    if viewer.owner:
        st.caption("Add your lab's scans with `phytoseg data import`. They stay private.")


if __name__ == "__main__":
    show()
