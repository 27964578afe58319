"""The Leaderboard page. Its address holds the filters and the open tab."""

from collections.abc import Iterable, Iterator
from functools import partial

import streamlit as st

from hub.web import charts
from hub.web.access import Viewer
from hub.web.shelf import visible_rows
from hub.web.widgets import offer_file, plain, show_heading, show_note, show_problem, show_table, table_frame
from leaderboard import Row, boards, overall, quoted_tables, read_stored, tables
from leaderboard.export import render
from leaderboard.ranking import Board
from loaders.datasets import DATASETS

MOST_BOARDS = 12
MOST_ROWS = 200
EXPORTS = {"CSV": ".csv", "Markdown": ".md", "LaTeX": ".tex", "Web page": ".html"}


def show() -> None:
    viewer, stored = Viewer(), read_stored()
    rows = visible_rows(stored.rows, viewer)
    show_heading("Leaderboard", "Organ segmentation of 3D plant scans. Splits are by plant, and every point is scored.")
    if stored.damaged and viewer.owner:
        show_problem("\n".join(stored.damaged[:10]), f"Results that could not be read: {len(stored.damaged):,}")

    about = {name: (found.card.species, found.card.sensor) for name, found in DATASETS.items()}
    about |= {row.benchmark.dataset: (row.benchmark.species, row.benchmark.sensor) for row in rows}
    named = {row.benchmark.dataset for row in rows} | {table.dataset for table in quoted_tables()}
    *filters, export = st.columns([3, 3, 3, 1.3], vertical_alignment="bottom")
    wanted = choose_datasets({name: about.get(name, ("", "")) for name in sorted(named)}, filters)
    rows = [row for row in rows if row.benchmark.dataset in wanted]
    with export.popover("Export", icon=":material/download:", width="stretch"):
        offer_exports(rows)

    *measured, papers = st.tabs(["Ranking", "Classes", "Speed", "Heat map", "Papers"], key="tab", bind="query-params")
    found = boards(rows)
    for tab, draw in zip(measured, (show_ranking, show_classes, show_speed, show_heat_map), strict=True):
        if tab.open:
            with tab:
                if len(found) > MOST_BOARDS:
                    st.caption(f"The first {MOST_BOARDS} of {len(found):,} benchmarks. Filter to see the others.")
                if found:
                    draw(found[:MOST_BOARDS])
                else:
                    st.info("No result has been measured for this selection. The Papers tab has published figures.")
                    st.page_link("views/evaluate.py", label="Evaluate a model", icon=":material/rule:")
    if papers.open:
        with papers:
            show_papers(wanted)


def choose_datasets(about: dict[str, tuple[str, str]], places: list) -> set[str]:
    """Draw the three filters, given each dataset's species and sensor, and return the datasets that pass them."""
    species = {name: [part.strip() for part in text.split(",")] for name, (text, _) in about.items()}
    values = {
        "Dataset": {name: [name] for name in about},
        "Species": species,
        "Sensor": {name: [sensor] for name, (_, sensor) in about.items()},
    }
    wanted = set(about)
    for place, (label, by_dataset) in zip(places, values.items(), strict=True):
        options = sorted({value for own in by_dataset.values() for value in own if value})
        if chosen := place.multiselect(label, options, placeholder="All", key=label.lower(), bind="query-params"):
            wanted &= {name for name, own in by_dataset.items() if set(own) & set(chosen)}
    return wanted


def offer_exports(rows: list[Row]) -> None:
    public = [row for row in rows if not row.private]
    for label, suffix in EXPORTS.items():
        offer_file(label, partial(export_bytes, public, suffix), f"leaderboard{suffix}", width="stretch")
    if len(public) < len(rows):
        st.caption("Private results are left out.")


def export_bytes(rows: list[Row], suffix: str) -> bytes:
    return render(rows, suffix).encode()


def show_ranking(found: list[Board]) -> None:
    if standings := overall(row for board in found for _, row in board.entries):
        st.subheader("Overall", anchor=False)
        show_table(tables.overall_table(standings[:MOST_ROWS]))
    for board in found:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.subheader(plain(board.title), anchor=False, width="content")
            show_note(describe(board))
        table = tables.board_table(board, brief=len(found) > 1, top=MOST_ROWS)
        frame, config = table_frame(table)
        click = f"open {board.benchmark.fingerprint}"
        frame.insert(0, "Details", "Details")
        config |= {
            "Details": st.column_config.ButtonColumn("", width=80, key=click, pinned=True),
            "Id": None,
        }
        st.dataframe(frame, hide_index=True, column_config=config, placeholder="")
        show_note(table.note)
        if clicked := st.session_state.get(click):
            st.switch_page("views/result.py", query_params={"id": board.entries[clicked["row"]][1].id})


def show_classes(found: list[Board]) -> None:
    for board in cards(found):
        charts.show_chart(charts.class_scores(board), f"classes {board.benchmark.fingerprint}")


def show_speed(found: list[Board]) -> None:
    st.caption(
        "Up and to the right is better. Lines are 95% intervals over plants. Submitted predictions have no speed."
    )
    for board in cards(found):
        if timed := [row for _, row in board.entries if row.points_per_second]:
            charts.show_chart(charts.accuracy_and_speed(timed), f"speed {board.benchmark.fingerprint}")
        else:
            st.caption("No model has been run on this benchmark.")


def show_heat_map(found: list[Board]) -> None:
    st.caption("The mIoU of each model's newest ranked result. The Ranking tab says what each was trained on.")
    figure = charts.heat_map(found)
    charts.show_chart(figure, "heat map", height=90 + 48 * len(figure.layout.yaxis.tickvals))


def show_papers(datasets: set[str]) -> None:
    st.caption("Figures as the papers print them. Their protocols differ from ours, so they are not ranked.")
    quoted = [table for table in quoted_tables() if table.dataset in datasets]
    for table in map(tables.quoted_table, quoted):
        st.subheader(table.title, anchor=False)
        show_table(table)
    if not quoted:
        st.info("No paper's figures are quoted for this selection.")


def cards(found: Iterable[Board]) -> Iterator[Board]:
    """Yield each board while its card is the place to draw in."""
    grid = st.grid(2, min_column_width=420)
    for board in found:
        with grid.card(plain(board.title)):
            yield board


def describe(board: Board) -> str:
    return " · ".join(filter(None, [board.benchmark.species, board.benchmark.sensor]))


if __name__ == "__main__":
    show()
