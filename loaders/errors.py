"""The one exception that a user's mistake raises, and the messages that several parts share."""

from collections.abc import Iterable
from difflib import get_close_matches


class PhytosegError(Exception):
    """Something the user can put right. The message names the cause and the remedy in a sentence or two."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> PhytosegError:
    """The error for a `name` that is no known `kind` (model, dataset, split), with the closest match."""
    choices = sorted(known)
    close = get_close_matches(name.lower(), choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return PhytosegError(f"There is no {kind} named {name!r}.{hint} Choose from: {', '.join(choices)}.")
