"""How every benchmark measures a job and reports it."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Event

import psutil


def best_seconds(job: Callable[[], object], repeats: int = 3) -> float:
    """The shortest wall time of `repeats` runs, which leaves out compilation and cold caches."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


@dataclass
class Usage:
    """Wall time, and the peak resident memory of the whole process."""

    seconds: float = 0.0
    megabytes: float = 0.0


@contextmanager
def watching(pid: int | None = None) -> Iterator[Usage]:
    """Time the block, and sample the memory of a process (by default this one) every 10 ms meanwhile."""
    usage, process, done = Usage(), psutil.Process(pid), Event()

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            while not (usage.megabytes and done.wait(0.01)):
                usage.megabytes = max(usage.megabytes, process.memory_info().rss / 1e6, 1)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(watch)
        start = time.perf_counter()
        try:
            yield usage
        finally:
            usage.seconds = time.perf_counter() - start
            done.set()


def report(name: str, seconds: float, peer: str, peer_seconds: float) -> None:
    """Print one comparison as the number of times that we are faster than the peer."""
    print(f"{name}: {seconds:.3f} s; {peer}: {peer_seconds:.3f} s; {peer_seconds / seconds:.2f}x", flush=True)
