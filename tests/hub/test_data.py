import os
import re
import shlex
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from hub import data
from loaders import PhytosegError, load_dataset
from loaders.datasets import DATASETS
from tests.support import standins


def printed(*arguments):
    return CliRunner().invoke(data.command, list(map(str, arguments)), catch_exceptions=False).stdout


def row(text, name):
    return " ".join(next(line for line in text.splitlines() if line.startswith(f"{name} ")).split())


def test_list_and_show_give_status_counts_and_balance(tmp_path, home, monkeypatch):
    standins.write_conn(tmp_path / "conn")
    standins.write_maize(tmp_path / "maize")
    standins.write(home / "datasets" / "broken.json", b"{")
    monkeypatch.setenv("PHYTOSEG_DATA", str(tmp_path))
    assert row(printed("convert", "conn"), "test") == "test 1 1 210 60 (28.6%) 150 (71.4%)"
    listed = printed("list")
    assert all(row(listed, name) for name in DATASETS)
    assert row(listed, "conn") == "conn ready 4 840 stem 29%, leaf 71%"
    for name, status in {
        "maize": "to convert",
        "rosex": "to download",
        "wheat": "needs files",
        "broken": "faulty",
    }.items():
        assert status in row(listed, name)
    assert row(printed("show", "maize"), "all") == "all 4 4 840 240 (28.6%) 600 (71.4%)"
    assert row(printed("show", "cherry"), "dataset") == "dataset cherry, private"
    assert str(tmp_path / "conn") in printed("fetch", "conn")


def test_show_a_file(tmp_path):
    plant = standins.plant(0)
    plant.xyz[0] = np.nan
    standins.write_ply(tmp_path / "a.ply", plant.columns | {"label": plant.organ + 1, "[red]dust": plant.xyz[:, 0]})
    shown = printed("show", tmp_path / "a.ply")
    assert row(shown, "points") == "points 210, 1 of them without coordinates"
    assert row(shown, "labels") == "labels 1: 28.6%, 2: 71.4%"
    assert row(shown, "fields") == "fields [red]dust"
    for target, message in [(tmp_path / "b.ply", "no such file"), (tmp_path, "is a folder"), ("rosx", "mean 'rosex'")]:
        with pytest.raises(PhytosegError, match=message):
            printed("show", target)


def test_list_imports_nothing_heavy():
    heavy = {"torch", "numba", "pandas", "pyarrow", "scipy", "requests", "huggingface_hub"}
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "hub.data", "list"], capture_output=True, check=True
    )
    assert heavy.isdisjoint(line.split()[-1] for line in done.stderr.decode().splitlines())


@pytest.mark.skipif(os.name == "nt", reason="the command is split as a POSIX shell does")
def test_without_a_terminal_eval_stops_with_a_command_that_settles_everything(tmp_path, phytoseg):
    archive = standins.write_rosex(tmp_path / "my roses.zip", whole_too=True)
    stopped = phytoseg("eval", "--model", "majority", "--dataset", "rosex", "--data-dir", archive, "--json")
    assert (stopped.returncode, stopped.stdout) == (2, "")
    assert "#ff0000   12.5% of points" in stopped.stderr
    with Image.open(re.findall(r"values: (.*\.png)", stopped.stderr)[-1]) as picture:
        red, green, blue = np.asarray(picture)[30:, :400].reshape(-1, 3).T
    assert ((red > 100) & (green == 0) & (blue == 0)).any()

    program, group, *arguments = shlex.split(stopped.stderr.splitlines()[-1])
    assert (program, group) == ("phytoseg", "data")
    printed(*arguments)
    assert load_dataset("rosex").split("test").class_points == {"stem": 120, "leaf": 300, "flower": 60}


def test_on_a_terminal_it_asks_once(tmp_path):
    pty = pytest.importorskip("pty")
    archive = standins.write_rosex(tmp_path / "roses.zip", whole_too=True)
    keyboard, terminal = pty.openpty()
    command = [sys.executable, "-m", "hub.data", "convert", "rosex", "--data-dir", archive]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        os.write(keyboard, b"\n#0000ff=stme\n#0000ff=leaf,#00ff00=stem,#ff0000=none\n")
        screen = b""
        try:
            while b"Test fingerprint" not in screen:
                screen += os.read(keyboard, 65536)
        except BaseException:
            process.kill()
            raise
    os.close(keyboard)
    assert process.returncode == 0 and b"Did you mean 'stem'" in screen
    assert load_dataset("rosex").split("test").class_points == {"stem": 300, "leaf": 120, "flower": 0}
