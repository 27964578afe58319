"""A folder of scans from start to report, and what a cluster adds to each scan.

    PHYTOSEG_DATA=../shared/data python -m benchmarks.folders [MODEL]

The target: the 546 files of `conn` in at most 60 s on 2 cores, traits included.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.local_cluster import local_cluster
from benchmarks.timing import best_seconds
from hub.segmenting.job import Options
from hub.segmenting.run import prepare
from hub.workers import ModelChoice

OVERHEAD_SCANS = 150


def time_command(folder: Path, output: Path, model: list[str]) -> float:
    command = [sys.executable, "-m", "hub.segment", str(folder), "-o", str(output), *model]
    return best_seconds(lambda: subprocess.run(command, check=True, capture_output=True), repeats=1)


def segment(scans: list[Path], address: str | None) -> None:
    """With the model that takes no time, so that its own variation does not hide the overhead."""
    with tempfile.TemporaryDirectory() as output:
        outcomes = prepare(scans, Path(output), options=Options()).execute(ModelChoice("majority"), address)
        assert not any(outcome.error for outcome in list(outcomes))


def main(model: list[str]) -> None:
    folder = Path(os.environ["PHYTOSEG_DATA"], "conn")
    scans = sorted(folder.glob("*.txt"))
    with tempfile.TemporaryDirectory() as output:
        print(f"{len(scans)} files with traits and report: {time_command(folder, Path(output), model):.1f} s")
        print(f"the same command again, all reused: {time_command(folder, Path(output), model):.1f} s", flush=True)

    some = scans[:OVERHEAD_SCANS]
    here = best_seconds(partial(segment, some, None), repeats=2) / len(some)
    with local_cluster(workers=1) as (address, _):
        there = best_seconds(partial(segment, some, address), repeats=2) / len(some)
    print(
        f"a scan here: {here * 1e3:.1f} ms; on one worker: {there * 1e3:.1f} ms; overhead {(there - here) * 1e3:.1f} ms"
    )


if __name__ == "__main__":
    main(["--model", *sys.argv[1:]] if sys.argv[1:] else [])
