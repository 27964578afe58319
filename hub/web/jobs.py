"""Heavy work waits in a queue and runs beside the pages, one job at a time."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, TypeVar

from loaders.errors import PhytosegError
from loaders.progress import Progress

T = TypeVar("T")

MAX_WAITING = 50


class Cancelled(BaseException):
    """Raised from a job's progress callback. It is no `Exception`, so that no handler on the way swallows it."""


class Job(Generic[T]):
    """One piece of work. Once `finished` is set, it has a `value` or an `error`, or it was `cancelled`."""

    def __init__(self, work: Callable[[Progress], T]) -> None:
        self._work: Callable[[Progress], T] | None = work
        self.fraction = 0.0
        self.cancelled = False
        self.value: T | None = None
        self.error: str | None = None
        self.finished = threading.Event()

    def run(self) -> None:
        # The work holds the upload, which must not outlive it.
        work, self._work = self._work, None
        try:
            if work is not None and not self.cancelled:
                self.value = work(self._report)
        except Cancelled:
            pass
        except PhytosegError as error:
            self.error = str(error)
        except MemoryError:
            self.error = "The machine ran out of memory. Try a smaller scan."
        except Exception:
            logging.getLogger(__name__).exception("A job failed")
            self.error = "The job failed for a reason that phytoseg did not foresee. The server's log has the details."
        finally:
            self.finished.set()

    def _report(self, done: int, total: int) -> None:
        if self.cancelled:
            raise Cancelled
        self.fraction = min(done / total, 1.0) if total else 0.0


class Queue:
    """Runs jobs in the order of their arrival."""

    def __init__(self, name: str) -> None:
        self._worker = ThreadPoolExecutor(1, thread_name_prefix=name)
        self._lock = threading.Lock()
        self._waiting: deque[Job] = deque()
        self._running: Job | None = None

    def submit(self, work: Callable[[Progress], T]) -> Job[T]:
        job = Job(work)
        with self._lock:
            if len(self._waiting) >= MAX_WAITING:
                raise PhytosegError(f"{MAX_WAITING} jobs are waiting already. Try again in a few minutes.")
            self._waiting.append(job)
        self._worker.submit(self._run_next)
        return job

    def ahead_of(self, job: Job) -> int:
        """How many jobs have to end before this one starts."""
        with self._lock:
            return self._waiting.index(job) + (self._running is not None) if job in self._waiting else 0

    def cancel(self, job: Job) -> None:
        """A waiting job ends at once, and a running one at its next report of progress."""
        with self._lock:
            job.cancelled = not job.finished.is_set() or job.cancelled
            if job in self._waiting:
                self._waiting.remove(job)
                job.run()

    def cancel_all(self) -> None:
        with self._lock:
            unfinished = [job for job in (*self._waiting, self._running) if job]
        for job in unfinished:
            self.cancel(job)

    def _run_next(self) -> None:
        with self._lock:
            job = self._running = self._waiting.popleft() if self._waiting else None
        if job:
            job.run()
        with self._lock:
            self._running = None


# Separate queues, so that an hour's evaluation or download does not hold up a scan that takes a second.
SCANS = Queue("scans")
DATASETS = Queue("datasets")
EVALUATIONS = Queue("evaluations")


def cancel_all() -> None:
    """Let the server stop without waiting for its jobs."""
    for queue in (SCANS, DATASETS, EVALUATIONS):
        queue.cancel_all()
