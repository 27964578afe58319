"""The small file that remembers how a dataset's files are read and how its plants are split. Users may edit it."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError

from loaders.datasets.declaration import SplitName
from loaders.errors import PhytosegError
from loaders.storage import data_home, write_text

FORMAT_VERSION = 1
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}(?<!\.)")


def _regular_expression(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"it is no regular expression ({error})") from error
    return pattern


def _axis(text: str) -> str:
    if not re.fullmatch("[+-]?[xyz]", text.lower()):
        raise ValueError("it should be x, y or z, with a minus if the axis points down")
    return text.lower().removeprefix("+")


class Description(BaseModel):
    """How to read a dataset of unknown layout. None means that the importer works it out.

    Attributes:
        source: The folder or archive.
        files: A pattern for the files with points.
        labels_from: A field, a column number from 0, "colour", "files" or a side file such as "side:labels.txt".
        labels: What the values mean, as in `1=stem,2=leaf`.
        leaves_from: The field or side file that numbers the leaves, or "none".
        plant: A regular expression that finds the plant in a file's name.
        split: The split of every plant seen so far.
    """

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    format_version: Literal[1] = 1
    source: str | None = None
    files: str | None = None
    labels_from: str | None = None
    labels: str | None = None
    leaves_from: str | None = None
    plant: Annotated[str, AfterValidator(_regular_expression)] | None = None
    up: Annotated[str, AfterValidator(_axis)] | None = None
    units: Annotated[Literal["mm", "cm", "m"], BeforeValidator(lambda text: str(text).strip().lower())] | None = None
    species: str = "not stated"
    sensor: str = "not stated"
    licence: str = "not stated"
    citation: str = "not stated"
    private: bool = True
    split: dict[str, SplitName] = {}

    def changed(self, **changes: Any) -> "Description":
        """A checked copy with every change that is not None."""
        try:
            return Description(**self.model_dump() | {key: new for key, new in changes.items() if new is not None})
        except ValidationError as error:
            raise PhytosegError(f"Cannot use {_first_fault(error)}.") from error


def description_path(name: str) -> Path:
    return data_home() / "datasets" / f"{name}.json"


def described_names() -> list[str]:
    """The datasets that have a description."""
    return sorted(path.stem for path in (data_home() / "datasets").glob("*.json") if NAME.fullmatch(path.stem))


def read_description(name: str) -> Description:
    """The saved description, or an empty one."""
    path = description_path(name)
    try:
        stored = json.loads(path.read_bytes())
        version = stored.get("format_version") if isinstance(stored, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise PhytosegError(f"{path} was written by a newer phytoseg. Upgrade phytoseg to use it.")
        return Description.model_validate(stored)
    except FileNotFoundError:
        return Description()
    except ValidationError as error:
        raise PhytosegError(f"{path} has a fault in {_first_fault(error)}. Correct the file.") from error
    except ValueError as error:
        raise PhytosegError(f"{path} is not valid JSON: {error}. Correct the file.") from error


def save_description(name: str, description: Description) -> None:
    write_text(description_path(name), description.model_dump_json(indent=2) + "\n")


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc']))!r}: {fault['msg'].removeprefix('Value error, ')}"
