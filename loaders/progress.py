"""How long jobs report progress to whoever started them."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[int, int], None]
"""Called with (done, total) in the job's own unit. To cancel the job, raise from it."""


def no_progress(done: int, total: int) -> None:
    """The default for callers that show nothing."""
