"""The time of `board show` with up to 10,000 results."""

import json
import os
import subprocess
import sys
import tempfile
import time

from benchmarks.timing import best_seconds
from leaderboard import read_stored, store

RESULTS = 10_000


def board_show() -> None:
    subprocess.run([sys.executable, "-m", "hub.board", "show"], check=True, capture_output=True)


def many_results() -> None:
    """Copies of the shipped records under other names."""
    records = [json.loads(path.read_bytes()) for path in sorted(store.SHIPPED.glob("*.json"))]
    store.results_folder().mkdir()
    for number in range(RESULTS):
        record = records[number % len(records)]
        record["method"]["name"] = f"method-{number // len(records)}"
        (store.results_folder() / f"{number}.json").write_text(json.dumps(record), encoding="utf-8")

    start = time.perf_counter()
    read_stored()
    print(f"first reading of {RESULTS:,} results, which builds the index: {time.perf_counter() - start:.1f} s")
    print(f"later readings: {best_seconds(read_stored):.2f} s")
    print(f"board show with {RESULTS:,} results: {best_seconds(board_show):.2f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ["PHYTOSEG_HOME"] = home
        print(f"board show: {best_seconds(board_show):.2f} s (target: under 1 s)")
        many_results()


if __name__ == "__main__":
    main()
