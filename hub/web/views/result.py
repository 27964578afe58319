"""One result in full: its scores, its confusion matrix, its worst scans in 3D, and a comparison."""

from functools import partial
from pathlib import Path

import streamlit as st

import models
from hub.web import charts, colouring
from hub.web.access import Viewer
from hub.web.cloud import make_preview, show_cloud, up_of
from hub.web.shelf import is_here, open_dataset, shipped_model, visible_datasets, visible_rows
from hub.web.widgets import computed, plain, show_heading, show_table
from leaderboard import Result, Row, compare, load_prediction, read_stored, tables
from leaderboard.store import read_result
from loaders.datasets import Split
from loaders.progress import Progress
from loaders.scan import Prediction, Scan


def show() -> None:
    viewer, stored = Viewer(), read_stored()
    rows = {row.id: row for row in visible_rows(stored.rows, viewer)}
    st.page_link("views/leaderboard.py", label="Leaderboard", icon=":material/arrow_back:")
    row = rows.get(st.query_params.get("id", ""))
    if row is None:
        st.info("There is no such result on this board.")
        return
    result = read_result(Path(stored.paths[row.id]))
    show_scores(row, result)
    show_worst_scans(result, viewer)

    rivals = [other for other in rows.values() if other.benchmark.fingerprint == row.benchmark.fingerprint]
    names = {other.id: f"{other.name} · {other.id}" for other in sorted(rivals, key=lambda other: -other.miou)}
    del names[row.id]
    if names:
        st.subheader("Plant by plant", anchor=False)
        rival = st.selectbox(
            "Compare with", names, None, names.__getitem__, key="versus", bind="query-params", width=420
        )
        if rival:
            comparison = compare(result, read_result(Path(stored.paths[rival])))
            show_table(tables.comparison_table(comparison, [f"{row.name} · {row.id}", names[rival]]))


def show_scores(row: Row, result: Result) -> None:
    facts = [f"{row.benchmark.split} split", row.origin, *row.marks, f"{row.run.created:%Y-%m-%d}"]
    show_heading(f"{row.name} on {row.benchmark.dataset}", " · ".join(facts))
    for note in row.run.notes:
        st.text(note)
    by_class, *leaves = tables.result_tables(result)
    scores, matrix = st.columns([3, 2])
    with scores.card("Scores by class"):
        for table in (by_class, *leaves):
            show_table(table)
    with matrix.card("Confusion matrix", help="Each row shows where the points of one true class went."):
        charts.show_chart(charts.confusion(result), "confusion", height=260)


def show_worst_scans(result: Result, viewer: Viewer) -> None:
    st.subheader("Worst scans", anchor=False)
    worst = {scan.id: scan for scan in result.worst_scans(8)}
    choices, view = st.columns([1, 3])
    linked = st.query_params.get("scan")
    scan_id = choices.radio(
        "Scan",
        list(worst),
        list(worst).index(linked) if linked in worst else None,
        plain,
        captions=[f"mIoU {scan.miou:.1f}" for scan in worst.values()],
        key=f"scan of {result.id}",
        label_visibility="collapsed",
    )
    declaration = visible_datasets(viewer).get(result.benchmark.dataset)
    with view:
        if declaration is None or not is_here(declaration, viewer):
            st.info("These scans are not on this machine, so they cannot be shown.")
            link = {"dataset": result.benchmark.dataset}
            st.page_link("views/datasets.py", label="How to get them", query_params=link)
        elif scan_id is None:
            st.info("Choose a scan to see it in 3D, with its errors.")
        else:
            st.query_params["scan"] = scan_id
            show_scan(result, scan_id, open_dataset(declaration.name, viewer).split("all"))


def show_scan(result: Result, scan_id: str, scans: Split) -> None:
    if scan_id not in scans.ids:
        st.info("The copy of the dataset on this machine does not have this scan.")
        return
    work = partial(scan_with_prediction, result, scans, scan_id)
    scan, prediction = computed("worst scan", (result.id, scan_id), "Opening the scan", work)
    preview = computed("worst scan/preview", None, "Drawing", lambda _: make_preview(scan, up_of(scan)))
    assert scan.labels is not None
    truth = scan.labels[preview.rows]
    panels = {"True labels": colouring.by_class(truth, scans.class_organs)}
    if prediction is not None:
        panels["Predicted"] = colouring.by_class(prediction.labels[preview.rows], prediction.class_organs)
        panels["Errors"] = colouring.by_error(truth, scans.class_organs, prediction, preview.rows)
    show_cloud(scan_id, preview, panels, height=420)
    if prediction is None:
        st.caption("This result's predictions are not on this machine.")


def scan_with_prediction(
    result: Result, scans: Split, scan_id: str, progress: Progress
) -> tuple[Scan, Prediction | None]:
    """Shipped results come without predictions, but the weights that made them can make them again."""
    scan = scans[scans.ids.index(scan_id)]
    prediction, method = load_prediction(result, scan_id), result.method
    if prediction is None and method.weights == "shipped" and method.name in models.available():
        model = shipped_model(method.name)
        if model.info.sha256 == method.weights_sha256:
            prediction = model.predict(scan, progress)
    return scan, prediction if prediction is not None and len(prediction) == len(scan) else None


if __name__ == "__main__":
    show()
