"""Keeps users' text plain in tables and cards."""

import html
import re
from collections.abc import Sequence


def one_line(text: str) -> str:
    """Replace line breaks, terminal escapes and other unprintable characters with spaces."""
    return text if text.isprintable() else "".join(char if char.isprintable() else " " for char in text)


def markdown_text(text: str) -> str:
    """Text that Markdown shows as it is: no emphasis, link, tag, formula or cell border."""
    return re.sub(r"([\\`*_\[\]|#$~!@]|:(?=\S)|(?<=www)\.)", r"\\\1", html.escape(one_line(text), quote=False))


def markdown_table(columns: Sequence[str], rows: Sequence[Sequence[object]], right: Sequence[bool] = ()) -> str:
    """A table of plain text. `right` says which columns are aligned right."""
    header, *body = ([markdown_text(str(cell)) for cell in row] for row in [columns, *rows])
    rule = ["--:" if aligned else "---" for aligned in right or [False] * len(columns)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *body])
