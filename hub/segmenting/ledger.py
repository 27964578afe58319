"""What an output folder remembers of the files that we wrote, so that a killed run goes on and no edit is lost.

A file's record is stored just before the file takes its place, with the hash of the file that it replaces. So at
every moment the record knows whichever of the two is there.
"""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from hub.segmenting.job import Job, Outcome, process
from hub.segmenting.plan import STATE_FOLDER
from loaders import PhytosegError, read_scan
from loaders.storage import write_text
from models import Model

FORMAT_VERSION = 1
VERSION = version("phytoseg")


class Record(BaseModel):
    """One file that we wrote.

    Attributes:
        sha256: Its hash.
        replaced: The hash of the file that was there before.
        made_from: A hash of its input, weights and options.
    """

    format_version: int = FORMAT_VERSION
    sha256: str | None = None
    replaced: str | None = None
    made_from: str | None = None
    outcome: Outcome | None = None


@dataclass(frozen=True)
class Ledger:
    """The records of the output folder `folder`. With `force`, files that are not as we left them are replaced too."""

    folder: Path
    force: bool = False

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Keep other runs out, and clear away what a killed one left half-written."""
        state = self.folder / STATE_FOLDER
        state.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(state / "lock").acquire(timeout=0)
        except Timeout as error:
            raise PhytosegError(f"Another run is writing to {self.folder}. Wait for it to end.") from error
        with held:
            shutil.rmtree(state / "unfinished", ignore_errors=True)
            yield

    def process(self, job: Job, model: Model | None) -> Outcome:
        """The earlier outcome of a job if nothing that it depends on has changed, or else a new one."""
        assert job.output is not None
        record, present, made_from = self._read(job.output), _hash_of(job.output), _made_from(job, model)
        if record.outcome and record.made_from == made_from and present:
            if present == record.sha256:
                return record.outcome.model_copy(update={"reused": True})
            if present != record.replaced and not self.force and _is_scan(job.output):
                return record.outcome.model_copy(update={"reused": True, "edited": True})
        self.check_replaceable(job.output)

        staged = self.folder / STATE_FOLDER / "unfinished" / f"{secrets.token_hex(8)}{job.output.suffix}"
        try:
            outcome = process(replace(job, output=staged), model)
        except PhytosegError as error:
            raise PhytosegError(str(error).replace(str(staged), str(job.output))) from error
        self._store(job.output, Record(sha256=_hash_of(staged), replaced=present, made_from=made_from, outcome=outcome))
        job.output.parent.mkdir(parents=True, exist_ok=True)
        staged.replace(job.output)
        return outcome

    def write_text(self, target: Path, text: str) -> None:
        """Write a table or a report as ours."""
        self.check_replaceable(target)
        self._store(target, Record(sha256=hashlib.sha256(text.encode()).hexdigest(), replaced=_hash_of(target)))
        write_text(target, text)

    def check_replaceable(self, target: Path) -> None:
        """Refuse to replace a file unless it is exactly as we wrote it."""
        record = self._read(target)
        if target.exists() and not self.force and _hash_of(target) not in {record.sha256, record.replaced} - {None}:
            cause = "has been changed since phytoseg wrote it" if record.sha256 else "exists already"
            raise PhytosegError(f"{target} {cause}. Move it away, or pass --force to replace it.")

    def _record_path(self, target: Path) -> Path:
        place = target.relative_to(self.folder) if target.is_relative_to(self.folder) else target
        return self.folder / STATE_FOLDER / f"{hashlib.sha256(os.fsencode(place.as_posix())).hexdigest()[:24]}.json"

    def _store(self, target: Path, record: Record) -> None:
        write_text(self._record_path(target), json.dumps(record.model_dump()))

    def _read(self, target: Path) -> Record:
        """A missing or damaged record is an empty one: it only means that the file is not known as ours."""
        try:
            stored = json.loads(self._record_path(target).read_bytes())
            if stored["format_version"] > FORMAT_VERSION:
                raise PhytosegError(f"A newer phytoseg wrote {self.folder}. Upgrade, or choose another folder.")
            return Record.model_validate(stored)
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return Record()


def _hash_of(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _made_from(job: Job, model: Model | None) -> str:
    weights = None if model is None else [model.info.sha256, model.info.config.model_dump_json()]
    causes = [VERSION, job.name, _hash_of(job.source), weights, asdict(job.options)]
    return hashlib.sha256(json.dumps(causes).encode()).hexdigest()


def _is_scan(path: Path) -> bool:
    try:
        read_scan(path)
    except PhytosegError:
        return False
    return True
