"""Every command that writes, under a kill, Ctrl-C, a full disk and a twin; and input past each limit."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest

import models
from leaderboard import read_stored
from loaders import load_dataset, write_scan
from loaders.datasets import dataset_names, import_dataset
from tests.support.results import bean, make_result

resource = pytest.importorskip("resource", reason="the caps and signals are those of POSIX")

TINY = "--model pointnet2 --set block_size=64 --set width=4 --batch-size 1 --steps 3"
COMMANDS = {
    "segment": "segment scans/plant0.ply -o out/plant.laz --traits out/traits.csv --model majority --force",
    "segment-folder": "segment scans -o out --model majority",
    "eval": "eval --model majority --dataset lab",
    "data-import": "data import scans --name second --labels 0=stem,1=leaf",
    "data-export": "data export lab -o out/lab",
    "board-add": "board add record.json",
    "board-export": "board export -o out/board.html --force",
    "train": f"train {TINY} --dataset lab --out weights --resume",
}
ROUNDS = int(os.environ.get("PHYTOSEG_STRESS_ROUNDS", "1"))


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """Makes a fresh working folder and home that hold a dataset, always at the same path."""

    def fresh():
        monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Python would cut its own cache files short.
        monkeypatch.chdir(tmp_path)
        shutil.rmtree("lab", ignore_errors=True)
        for number in range(6):
            write_scan(f"lab/scans/plant{number}.ply", bean(number))
        monkeypatch.chdir("lab")
        monkeypatch.setenv("PHYTOSEG_HOME", str(Path("home").resolve()))
        import_dataset(Path("scans"), "lab", labels="0=stem,1=leaf")
        Path("record.json").write_text(make_result("elsewhere").model_dump_json())
        return stored()

    return fresh


def stored():
    """All that a user could open, by name. Opening fails on whatever is half-written."""
    board = read_stored()
    assert not board.damaged
    files = (path for folder in ("out", "scans") for path in Path(folder).rglob("*") if path.is_file())
    found = {path.as_posix(): path.read_bytes() for path in files if "/." not in path.as_posix()}
    found |= {(row.name, row.benchmark.dataset): row.miou for row in board.rows}
    found |= {name: load_dataset(name).split("all").fingerprint for name in {"lab", "second"} & {*dataset_names()}}
    if Path("weights/model.safetensors").exists():
        found["weights"] = models.load(weights="weights").info.config.runs[-1].steps
    return found


def start(command, limits=None):
    def cap():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for kind, most in (limits or {}).items():
            resource.setrlimit(kind, (most, most))

    name, *arguments = command.split()
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-m", f"hub.{name}", *arguments], text=True, preexec_fn=cap, **pipes)


def finish(process, *statuses, timeout=300):
    said = process.communicate(timeout=timeout)[1]
    # Python itself reports a Ctrl-C that lands in a finaliser.
    assert process.returncode in statuses and said.count("Traceback") <= said.count("Exception ignored"), said
    return said


def start_writing(command):
    """The process, from the moment that its first file appears."""

    def names():
        return {name for _, _, names in os.walk(".") for name in names}

    before, process = names(), start(command)
    while process.poll() is None and names() <= before:
        time.sleep(0.001)
    return process


@pytest.mark.parametrize("name", COMMANDS)
def test_nothing_is_lost_or_half_written_and_the_next_run_succeeds(name, lab):
    command, before, rng = COMMANDS[name], lab(), random.Random(0)
    process, began = start_writing(command), time.monotonic()
    finish(process, 0)
    writing_seconds, whole = time.monotonic() - began, stored()
    assert whole != before

    def interrupt(how):
        was_done, process = stored() == whole, start_writing(command)
        time.sleep(writing_seconds * rng.random() ** 2)
        process.send_signal(how)
        finish(process, 0, -how, 128 + how, *([2] if was_done else []))

    def fill_the_disk():
        assert "too large" in finish(start(command, {resource.RLIMIT_FSIZE: 100}), 1, 2)

    def run_twice():
        twins = [start(command), start(command)]
        for twin in twins:
            finish(twin, 0, 2)
        assert 0 in [twin.returncode for twin in twins] or stored() == whole

    for _ in range(ROUNDS):
        lab()
        for mishap in (fill_the_disk, lambda: interrupt(signal.SIGKILL), lambda: interrupt(signal.SIGINT), run_twice):
            mishap()
            assert before.items() <= stored().items() <= whole.items()
        assert stored() == whole


def write_sparse(path, start, size):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)


def too_many_points(path):
    properties = "".join(f"property float {axis}\n" for axis in "xyz")
    header = f"ply\nformat binary_little_endian 1.0\nelement vertex 300000000\n{properties}end_header\n".encode()
    write_sparse(path, header, len(header) + 12 * 300_000_000)


def bomb(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("a.txt", "w") as file,
    ):
        for _ in range(1100):
            file.write(b"0" * (1 << 20))


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("points.ply", too_many_points, "limit of 200,000,000"),
        ("line.txt", lambda path: write_sparse(path, b"1 2 3\n" + b"4 " * 5_000_000, 4 << 30), "65,536"),
        ("header.ply", lambda path: write_sparse(path, b"ply\n" + b"comment x\n" * 500_000, 4 << 30), "header"),
        ("header.pcd", lambda path: write_sparse(path, b"# .PCD v0.7\n" + b"# x\n" * 500_000, 4 << 30), "header"),
        ("bomb.zip", bomb, "unpack"),
    ],
)
def test_input_past_a_limit_is_refused_in_little_time_and_memory(name, write, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    write(tmp_path / name)
    command = f"data import {name} --name lab" if name.endswith(".zip") else f"segment {name} --model majority"
    assert cause in finish(start(command, {resource.RLIMIT_DATA: 1 << 30, resource.RLIMIT_CPU: 8}), 2)
    assert list(tmp_path.iterdir()) == [tmp_path / name]
