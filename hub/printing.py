"""Shows the leaderboard's tables in the terminal."""

import rich.box
import rich.table
from rich.console import Console

from hub.console import output
from leaderboard.tables import Table


def print_table(table: Table, console: Console = output) -> None:
    """Print a table with its title and note. It wraps to fit a terminal, and never in a file or a pipe."""
    shown = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column, figures in zip(table.columns, table.figure_columns(), strict=True):
        shown.add_column(column, justify="right" if figures else "left", overflow="fold", no_wrap=column == "Id")
    for row in table.rows:
        shown.add_row(*row)
    if not console.is_terminal:
        shown.width = console.measure(shown, options=console.options.update_width(10_000)).maximum
    console.print(table.title, style="bold", soft_wrap=True)
    console.print(shown, crop=False)
    console.print(f"{table.note}\n" if table.note else "", style="dim", soft_wrap=not console.is_terminal)
