"""The board as a file. Names come from users, so each format escapes them."""

import csv
import html
import io
import re
from collections.abc import Callable, Sequence

from leaderboard.quoted import QuotedTable, quoted_tables
from leaderboard.ranking import boards, overall
from leaderboard.row import Row
from leaderboard.tables import LEAF_FIGURES, Table, board_table, overall_table, quoted_table
from loaders.errors import PhytosegError
from loaders.text import markdown_table, markdown_text, one_line

TITLE = "phytoseg leaderboard"

_STYLE = """
:root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif }
body { max-width: 90rem; margin: 2rem auto; padding: 0 1rem }
h2 { font-size: 1.15rem; margin: 2.2rem 0 .5rem }
div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .7rem; border-bottom: 1px solid #8884; text-align: left }
th { border-bottom: 2px solid #009E73; vertical-align: bottom }
td.figure { text-align: right; white-space: nowrap }
th.figure { text-align: right }
p { max-width: 50rem; font-size: .87rem; opacity: .75 }
"""

_LATEX_ESCAPES = str.maketrans(
    {char: f"\\{char}" for char in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "*": "{*}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
)


def render(rows: Sequence[Row], suffix: str, dataset: str | None = None) -> str:
    """The text of a file with this extension: the rows, then the papers' figures for one dataset or for all."""
    quoted = quoted_tables(dataset)
    if suffix.lower() == ".csv":
        return _csv(rows, quoted)
    if suffix.lower() not in _PAGES:
        raise PhytosegError(f"The board cannot be exported as {suffix!r}. Use .csv, {', '.join(_PAGES)}.")
    standings = overall(rows)
    tables = [overall_table(standings)] if standings else []
    return _PAGES[suffix.lower()]([*tables, *map(board_table, boards(rows)), *map(quoted_table, quoted)])


def _csv(rows: Sequence[Row], quoted: Sequence[QuotedTable]) -> str:
    """One line for each measured or quoted row, with unrounded figures."""
    lines = [_csv_line(rank, row) for board in boards(rows) for rank, row in board.entries]
    for table in quoted:
        for method, figures in table.rows.items():
            about = {"origin": f"quoted from {table.source}", "notes": table.protocol}
            named = {_column(name): figure for name, figure in zip(table.metrics, figures, strict=True)}
            lines.append({"dataset": table.dataset, "model": method, **named, **about})
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(column for line in lines for column in line)))
    writer.writeheader()
    writer.writerows({column: _spreadsheet_cell(cell) for column, cell in line.items()} for line in lines)
    return text.getvalue()


def _csv_line(rank: int | None, row: Row) -> dict[str, object]:
    low, high = row.miou_interval or (None, None)
    return {
        "dataset": row.benchmark.dataset,
        "split": row.benchmark.split,
        "fingerprint": row.benchmark.fingerprint,
        "rank": rank,
        "model": row.name,
        "miou": row.miou,
        "miou_low": low,
        "miou_high": high,
        "origin": row.origin,
        "notes": "; ".join(row.marks),
        "points_per_second": row.points_per_second,
        "hardware": row.run.hardware,
        **row.model_dump(include={"id", "accuracy", "mean_accuracy", "calibration_error", "scans", "plants", "points"}),
        **{_column(label): getattr(row.leaves, name, None) for name, label in LEAF_FIGURES.items()},
        **{_column(f"iou {name}"): iou for name, iou in row.iou.items()},
    }


def _column(label: str) -> str:
    return one_line(label).lower().replace(" ", "_")


def _spreadsheet_cell(cell: object) -> object:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    return re.sub(r"^(?=\s*[=+\-@])", "'", one_line(cell)) if isinstance(cell, str) else cell


def _markdown(tables: Sequence[Table]) -> str:
    parts = [f"# {TITLE}"]
    for table in tables:
        body = markdown_table(table.columns, table.rows, table.figure_columns())
        parts += [f"## {markdown_text(table.title)}", body, markdown_text(table.note)]
    return "\n\n".join(parts) + "\n"


def _latex(tables: Sequence[Table]) -> str:
    parts = [f"% {TITLE}. Needs \\usepackage{{booktabs,adjustbox}}.\n"]
    for table in tables:
        header, *body = (
            " & ".join(cell.translate(_LATEX_ESCAPES) for cell in row) for row in [table.columns, *table.rows]
        )
        alignment = "".join("r" if figures else "l" for figures in table.figure_columns())
        caption = f"{table.title}. {table.note}".translate(_LATEX_ESCAPES)
        lines = [
            r"\begin{table}[htbp]\centering",
            rf"\caption{{{caption}}}",
            r"\begin{adjustbox}{max width=\linewidth}",
            rf"\begin{{tabular}}{{{alignment}}}\toprule",
            rf"{header} \\ \midrule",
            *(rf"{row} \\" for row in body),
            r"\bottomrule\end{tabular}",
            r"\end{adjustbox}",
            r"\end{table}",
        ]
        parts.append("\n".join(lines) + "\n")
    return "\n".join(parts)


def _html(tables: Sequence[Table]) -> str:
    parts = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        f'<meta name="viewport" content="width=device-width"><title>{TITLE}</title>',
        f"<style>{_STYLE}</style></head><body><h1>{TITLE}</h1>",
    ]
    for table in tables:
        styles = [' class="figure"' if figures else "" for figures in table.figure_columns()]
        parts.append(f"<h2>{html.escape(table.title)}</h2><div><table>")
        for tag, row in [("th", table.columns), *(("td", row) for row in table.rows)]:
            cells = (f"<{tag}{style}>{html.escape(cell)}</{tag}>" for style, cell in zip(styles, row, strict=True))
            parts.append(f"<tr>{''.join(cells)}</tr>")
        parts.append(f"</table></div><p>{html.escape(table.note)}</p>")
    return "\n".join([*parts, "</body></html>\n"])


_PAGES: dict[str, Callable[[Sequence[Table]], str]] = {".md": _markdown, ".tex": _latex, ".html": _html}
