"""Starts the app and drives it in Chromium, for the benchmarks, the screenshot and the tests."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
from playwright.sync_api import Browser, Page, sync_playwright

PYTHON = (sys.executable, "-P", "-m")
LAPTOP = {"width": 1366, "height": 800}
PATIENCE_MS = 180_000
QUIET = (
    *("--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update"),
    *("--disable-sync", "--enable-unsafe-swiftshader"),
)


@dataclass(frozen=True)
class App:
    """A running app: its address with no closing slash, and the owner's token."""

    url: str
    token: str
    process: subprocess.Popen


@contextmanager
def running_app(
    environment: Mapping[str, str] | None = None,
    command: Sequence[str | Path] = (*PYTHON, "hub.app", "--port", "0"),
    folder: Path | None = None,
) -> Iterator[App]:
    """Run the command in `folder`, and wait for the link that it prints."""
    variables = {**os.environ, "STREAMLIT_SERVER_HEADLESS": "true", **(environment or {})}
    with subprocess.Popen(command, env=variables, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            links = (re.search(r"(http://\S+)/\?token=(\S+)", line) for line in process.stdout or ())
            link = next(filter(None, links), None)
            if link is None:
                raise RuntimeError("The app ended before it printed its link.")
            yield App(link[1], link[2], process)
        finally:
            process.terminate()


def has_loaded_torch(app: App) -> bool:
    """Whether torch's library is in the app's memory. macOS does not tell, and gets False."""
    mapped = getattr(psutil.Process(app.process.pid), "memory_maps", list)()
    return any("torch_cpu" in region.path for region in mapped)


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=QUIET)


def new_visitor(browser: Browser, **options: object) -> Page:
    """A page with cookies of its own."""
    page = browser.new_page(**{"viewport": LAPTOP, **options})
    page.set_default_timeout(PATIENCE_MS)
    return page


def drawings(page: Page) -> int:
    """How often the 3D view has been drawn."""
    return page.evaluate("Number(document.querySelector('[data-drawn]')?.dataset.drawn ?? 0)")


def wait_for_drawing(page: Page, after: int = 0) -> None:
    page.wait_for_function("after => document.querySelector('[data-drawn]')?.dataset.drawn > after", arg=after)


def upload(page: Page, *files: Path) -> None:
    page.locator("input[type=file]").set_input_files(files)


def download_scan(page: Page, target: Path) -> None:
    """Save the labelled scan from the Segment page."""
    page.get_by_test_id("stPopoverButton").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Save the labelled scan").click()
    download.value.save_as(target)
