"""The person who waits for a dataset. Loading tells them things, shows progress and at times has a question."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass

from loaders.errors import PhytosegError
from loaders.progress import Progress, no_progress
from loaders.scan import Scan


@dataclass(frozen=True)
class Question:
    """Something that a dataset's files leave open.

    Attributes:
        key: The part of the dataset's description that the answer fills in.
        facts: What was found: each choice or label value, and what is known of it.
        proposal: The likeliest answer.
        examples: By title, what reads a scan to look at. Its `classes` are the values that the files use.
        check: Raises for an answer that cannot be used, so that a slip of the keys costs nothing.
    """

    key: str
    text: str
    facts: dict[str, str]
    proposal: str
    examples: Mapping[str, Callable[[], Scan]]
    check: Callable[[str], object]

    def __str__(self) -> str:
        width = max(map(len, self.facts))
        return "\n".join([self.text, *(f"  {choice:<{width}}  {fact}" for choice, fact in self.facts.items())])


def unanswered(command: str) -> str:
    """What to say when nobody can answer."""
    return f"The files leave this open. Check this proposed answer, correct it if need be, and run it:\n{command}"


def some_of(names: Sequence[str], most: int = 8) -> str:
    """The first few of a list, for a message."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


class User:
    """Nobody is there: notices go to the log, and a question is an error. The command line has a subclass."""

    def tell(self, notice: str) -> None:
        logging.getLogger("phytoseg").warning(notice)

    def progress(self, description: str) -> AbstractContextManager[Progress]:
        return nullcontext(no_progress)

    def ask(self, questions: list[Question], command: str) -> str:
        """The answer to the first of the open questions. `command` gives the proposed answer to all of them."""
        raise PhytosegError("\n".join([*map(str, questions), unanswered(command)]))


# A context variable, so that the threads of a web server never ask on the terminal that started it.
current_user: ContextVar[User] = ContextVar("current_user", default=User())  # noqa: B039 (it has no state)
