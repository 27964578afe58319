"""A real Dask scheduler and worker processes on this machine, for the cluster benchmark and tests."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from distributed import Client, LocalCluster


@contextmanager
def local_cluster(workers: int) -> Iterator[tuple[str, list[subprocess.Popen]]]:
    """Yield the scheduler's address and the workers' processes. Nothing restarts a worker that is killed."""
    options = ["--no-nanny", "--no-dashboard", "--nthreads", "1", "--host", "127.0.0.1", "--memory-limit", "0"]
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50) as cluster:
        command = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address, *options]
        environment = {**os.environ, "OMP_NUM_THREADS": "1"}
        processes = [subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) for _ in range(workers)]
        try:
            with Client(cluster, set_as_default=False) as client:
                client.wait_for_workers(workers, timeout=120)
            yield cluster.scheduler_address, processes
        finally:
            for process in processes:
                process.kill()
                process.wait()
