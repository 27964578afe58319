"""`phytoseg board`: look at, add to and export the leaderboard."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hub.console import ForceOption, messages, new_command, output, run
from loaders.errors import PhytosegError, unknown_name
from loaders.storage import write_text

if TYPE_CHECKING:
    from leaderboard import Row

command = new_command("Show, add to and export the leaderboard.")

FULL_WIDTH = 96
"""The columns of a terminal that the board needs. A narrower one gets fewer figures."""

DatasetOption = Annotated[str | None, typer.Option(metavar="NAME", help="Only this dataset.")]


@command.command()
def show(
    ids: Annotated[list[str] | None, typer.Argument(metavar="[ID [ID]]", help="One result, or two to compare.")] = None,
    dataset: DatasetOption = None,
    top: Annotated[int, typer.Option(min=1, help="Rows in each table.")] = 20,
) -> None:
    """Show the board, one result in full, or two results plant by plant."""
    from hub.printing import print_table
    from leaderboard import Row, boards, compare, load_result, overall, quoted_tables, tables

    if ids and len(ids) > 2:
        raise PhytosegError(f"Give one id to see a result or two to compare them, not {len(ids)}.")
    results = [load_result(result_id) for result_id in ids or ()]
    if len(results) == 2:
        shown = [tables.comparison_table(compare(*results), [Row.of(result).name for result in results])]
    elif results:
        [result] = results
        shown = [*tables.result_tables(result), tables.confusion_table(result), tables.worst_scans_table(result)]
    else:
        rows = _rows(dataset)
        standings = overall(rows)[:top]
        shown = [tables.overall_table(standings)] if standings else []
        no_room = ("95% interval", "Leaf mCov") if output.is_terminal and output.width < FULL_WIDTH else ()
        shown += [tables.board_table(board, brief=True, top=top).trimmed(*no_room) for board in boards(rows)]
        shown += map(tables.quoted_table, quoted_tables(dataset) if dataset else ())
    for table in shown:
        print_table(table)
    if not ids and not dataset:
        quoted = ", ".join(dict.fromkeys(table.dataset for table in quoted_tables()))
        output.print(f"Figures quoted from papers: add --dataset with one of {quoted}.", soft_wrap=True)


@command.command()
def add(files: Annotated[list[Path], typer.Argument(help="Result records, as `eval --json` prints them.")]) -> None:
    """Add results that were made on another machine."""
    from leaderboard import store

    for result in [store.read_result(file) for file in files]:
        messages.print(f"Added {result.id}." if store.add_result(result) else f"{result.id} is on the board already.")


@command.command()
def remove(ids: Annotated[list[str], typer.Argument(help="Ids from `board show`.")]) -> None:
    """Delete results of your own, with their predictions."""
    from leaderboard import store

    for result_id in ids:
        store.remove_result(result_id)
        messages.print(f"Removed {result_id}.")


@command.command()
def export(
    file: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Ends in .csv, .md, .tex or .html.")],
    dataset: DatasetOption = None,
    include_private: Annotated[
        bool, typer.Option("--include-private", help="Also export results made from private scans.")
    ] = False,
    force: ForceOption = False,
) -> None:
    """Write the board as CSV, Markdown, LaTeX or one self-contained web page."""
    from leaderboard.export import render

    if file.exists() and not force:
        raise PhytosegError(f"{file} exists. Choose another name, or add --force to overwrite it.")
    rows = _rows(dataset)
    exported = [row for row in rows if include_private or not row.private]
    write_text(file, render(exported, file.suffix, dataset))
    messages.print(f"Wrote {file}.")
    if len(exported) < len(rows):
        messages.print(f"Private results left out: {len(rows) - len(exported)}. --include-private exports them too.")


def _rows(dataset: str | None) -> list["Row"]:
    """The rows of one dataset or of all. Damaged records are named on standard error."""
    from leaderboard import quoted_tables, read_stored

    stored = read_stored()
    for problem in stored.damaged:
        messages.print(f"Skipped: {problem}")
    rows = [row for row in stored.rows if dataset in (None, row.benchmark.dataset)]
    if dataset and not rows and not quoted_tables(dataset):
        known = {row.benchmark.dataset for row in stored.rows} | {table.dataset for table in quoted_tables()}
        raise unknown_name("dataset with results", dataset, known)
    return rows


if __name__ == "__main__":
    run(command)
