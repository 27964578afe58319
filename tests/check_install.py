"""Installs phytoseg as a user would, in a new environment outside the checkout, and uses it.

    python -m tests.check_install dist/phytoseg-0.1.0-py3-none-any.whl
    python -m tests.check_install "git+file://$PWD"

The install is read-only, the working folder has a `models.py` of its own, and every proxy setting leads nowhere.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from benchmarks import browser

ROOT = Path(__file__).resolve().parent.parent


def main(source: str, folder: Path) -> None:
    environment, work = folder / "environment", folder / "work"
    venv.create(environment, with_pip=True)
    scripts = environment / ("Scripts" if os.name == "nt" else "bin")
    pip = [scripts / "python", "-m", "pip", "install", "--quiet", "--constraint", ROOT / "constraints.txt"]
    subprocess.run([*pip, source], check=True)
    for path in environment.rglob("*"):
        if not path.is_symlink():
            path.chmod(path.stat().st_mode & ~0o222)
    # Root ignores permissions unless it gives up the right to.
    bound = ["setpriv", "--bounding-set=-dac_override"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []

    work.mkdir()
    (work / "models.py").write_text("raise SystemExit('the wrong models.py was imported')")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        offline = dict.fromkeys(("http_proxy", "https_proxy"), f"http://127.0.0.1:{closed.getsockname()[1]}")
        settings = {**offline, "no_proxy": "127.0.0.1", "PHYTOSEG_HOME": str(folder / "home")}
        settings |= {"XDG_CACHE_HOME": str(folder / "cache"), "PYTHONIOENCODING": "ascii"}

        def run(program: str, *arguments: str) -> str:
            command = [*bound, scripts / program, *arguments]
            return subprocess.check_output(command, cwd=work, env=os.environ | settings, text=True)

        run("python", "-Pc", "import loaders; loaders.write_scan('plant.ply', loaders.generate_plant(seed=1).scan)")
        run("phytoseg", "segment", "plant.ply", "-o", "labelled.laz", "--traits", "traits.csv")
        assert len((work / "traits.leaves.csv").read_text().splitlines()) > 2
        result = json.loads(run("phytoseg", "eval", "--dataset", "generated", "--split", "val", "--json"))
        assert result["miou"] > 50, result["miou"]
        assert "pointnet2" in run("phytoseg", "board", "show")

        command = [*bound, scripts / "phytoseg", "app", "--port", "0"]
        with browser.running_app(settings, command, work) as app, browser.chromium() as chromium:
            page = browser.new_visitor(chromium)
            page.goto(app.url)
            page.locator("[data-testid=stDataFrame] canvas").first.wait_for()
            page.goto(f"{app.url}/segment")
            browser.wait_for_drawing(page)
    assert not list(environment.rglob("*.nbi")), "the install was not read-only"
    print(f"{source} installs and works.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
