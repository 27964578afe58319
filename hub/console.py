"""What every command shares: messages, progress bars, common options and the way it ends."""

import gc
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer
from rich.console import Console

from loaders.datasets.user import current_user
from loaders.errors import PhytosegError
from loaders.progress import Progress

# Markup is off because file and model names are the user's text.
output = Console(markup=False, highlight=False, emoji=False)
messages = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

WeightsOption = Annotated[
    str | None,
    typer.Option(metavar="SOURCE", help="A folder or hf://OWNER/REPO[@REVISION]. Default: the shipped weights."),
]
DeviceOption = Annotated[str | None, typer.Option(help="cpu, cuda or mps. Default: the best one present.")]
BatchSizeOption = Annotated[int | None, typer.Option(min=1, help="Blocks or scans in one pass of the network.")]
ClusterOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler: tcp://HOST:8786.")
]
ForceOption = Annotated[bool, typer.Option("--force", help="Overwrite existing output.")]


def new_command(help: str | None = None) -> typer.Typer:
    """A Typer application with the settings that all commands have."""
    return typer.Typer(help=help, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def run(command: typer.Typer) -> None:
    """Run a command. A user's mistake ends in its message and exit status 2."""
    from hub.dialogue import TerminalUser

    current_user.set(TerminalUser())
    gc.set_threshold(50_000)  # At the usual 700, collections slow the import of torch.
    try:
        command()
    except (PhytosegError, OSError) as error:
        messages.print(f"Error: {error}")
        sys.exit(2)
    finally:
        gc.freeze()  # Spares the search for garbage at exit.
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python would print a traceback for Ctrl-C as it shuts down.


@contextmanager
def progress_bar(description: str) -> Iterator[Progress]:
    """A bar on standard error that is shown on terminals only and vanishes when done."""
    from rich import progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(*columns, console=messages, transient=True, disable=not messages.is_terminal) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
