"""How every benchmark times a job and reports it."""

import time
from collections.abc import Callable


def best_seconds(job: Callable[[], object], repeats: int = 3) -> float:
    """The shortest wall time of `repeats` runs, which leaves out compilation and cold caches."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def report(name: str, seconds: float, peer: str, peer_seconds: float) -> None:
    """Print one comparison as the number of times that we are faster than the peer."""
    print(f"{name}: {seconds:.3f} s; {peer}: {peer_seconds:.3f} s; {peer_seconds / seconds:.2f}x", flush=True)
