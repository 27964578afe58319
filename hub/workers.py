"""Per-scan work in other processes, each of which loads the model once. `hub.cluster` does the same across machines."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, Generic, TypeVar

import models
from loaders import PhytosegError

Item = TypeVar("Item")
Answer = TypeVar("Answer")

# A model reuses its buffers from scan to scan, so a worker's threads cannot share one.
_of_thread = threading.local()


@dataclass(frozen=True)
class ModelChoice:
    """The arguments of `models.load`, which travel to the workers in place of the model."""

    name: str | None = None
    weights: str | None = None
    device: str | None = None
    batch_size: int | None = None

    def load(self, for_cluster: bool = False) -> models.Model:
        """The model. The machine that only hands out the work need not have the workers' device."""
        device = "cpu" if for_cluster else self.device
        return models.load(self.name, weights=self.weights, device=device, batch_size=self.batch_size)


class Task(Generic[Item, Answer]):
    """`work(model, item)` as a function of the item alone, small enough to send with each.

    Args:
        model: `choice` as it loads here. Every worker must come to the same weights.
    """

    def __init__(self, work: Callable[[Any, Item], Answer], choice: ModelChoice | None, model: models.Model | None):
        if choice and model and choice.weights:
            source = model.info.source
            choice = replace(choice, weights=source if source.startswith("hf://") else str(Path(source).resolve()))
        self.work, self.choice, self.identity = work, choice, _identity(model) if model else ""

    def __call__(self, item: Item) -> Answer:
        if self.choice is None:
            return self.work(None, item)
        if getattr(_of_thread, "loaded_for", None) != (self.choice, self.identity):
            model = self.choice.load()
            if _identity(model) != self.identity:
                raise PhytosegError("A worker has other weights than this machine. Install the same phytoseg on all.")
            _of_thread.model, _of_thread.loaded_for = model, (self.choice, self.identity)
        return self.work(_of_thread.model, item)


def map_on_cores(task: Task[Item, Answer], items: Sequence[Item], cores: int) -> Iterator[Answer]:
    """Yield `task(item)` in order, from a single-threaded process for each core. If one dies, the rest runs here."""
    done = 0
    pool = ProcessPoolExecutor(cores, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        with _environment(OMP_NUM_THREADS="1", PYTHONSAFEPATH="1"):
            answers = pool.map(task, items)
        for answer in answers:
            done += 1
            yield answer
    except BrokenExecutor:
        yield from map(task, items[done:])
    finally:
        pool.shutdown(cancel_futures=True)


def _identity(model: models.Model) -> str:
    return sha256(f"{model.info.sha256}{model.info.config.model_dump_json()}".encode()).hexdigest()


@contextmanager
def _environment(**settings: str) -> Iterator[None]:
    """Processes that start meanwhile inherit the settings, which their libraries read as they load."""
    before = dict(os.environ)
    os.environ.update(settings)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end at once if it is killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
