"""Evaluations that were started in the app. They belong to the server, so they outlive the tab that started them."""

import secrets
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from hub.evaluation import evaluate_predictions
from hub.web.jobs import EVALUATIONS, Job
from leaderboard import Result
from loaders.datasets import Dataset
from loaders.errors import PhytosegError
from loaders.progress import Progress

MOST_KEPT = 100


@dataclass(frozen=True)
class Run:
    title: str
    job: Job[Result]


RUNS: dict[str, Run] = {}
"""By ticket, oldest first. A visitor can see and cancel the runs whose tickets they hold."""


def start_run(title: str, work: Callable[[Progress], Result]) -> str:
    """Queue an evaluation and return its ticket."""
    ticket = secrets.token_hex(8)
    RUNS[ticket] = Run(title, EVALUATIONS.submit(work))
    for old, run in list(RUNS.items())[:-MOST_KEPT]:
        if run.job.finished.is_set():
            RUNS.pop(old, None)
    return ticket


def score_upload(
    files: Sequence[tuple[str, bytes]],
    dataset: Dataset,
    name: str,
    trained_on: Sequence[str] | None,
    progress: Progress,
) -> Result:
    """Score one ZIP archive, or a file for each scan. No name of the user's becomes a path, and no file is kept."""
    with tempfile.TemporaryDirectory(prefix="phytoseg-") as folder:
        path = Path(folder, "upload.zip")
        if len(files) == 1 and files[0][0].lower().endswith(".zip"):
            path.write_bytes(files[0][1])
        else:
            with zipfile.ZipFile(path, "w") as archive:
                for place, (file_name, content) in enumerate(files):
                    archive.writestr(f"{place}/{file_name}", content)
        try:
            return evaluate_predictions(path, dataset, name=name, trained_on=trained_on, progress=progress)
        except PhytosegError as error:
            raise PhytosegError(str(error).replace(str(path), "The upload").replace(path.name, "The upload")) from error
