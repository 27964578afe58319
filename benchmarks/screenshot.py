"""Makes the README's picture of the app on a fresh install: `python -m benchmarks.screenshot [FILE]`."""

import sys
import tempfile
from pathlib import Path

from benchmarks import browser

PICTURE = Path(__file__).parent.parent / "docs" / "app.png"


def main(target: Path) -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        browser.running_app({"PHYTOSEG_HOME": home}) as app,
        browser.chromium() as chromium,
    ):
        page = browser.new_visitor(chromium, viewport={"width": 1366, "height": 1040}, color_scheme="light")
        page.goto(f"{app.url}/segment?token={app.token}")
        browser.wait_for_drawing(page)
        page.locator("[data-testid=stDataFrame] canvas").first.wait_for()
        page.wait_for_timeout(3000)
        page.screenshot(path=target)
    print(f"Wrote {target}.")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else PICTURE)
