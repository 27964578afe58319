"""Runs per-scan tasks on the workers of a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING
from uuid import uuid4
from weakref import WeakValueDictionary

from hub.console import messages
from hub.workers import Answer, Item, ModelChoice, Task
from loaders import PhytosegError
from loaders.progress import Progress
from models import Model

if TYPE_CHECKING:
    from hub.evaluation import ScanRun
    from loaders.datasets import Split

CONNECT_SECONDS = 5

_warmed_up: WeakValueDictionary[int, Model] = WeakValueDictionary()  # By id, which a later model may get again.


def map_on_cluster(
    task: Task[Item, Answer], items: Sequence[Item], address: str, lost: Callable[[Item], Answer]
) -> Iterator[Answer]:
    """Yield `task(item)` for every item, in the order in which they finish.

    The scheduler gives a dead worker's items to another, so the task may start twice on one.

    Args:
        lost: Gives the answer for an item that several workers in turn died on.
    """
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise PhytosegError('--cluster needs an extra package. Run: pip install "dask[distributed]"') from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PhytosegError(
            f"No Dask scheduler answers at {address}. Give the address that `dask scheduler` prints."
        ) from error
    with client:
        if not client.nthreads():
            messages.print(f"Waiting for workers to join {address}.")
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

    def run(model: Model, scans: "Split", progress: Progress) -> list["ScanRun"]:
        parts = [scans[index : index + 1] for index in range(len(scans))]
        runs = {}
        for scan_id, scan_run in map_on_cluster(Task(_evaluate_part, choice, model), parts, address, lost):
            runs[scan_id] = scan_run
            progress(len(runs), len(scans))
        return [runs[scan_id] for scan_id in scans.ids]

    return run


def _evaluate_part(model: Model, part: "Split") -> tuple[str, "ScanRun"]:
    from hub.evaluation import run_scan, warm_up

    if not part.folder.is_dir():
        raise PhytosegError(f"A worker cannot see {part.folder}. Set PHYTOSEG_HOME to a folder that all nodes share.")
    scan = part[0]
    if id(model) not in _warmed_up:
        warm_up(model, scan, part.class_organs)
        _warmed_up[id(model)] = model
    return part.ids[0], run_scan(model, scan, part.class_organs)
