"""Spreads a compiled loop over the cores.

Plain threads are used because numba's own pool may abort when two threads call it, as the app's and Dask's do.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise


@cache
def thread_count() -> int:
    """The cores that this process may use. `OMP_NUM_THREADS` sets it, as it does for torch."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    if limit.isdigit() and int(limit) > 0:
        return int(limit)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool per process, since threads do not survive a fork."""
    return ThreadPoolExecutor(thread_count(), thread_name_prefix="kdss")


def in_parallel(kernel: Callable[..., object], count: int, *arguments: object, grain: int = 1) -> None:
    """Call `kernel(start, stop, *arguments)` on shares of `range(count)`, none much smaller than `grain`.

    The kernel must release the GIL (`nogil=True`) and write only to its own share of the output.
    """
    shares = max(1, min(thread_count(), count // grain))
    first, *others = pairwise(count * share // shares for share in range(shares + 1))
    running = [_pool(os.getpid()).submit(kernel, *share, *arguments) for share in others]
    kernel(*first, *arguments)
    for share in running:
        share.result()
