"""Runs a per-scan function on the workers of a Dask cluster, each of which loads the model once."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import uuid4

import models
from hub.console import messages
from loaders import PhytosegError
from loaders.progress import Progress

if TYPE_CHECKING:
    from hub.evaluation import ScanRun
    from loaders.datasets import Split

CONNECT_SECONDS = 5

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


def map_on_cluster(
    address: str,
    work: Callable[[Any, Item], Answer],
    items: Sequence[Item],
    choice: ModelChoice | None,
    model: models.Model | None,
    lost: Callable[[Item], Answer],
) -> Iterator[Answer]:
    """Yield `work(model, item)` for every item, in the order in which they finish.

    The scheduler gives a dead worker's items to another, so `work` may start twice on one.

    Args:
        model: `choice` as it loads here. Every worker must come to the same weights.
        lost: Gives the answer for an item that several workers in turn died on.
    """
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise PhytosegError("--cluster needs an extra package. Run: pip install 'phytoseg[cluster]'") from error
    if choice and model and choice.weights:
        source = model.info.source
        choice = replace(choice, weights=source if source.startswith("hf://") else str(Path(source).resolve()))
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PhytosegError(
            f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` prints, as in tcp://HOST:8786."
        ) from error
    with client:
        if not client.nthreads():
            messages.print(f"Waiting for workers to join {address}.")
        task = _Task(work, choice, _identity(model) if model else "")
        keys = [f"phytoseg-{uuid4().hex}" for _ in items]
        pending = dict(zip(client.map(task, items, key=keys), items, strict=True))
        for future in as_completed(list(pending), loop=client.loop):
            item = pending.pop(future)
            try:
                yield future.result()
            except KilledWorker:
                yield lost(item)
            except (CancelledError, OSError) as error:
                raise PhytosegError(
                    f"The cluster at {address} was lost. Start it and run the command again."
                ) from error
            future.release()


def evaluation_runner(address: str, choice: ModelChoice) -> Callable[..., list["ScanRun"]]:
    """The `runner` with which `hub.evaluate` labels and scores on a cluster."""

    def lost(part: "Split") -> tuple[str, "ScanRun"]:
        raise PhytosegError(f"The scan {part.ids[0]} ended several workers in turn. Give the workers more memory.")

    def run(model: models.Model, scans: "Split", progress: Progress) -> list["ScanRun"]:
        parts = [scans[index : index + 1] for index in range(len(scans))]
        runs = {}
        for scan_id, scan_run in map_on_cluster(address, _evaluate_part, parts, choice, model, lost):
            runs[scan_id] = scan_run
            progress(len(runs), len(scans))
        return [runs[scan_id] for scan_id in scans.ids]

    return run


def _evaluate_part(model: models.Model, part: "Split") -> tuple[str, "ScanRun"]:
    from hub.evaluation import WARM_UP_POINTS, run_scan

    if not part.folder.is_dir():
        raise PhytosegError(f"A worker cannot see {part.folder}. Set PHYTOSEG_HOME to a folder that all nodes share.")
    scan = part[0]
    if getattr(_of_thread, "warmed", None) is not model:  # Keeps loading compiled code out of the model's speed.
        model.predict(scan.select(scan.finite().nonzero()[0][:WARM_UP_POINTS]))
        _of_thread.warmed = model
    return part.ids[0], run_scan(model, scan, part.class_organs)


def _identity(model: models.Model) -> str:
    return sha256(f"{model.info.sha256}{model.info.config.model_dump_json()}".encode()).hexdigest()


@dataclass(frozen=True)
class _Task:
    work: Callable[[Any, Any], Any]
    choice: ModelChoice | None
    identity: str

    def __call__(self, item: object) -> object:
        if self.choice is None:
            return self.work(None, item)
        if getattr(_of_thread, "loaded_for", None) != (self.choice, self.identity):
            model = self.choice.load()
            if _identity(model) != self.identity:
                raise PhytosegError("A worker has other weights than this machine. Install the same phytoseg on all.")
            _of_thread.model, _of_thread.loaded_for = model, (self.choice, self.identity)
        return self.work(_of_thread.model, item)
