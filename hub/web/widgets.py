"""What the pages share: users' text kept plain, tables, and waiting for a job."""

import html
import re
import secrets
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from typing import Any, TypeVar, cast

import pandas as pd
import streamlit as st

from hub.web.access import Viewer
from hub.web.jobs import SCANS, Job, Queue
from leaderboard.tables import Table
from loaders.errors import PhytosegError
from loaders.progress import Progress

T = TypeVar("T")

_NAME_COLUMNS = ("Model", "Class", "Plant", "Dataset")
_WORDS = re.compile(r"[^\W_]+(([ _.-]|, | \()[^\W_]+\)?)*")


def plain(text: object) -> str:
    """Markdown that shows `text` as it is. Unusual text needs a code span: Streamlit finds links in escaped text."""
    line = " ".join(str(text).split())
    if _WORDS.fullmatch(line) and "www." not in line.lower():
        return line
    fence = "`" * (line.count("`") + 1)
    return f"{fence} {line} {fence}"


def chart_text(text: str) -> str:
    """Plotly reads tags and links in every label."""
    return html.escape(text, quote=False)


def show_problem(message: str, title: str = "That did not work") -> None:
    """Messages quote file names and labels, so they cannot go through `st.error`, which reads Markdown."""
    with st.container(border=True):
        st.markdown(f":red[:material/error: **{title}**]")
        st.text(message)


def show_heading(title: str, purpose: str) -> None:
    with st.container(gap=None):
        st.title(plain(title), anchor=False)
        show_note(purpose)


def table_frame(table: Table) -> tuple[pd.DataFrame, dict[str, Any]]:
    """A table's cells for `st.dataframe`, with its column config. Figures become numbers, so that they sort."""
    frame = pd.DataFrame(table.rows, columns=table.columns)
    config: dict[str, Any] = {}
    for column, figures in zip(table.columns, table.figure_columns(), strict=True):
        if figures and column not in _NAME_COLUMNS:
            with suppress(ValueError):
                decimals = max(len(cell.partition(".")[2]) for cell in frame[column])
                frame[column] = pd.to_numeric(frame[column].str.replace(",", "").replace("-", ""))
                config[column] = (
                    st.column_config.ProgressColumn(format=f"%.{decimals}f", min_value=0, max_value=100, width=170)
                    if column in ("Mean", "mIoU")
                    else st.column_config.NumberColumn(format=f"%,.{decimals}f", alignment="left")
                )
    return frame, config


def show_table(table: Table) -> None:
    """The cells of a table and its note, without its title."""
    frame, config = table_frame(table)
    st.dataframe(frame, hide_index=True, column_config=config, placeholder="")
    show_note(table.note)


def show_note(note: str) -> None:
    """Small print that may hold users' text."""
    if note:
        st.html(f'<div style="font-size: 0.875rem; opacity: 0.65">{html.escape(note)}</div>')


def show_facts(facts: Mapping[str, str]) -> None:
    """Named lines of plain text. Empty ones are left out."""
    lines = "".join(
        f'<dt style="opacity: 0.65">{html.escape(name)}</dt><dd style="margin: 0">{html.escape(text)}</dd>'
        for name, text in facts.items()
        if text
    )
    grid = "display: grid; grid-template-columns: max-content 1fr; gap: 0.3rem 1rem"
    st.html(f'<dl style="{grid}; margin: 0; padding: 0; overflow-wrap: anywhere">{lines}</dl>')


def offer_file(label: str, content: bytes | Callable[[], bytes], name: str, **options: Any) -> None:
    """A download button whose file is this tab's alone."""
    # Streamlit keeps one copy of files that have the same name, type, size, start, middle and end.
    tab = st.session_state.setdefault("tab_secret", secrets.token_hex(16))
    mime = f"application/octet-stream; tab={tab}"
    st.download_button(label, content, name, mime, on_click="ignore", icon=":material/download:", **options)


def path_input(label: str, placeholder: str) -> str | None:
    """A path on the server, for the owner alone. Windows' "Copy as path" puts quotes round it."""
    text = st.text_input(label, placeholder=placeholder, key=label, persist_state="session")
    return text.strip().strip('"') or None


def weights_input(viewer: Viewer) -> str | None:
    """The owner's choice of weights. None stands for the shipped ones, which are all that visitors get."""
    return path_input("Weights", "Shipped, a folder or hf://OWNER/REPO") if viewer.owner else None


def job_status(queue: Queue, job: Job, doing: str) -> str:
    ahead = queue.ahead_of(job)
    return f"Waiting for {ahead} earlier job{'s' * (ahead > 1)}" if ahead else doing


def computed(slot: str, inputs: Hashable, doing: str, work: Callable[[Progress], T], queue: Queue = SCANS) -> T:
    """The result of `work`, which goes through the queue only when `inputs` differ from the last ones in `slot`.

    The result belongs to this browser tab alone and is freed with it. `work` must not call Streamlit.
    """
    slots = st.session_state.setdefault("jobs", {})
    if slot not in slots or slots[slot][0] != inputs:
        forget(slot)
        slots[slot] = (inputs, queue.submit(work), queue)
    job = slots[slot][1]
    # The placeholder is there in every run, so that the elements after it keep their places and are not rebuilt.
    bar = st.empty()
    while not job.finished.wait(0.2):
        bar.progress(job.fraction, job_status(queue, job, doing))
    bar.empty()
    if job.error or job.cancelled:
        raise PhytosegError(job.error or "The server is stopping.")
    return cast(T, job.value)


def forget(slot: str) -> None:
    """Stop and free this tab's job in `slot`, and those below it, as "scan/traits" is below "scan"."""
    slots = st.session_state.setdefault("jobs", {})
    for name in [name for name in slots if f"{name}/".startswith(f"{slot}/")]:
        _, job, queue = slots.pop(name)
        queue.cancel(job)
