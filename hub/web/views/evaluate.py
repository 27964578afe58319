"""The Evaluate page: score a model or uploaded predictions in the background."""

from collections.abc import Callable

import streamlit as st

from hub.evaluation import evaluate
from hub.provenance import checked_name
from hub.web.access import Viewer
from hub.web.jobs import EVALUATIONS
from hub.web.runs import RUNS, Run, score_upload, start_run
from hub.web.shelf import is_here, load_in_job, model_names, visible_datasets
from hub.web.widgets import job_status, path_input, show_heading, show_note, show_problem, weights_input
from leaderboard import Result
from leaderboard.result import MAX_NAME_LENGTH
from loaders.datasets import Dataset
from loaders.errors import PhytosegError
from loaders.progress import Progress

Scoring = Callable[[Dataset, Progress], Result]

MOST_SHOWN = 10


def show() -> None:
    viewer = Viewer()
    show_heading("Evaluate", "Score a model, or any method's predictions, on every point of a dataset's test plants.")
    # The address holds a visitor's tickets, so that a reload finds the runs again.
    tickets = st.session_state.setdefault("tickets", st.query_params.get_all("run"))
    form, runs = st.columns([2, 3], gap="medium")
    with form.card("New evaluation", height="content"):
        if not viewer.may_evaluate:
            st.info(
                "Only the owner of this app can start evaluations. If that is you, open the link that the app "
                "printed when it started. On your own machine, this does the same:"
            )
            st.code("phytoseg eval --model dgcnn --dataset conn", language=None, wrap_lines=True)
        elif ticket := show_form(viewer):
            tickets.append(ticket)
    if not viewer.owner:
        st.query_params["run"] = tickets[-MOST_SHOWN:]
    shown = {ticket: run for ticket, run in reversed(list(RUNS.items())) if viewer.owner or ticket in tickets}
    busy = not all(run.job.finished.is_set() for run in shown.values())
    with runs.card("Runs", height="content"):
        st.fragment(show_runs, run_every=0.5 if busy else None)(shown, busy)


def show_form(viewer: Viewer) -> str | None:
    """Draw the form, and return the ticket of a run that it has just started."""
    kind = st.segmented_control("Score", ["A model", "Predictions"], default="A model", required=True, key="kind")
    here = {name: is_here(found, viewer) for name, found in visible_datasets(viewer).items()}
    names = sorted((name for name in here if here[name] or viewer.owner), key=lambda name: not here[name])
    dataset = st.selectbox(
        "Dataset", names, format_func=lambda name: name + " (not on this machine)" * (not here[name]), key="on"
    )
    data_dir = None
    if not here[dataset]:
        data_dir = path_input("Folder or archive with its files", "Empty: download them, where they are public")
    try:
        method, scoring = ask_model(viewer) if kind == "A model" else ask_predictions(viewer, names)
        if (
            st.button("Start", key="start", type="primary", icon=":material/play_arrow:", disabled=scoring is None)
            and scoring
        ):
            return start_run(
                f"{checked_name(method)} on {dataset}",
                lambda progress: scoring(load_in_job(dataset, viewer, progress, data_dir), progress),
            )
    except PhytosegError as error:
        show_problem(str(error))
    return None


def ask_model(viewer: Viewer) -> tuple[str, Scoring]:
    model = st.selectbox("Model", model_names(), key="model", bind="query-params")
    weights = weights_input(viewer)
    return model, lambda dataset, progress: evaluate(model, dataset, weights=weights, progress=progress)


def ask_predictions(viewer: Viewer, datasets: list[str]) -> tuple[str, Scoring | None]:
    uploads = st.file_uploader(
        "Predictions",
        type=["zip", "npy", "txt"],
        accept_multiple_files=True,
        max_upload_size=viewer.upload_limit_mb,
        help="`<scan id>.npy` or `.txt` for each test scan, loose or in one ZIP archive: per point, an index into "
        "the dataset's classes. `phytoseg data export` hands out the scans.",
    )
    name = st.text_input("The method's name", max_chars=MAX_NAME_LENGTH, key="method")
    sources = st.multiselect("Trained on", datasets, accept_new_options=True, placeholder="Not declared", key="sources")
    untrained = not sources and st.checkbox("It learns from no data")
    trained_on = sources if sources or untrained else None
    if trained_on is None:
        st.caption("A method that does not declare its training data is listed, but not ranked.")
    if not (uploads and name):
        return name, None
    files = [(upload.name, upload.getvalue()) for upload in uploads]
    return name, lambda dataset, progress: score_upload(files, dataset, name, trained_on, progress)


def show_runs(runs: dict[str, Run], polling: bool) -> None:
    if polling and all(run.job.finished.is_set() for run in runs.values()):
        st.rerun()  # Only a run of the whole page stops the polling.
    if not runs:
        st.caption("Nothing has been started yet. A run goes on if you close this page, and lands on the leaderboard.")
    for place, (ticket, run) in enumerate(runs.items()):
        if place < MOST_SHOWN or not run.job.finished.is_set():
            with st.container(border=True):
                show_run(ticket, run)


def show_run(ticket: str, run: Run) -> None:
    job = run.job
    status, action = st.columns([4, 1.3], vertical_alignment="center")
    with status.container(gap="xsmall"):
        st.text(run.title)
        if not job.finished.is_set():
            st.progress(job.fraction, "Cancelling" if job.cancelled else job_status(EVALUATIONS, job, "Running"))
            action.button("Cancel", key=ticket, on_click=EVALUATIONS.cancel, args=(job,), disabled=job.cancelled)
        elif job.value is not None:
            st.markdown(f":green[:material/check_circle: **mIoU {job.value.miou:.1f}**] on {job.value.scans:,} scans")
            show_note(" ".join(job.value.run.notes))
            link = {"id": job.value.id}
            action.page_link("views/result.py", label="Open result", icon=":material/arrow_forward:", query_params=link)
        elif job.error:
            st.markdown(":red[:material/error: **Failed**]")
            st.text(job.error)
        else:
            st.caption("Cancelled. Nothing was stored.")


if __name__ == "__main__":
    show()
