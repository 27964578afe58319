"""The results, datasets and models that a viewer may see, and how the pages open them."""

import logging
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache

import models
from hub.web import jobs
from hub.web.access import Viewer
from hub.web.widgets import computed, show_problem
from leaderboard import Row
from loaders.datasets import DATASETS, Dataset, Declaration, dataset_names, declaration_of, load_dataset, status
from loaders.datasets.user import User, current_user
from loaders.errors import PhytosegError
from loaders.progress import Progress


def visible_rows(rows: list[Row], viewer: Viewer) -> list[Row]:
    """A private row needs its dataset shared, and each private dataset that its method learnt from."""
    public = {name for name, declaration in DATASETS.items() if not declaration.card.private}

    def visible(row: Row) -> bool:
        sources = (row.method.trained_on or [""]) if row.method.private else []
        # A method can be private through weights or a dataset of which we know no more than a public name.
        secret = [name for name in sources if name not in public] or sources
        return viewer.sees(row.benchmark.dataset, row.benchmark.private) and all(viewer.sees(n, True) for n in secret)

    return [row for row in rows if not row.private or visible(row)]


def visible_datasets(viewer: Viewer) -> dict[str, Declaration]:
    """The datasets that may be named. Anyone may read the card of a published one, private or not."""
    found = {}
    for name in dataset_names():
        if name in DATASETS and not viewer.sees(name, DATASETS[name].card.private):
            found[name] = DATASETS[name]  # Without what the host has said about their copy.
        elif viewer.sees(name, name not in DATASETS):
            try:
                found[name] = declaration_of(name)
            except PhytosegError as error:
                if viewer.owner:
                    show_problem(str(error), "A dataset's description could not be read")
    return found


def is_here(declaration: Declaration, viewer: Viewer) -> bool:
    """Whether the viewer can open the dataset's scans without a download."""
    return viewer.sees(declaration.name, declaration.card.private) and status(declaration) in ("ready", "to convert")


class _Watcher(User):
    """Sends the progress of a download or conversion to a job."""

    def __init__(self, report: Progress) -> None:
        self.report = report

    def progress(self, description: str) -> AbstractContextManager[Progress]:
        return nullcontext(self.report)


def load_in_job(name: str, viewer: Viewer, progress: Progress, data_dir: str | None = None) -> Dataset:
    """`load_dataset` with progress. A visitor is not told what went wrong, since that names the server's files."""
    before = current_user.set(_Watcher(progress))
    try:
        return load_dataset(name, data_dir=data_dir)
    except PhytosegError as error:
        if viewer.owner:
            raise
        logging.getLogger("phytoseg").warning("A visitor could not open a dataset: %s", error)
        raise PhytosegError(f"The server could not open {name}. Its log tells the owner why.") from error
    finally:
        current_user.reset(before)


def open_dataset(name: str, viewer: Viewer) -> Dataset:
    """The dataset, kept for this tab until it opens another."""
    return computed(
        "dataset", name, "Preparing the dataset", lambda progress: load_in_job(name, viewer, progress), jobs.DATASETS
    )


@lru_cache(maxsize=8)
def shipped_model(name: str) -> models.Model:
    """Models reuse their buffers, so only jobs of the one queue `jobs.SCANS` may call this."""
    return models.load(name)


def model_names() -> list[str]:
    """The registry's models, the default first."""
    return sorted(models.available(), key=lambda name: name != models.DEFAULT)
