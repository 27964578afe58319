"""Times every feature through the API, the command line and the app, with peak memory and the peer's figure.

    PHYTOSEG_DATA=../shared/data python -m benchmarks.speed [WORD...] [--points N...]

Words choose rows by their names, as `api`, `command`, `app`, `start` or `phytonet` do. Each row has a process of its
own, whose memory includes Python, the libraries and the scan.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from benchmarks import browser
from benchmarks.app import change_view
from benchmarks.features import FEATURES
from benchmarks.scans import real_scan
from benchmarks.timing import Usage, best_seconds, watching
from loaders import read_scan, write_scan
from loaders.datasets import import_dataset

POINTS = (2000, 1_000_000, 10_000_000)
STARTS = ("--help", "data list", "board show")
COMMANDS = {
    "segment": "segment scans/a.ply -o out.ply --force",
    "segment with traits": "segment scans/a.ply -o out.ply --traits out.csv --force",
    "import two scans": "data import scans --name again --labels 0=stem,1=leaf --test a",
    "eval": "eval --model phytonet --dataset lab",
    "train, 10 steps": "train --dataset lab --weights shipped --steps 10 --out weights --force",
}


class Row(NamedTuple):
    name: str
    usage: Usage
    remark: str = ""


def api(name: str, folder: Path) -> Row:
    """The best of up to three runs, after one on a few points that loads the compiled code."""
    scan = read_scan(folder / "scans" / "a.ply")
    with TemporaryDirectory() as small, TemporaryDirectory() as large:
        FEATURES[name](scan.select(np.arange(0, len(scan), len(scan) // 2000)), Path(small)).job()
        job, peer, peer_seconds = FEATURES[name](scan, Path(large))
        with watching() as usage:
            job()
        usage.seconds = min(usage.seconds, best_seconds(job, 2)) if usage.seconds < 5 else usage.seconds
        return Row(f"api {name}", usage, f"{peer_seconds() / usage.seconds:.3g}x {peer}" if peer_seconds else "")


def in_new_process(name: str, folder: Path) -> Iterator[Row]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        yield pool.submit(api, name, folder).result()


def command(name: str, words: str, folder: Path, first: bool = False) -> Iterator[Row]:
    """From the process's start to its end. The `first` run has no compiled code yet."""
    arguments, runs = [sys.executable, "-c", "from hub.cli import main; main()", *words.split()], []
    with TemporaryDirectory() as empty:
        variables = {**os.environ, **({"NUMBA_CACHE_DIR": empty} if first else {})}
        for _ in range(1 if first or "import" in words else 2):
            process = subprocess.Popen(arguments, cwd=folder, env=variables, stdout=PIPE, stderr=PIPE, text=True)
            with watching(process.pid) as usage:
                said = process.communicate()[1]
            if process.returncode:
                raise RuntimeError(said)
            runs.append(usage)
            if usage.seconds > 30:
                break
    yield Row(name, min(runs, key=lambda usage: usage.seconds))


def app(folder: Path) -> Iterator[Row]:
    """As the owner sees it in Chromium, which shares the cores. The memory is the server's."""
    with browser.chromium() as chromium, browser.running_app() as server:
        page, watch = browser.new_visitor(chromium), partial(watching, server.process.pid)
        page.goto(f"{server.url}/segment?token={server.token}")
        browser.wait_for_drawing(page)
        page.locator("[data-testid=stDataFrame] canvas").first.wait_for()
        with watch() as usage:
            drawn = browser.drawings(page)
            browser.upload(page, folder / "scans" / "a.ply")
            browser.wait_for_drawing(page, after=drawn)
        yield Row("app upload, segment and draw", usage)
        page.locator("[data-testid=stDataFrame] canvas").first.wait_for()
        with watch() as usage:
            seconds = [change_view(page, mode) for mode in ("Confidence", "Leaves", "Organ")]
        yield Row("app change of view", Usage(float(np.median(seconds)), usage.megabytes))
        with watch() as usage:
            browser.download_scan(page, folder / "download.ply")
        page.context.close()  # The server would wait for its open connections before it ends.
        yield Row("app download", usage)


def jobs(folder: Path) -> dict[str, Callable[[], Iterator[Row]]]:
    """By the name that the words are looked for in."""
    commands = {f"command {name}": words for name, words in COMMANDS.items()}
    first = "command segment, the very first run"
    return {
        **{f"api {name}": partial(in_new_process, name, folder) for name in FEATURES},
        **{name: partial(command, name, words, folder) for name, words in commands.items()},
        first: partial(command, first, COMMANDS["segment"], folder, first=True),
        "app": partial(app, folder),
    }


def show(rows: Iterator[Row], points: int) -> None:
    for name, usage, remark in rows:
        print(f"{name:36}{points:>12,}{usage.seconds:10.4f} s{usage.megabytes:7.0f} MB  {remark}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--points", nargs="+", type=int, default=POINTS)
    options = parser.parse_args()

    def chosen(name: str) -> bool:
        return any(word in name for word in options.words)

    for points in options.points:
        with TemporaryDirectory() as scratch:
            os.environ["PHYTOSEG_HOME"] = scratch
            folder, scan = Path(scratch), real_scan(points)
            write_scan(folder / "scans" / "a.ply", scan)
            write_scan(folder / "scans" / "b.ply", scan.select(np.arange(points - 1)))
            del scan
            import_dataset(folder / "scans", "lab", labels="0=stem,1=leaf", test=["a"])
            for words in STARTS if points == options.points[0] and chosen("start") else ():
                show(command(f"start {words}", words, folder), 0)
            for name, job in jobs(folder).items():
                if chosen(name):
                    show(job(), points)


if __name__ == "__main__":
    main()
