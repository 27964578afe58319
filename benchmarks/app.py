"""The app's targets, timed in Chromium: `python -m benchmarks.app [leaderboard] [view] [visitors] [--model NAME]`.

The times include the browser's work. Headless Chromium draws WebGL in software, on the same cores as the server.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, Page

import models
from benchmarks import browser
from benchmarks.timing import best_seconds
from leaderboard import Result, store
from leaderboard.result import Benchmark, Method, Run, ScanScore
from loaders import Scan, generate_plant, read_scan, write_scan

MANY_RESULTS = 10_000
LARGE_SCAN = 10_000_000
VISITORS = 10


def report_target(name: str, seconds: float, target: float) -> None:
    print(f"{name}: {seconds:.2f} s; target {target:g} s: {'met' if seconds < target else 'MISSED'}", flush=True)


def leaderboard(chromium: Browser, folder: Path, model: str) -> None:
    """From asking for the page, with the browser's cache warm, until its first table is drawn."""
    with browser.running_app() as app:
        page = browser.new_visitor(chromium)

        def load() -> None:
            page.goto(app.url)
            page.locator("[data-testid=stDataFrame] canvas").first.wait_for()

        for added, target in ((1, 2), (MANY_RESULTS, 3)):
            add_results(added)
            load()
            report_target(f"leaderboard, {len(store.read_stored().rows):,} results", best_seconds(load), target)
        print(f"torch loaded: {browser.has_loaded_torch(app)}", flush=True)
        page.context.close()


def add_results(count: int) -> None:
    """Made-up results on 20 benchmarks."""
    store.results_folder().mkdir(parents=True, exist_ok=True)
    classes = {"stem": ("stem",), "leaf": ("leaf",)}
    for number, hits in enumerate(np.random.default_rng(0).integers(1000, size=count).tolist()):
        name = f"set{number % 20}"
        result = Result(
            benchmark=Benchmark(dataset=name, split="test", fingerprint=name, classes=classes),
            method=Method(name=f"model{number}", origin="run", trained_on=[name]),
            run=Run(hardware="made up", seconds=1),
            per_scan=[ScanScore(id="scan", plant="plant", confusion=[[hits, 1000 - hits, 0], [0, 1000, 0]])],
        )
        store.result_path(result).write_text(result.model_dump_json(), encoding="utf-8")


def view(chromium: Browser, folder: Path, model: str) -> None:
    """From a click on a colouring until the frame that shows it."""
    plant = generate_plant("broadleaf", seed=3, points=LARGE_SCAN // 10, pot=True).scan
    rows = np.tile(np.arange(len(plant)), 10)
    xyz = plant.xyz[rows] + np.random.default_rng(0).normal(0, 0.05, (LARGE_SCAN, 3))
    write_scan(folder / "large.ply", Scan(xyz, plant.rgb[rows], labels=plant.labels[rows], classes=plant.classes))
    with browser.running_app() as app:
        page = browser.new_visitor(chromium)
        page.goto(f"{app.url}/segment?model={model}&token={app.token}")
        browser.wait_for_drawing(page)
        browser.upload(page, folder / "large.ply")
        browser.wait_for_drawing(page, after=1)
        seconds: dict[str, list[float]] = {}
        for mode in ("Leaves", "Confidence", "Scan colour", "Errors", "Organ") * 3:
            seconds.setdefault(mode, []).append(change_view(page, mode))
        for mode, times in seconds.items():
            report_target(f"view of {LARGE_SCAN:,} points, to {mode}", min(times), 1)
        page.context.close()


def change_view(page: Page, mode: str) -> float:
    button, drawn = page.get_by_role("radio", name=mode), browser.drawings(page)
    button.hover()
    start = time.perf_counter()
    button.dispatch_event("click")
    browser.wait_for_drawing(page, after=drawn)
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return time.perf_counter() - start


def visitors(chromium: Browser, folder: Path, model: str) -> None:
    """Each uploads another plant under one name, none waiting for the others, and downloads the result."""
    files = [folder / str(number) / "plant.ply" for number in range(VISITORS)]
    for number, file in enumerate(files):
        write_scan(file, generate_plant(seed=number, points=5000).scan)
    with browser.running_app() as app:
        pages = [browser.new_visitor(chromium) for _ in files]
        for page in pages:
            page.goto(f"{app.url}/segment?model={model}")
            browser.wait_for_drawing(page)
        start = time.perf_counter()
        for page, file in zip(pages, files, strict=True):
            browser.upload(page, file)
        for page, file in zip(pages, files, strict=True):
            browser.wait_for_drawing(page, after=1)
            browser.download_scan(page, file.with_name("labelled.ply"))
            page.context.close()
        seconds = time.perf_counter() - start

    loaded, right = models.load(model), 0
    for file in files:
        sent, received = read_scan(file), read_scan(file.with_name("labelled.ply"))
        same_labels = np.array_equal(received.fields["pred_organ"], loaded.predict(sent).labels)
        right += same_labels and np.array_equal(received.xyz, sent.xyz)
    print(f"{VISITORS} visitors at once: {right} got their own right result, all within {seconds:.1f} s", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (leaderboard, view, visitors)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--model", default=models.DEFAULT)
    arguments = parser.parse_args()
    with browser.chromium() as chromium:
        for name in arguments.parts or parts:
            with tempfile.TemporaryDirectory() as folder:
                os.environ["PHYTOSEG_HOME"] = folder
                parts[name](chromium, Path(folder), arguments.model)


if __name__ == "__main__":
    main()
