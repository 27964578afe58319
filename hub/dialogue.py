"""How a dataset that is loading talks to the person at the command line."""

import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import typer
from rich.color import Color
from rich.style import Style
from rich.text import Text

from hub.console import messages, progress_bar
from loaders.datasets.cache import digest
from loaders.datasets.user import Question, User, unanswered
from loaders.errors import PhytosegError
from loaders.progress import Progress
from loaders.scan import Scan
from loaders.storage import atomic_path, cache_home

if TYPE_CHECKING:
    from PIL.Image import Image

PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#332288", "#882255", "#000000")
VIEW_PIXELS = 400
MOST_EXAMPLES = 4
MOST_IN_LEGEND = 20


class TerminalUser(User):
    """Writes to standard error, and asks only if there is a terminal to answer on."""

    def tell(self, notice: str) -> None:
        messages.print(notice)

    def progress(self, description: str) -> AbstractContextManager[Progress]:
        return progress_bar(description)

    def ask(self, questions: list[Question], command: str) -> str:
        if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
            for question in questions:
                _show(question, in_terminal=False)
            raise PhytosegError(unanswered(command))
        question = questions[0]
        _show(question, in_terminal=True)
        while True:
            answer = typer.prompt("Answer, or press Enter for", default=question.proposal, err=True).strip(" '\"")
            try:
                question.check(answer)
                return answer
            except PhytosegError as error:
                messages.print(str(error))


def _show(question: Question, in_terminal: bool) -> None:
    examples = {title: read() for title, read in list(question.examples.items())[:MOST_EXAMPLES]}
    messages.print(f"\n{question}")
    if in_terminal and messages.color_system and not messages.no_color and messages.encoding.startswith("utf"):
        for title, scan in examples.items():
            messages.print(_as_text(title, scan))
    messages.print(f"A picture of these values: {_save_picture(examples, digest(question))}\n")


def _legend(scan: Scan) -> dict[str, str]:
    """The colour that each value is drawn in. A value that is a colour is drawn in itself."""
    values = dict.fromkeys(scan.classes or ())
    return {
        value: value if value.startswith("#") and len(value) == 7 else PALETTE[i % len(PALETTE)]
        for i, value in enumerate(values)
    }


def _views(scan: Scan, size: int) -> list["Image"]:
    """The scan with z up and with y up, since its up axis is not known."""
    from hub.picture import label_colours, render

    assert scan.labels is not None and scan.classes is not None
    legend = _legend(scan)
    colours = label_colours(scan.labels, [legend[value] for value in scan.classes])
    return [render(scan.xyz, colours, size=size, up=up) for up in ((0, 0, 1), (0, 1, 0))]


def _as_text(title: str, scan: Scan) -> Text:
    """A small picture in half-block characters, two pixels to each."""
    pixels = np.hstack([np.asarray(view) for view in _views(scan, 36)]).tolist()
    text = Text(f"{title} in {scan.id}:")
    for value, colour in list(_legend(scan).items())[:MOST_IN_LEGEND]:
        text.append("  ██ ", colour).append(value)
    for upper, lower in zip(pixels[::2], pixels[1::2], strict=True):
        text.append("\n")
        for top, bottom in zip(upper, lower, strict=True):
            text.append("▀", Style(color=Color.from_rgb(*top), bgcolor=Color.from_rgb(*bottom)))
    return text


def _save_picture(examples: dict[str, Scan], name: str) -> Path:
    from PIL import Image, ImageDraw

    size = VIEW_PIXELS
    picture = Image.new("RGB", (2 * size + 160, size * len(examples)), "white")
    draw = ImageDraw.Draw(picture)
    for row, (title, scan) in enumerate(examples.items()):
        for column, view in enumerate(_views(scan, size)):
            picture.paste(view, (column * size, row * size))
        draw.text((8, row * size + 4), f"{title} in {scan.id}: z up, and y up", "black", font_size=15)
        for line, (value, colour) in enumerate(list(_legend(scan).items())[:MOST_IN_LEGEND]):
            top = row * size + 30 + 18 * line
            draw.rectangle((2 * size + 8, top, 2 * size + 22, top + 14), colour, outline="grey")
            draw.text((2 * size + 30, top - 2), value, "black", font_size=15)
    path = cache_home() / "questions" / f"{name}.png"
    with atomic_path(path) as partial:
        picture.save(partial, "PNG")
    return path
