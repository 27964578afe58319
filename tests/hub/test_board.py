import subprocess
import sys

import pytest
from typer.testing import CliRunner

from hub import board
from leaderboard import read_stored, store
from loaders import PhytosegError
from tests.support.results import make_result, shipped  # noqa: F401

pytestmark = pytest.mark.usefixtures("shipped")


def run_board(*arguments):
    return CliRunner().invoke(board.command, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def results():
    found = [make_result("[bold]good", [45] * 6), make_result("poor", range(6)), make_result("lab's", private=True)]
    for result in found:
        store.save_result(result)
    return found


def test_show_ranks_rows_and_names_damaged_files(results):
    (store.results_folder() / "cut.json").write_text("{")
    done = run_board("show", "--top", 2)
    first, second = (line.split() for line in done.stdout.splitlines() if "run here" in line)
    assert (first[:3], first[-1], second[:2]) == (["1", "[bold]good", "90.5"], results[0].id, ["2", "lab's"])
    assert "The best 2 of 3 rows" in done.stdout
    assert "Test CPU" in done.stdout
    assert "cut.json" in done.stderr


def test_show_one_result_or_compare_two(results):
    good, poor, _ = results
    details = run_board("show", poor.id).stdout
    assert details.partition("Worst scans")[2].split()[4:7] == ["scan0", "plant0", "25.0"]
    assert "better on 6 of 6 plants" in run_board("show", good.id, poor.id).stdout


def test_show_a_dataset_with_its_papers(results):
    shown = run_board("show", "--dataset", "rosex").stdout
    assert "quoted from MASPC_Transform, Table 1" in shown
    assert "Rank" not in shown
    with pytest.raises(PhytosegError, match="Did you mean 'beans'"):
        run_board("show", "--dataset", "bean")


@pytest.mark.parametrize("suffix", [".csv", ".md", ".tex", ".html"])
def test_export_keeps_private_rows_and_existing_files(results, tmp_path, suffix):
    file = tmp_path / f"board{suffix}"
    assert "left out: 1" in run_board("export", "-o", file).stderr
    with pytest.raises(PhytosegError, match="--force"):
        run_board("export", "-o", file, "--include-private")
    assert [result.id in file.read_text("utf-8") for result in results] == [True, True, False]
    run_board("export", "-o", file, "--include-private", "--force")
    assert results[2].id in file.read_text("utf-8")


def test_add_takes_all_files_or_none_and_remove_undoes_it(tmp_path):
    result = make_result()
    (tmp_path / "sound.json").write_text(result.model_dump_json(indent=2), encoding="utf-8-sig", newline="\r\n")
    with pytest.raises(PhytosegError, match=r"missing\.json"):
        run_board("add", tmp_path / "sound.json", tmp_path / "missing.json")
    assert not read_stored().rows
    run_board("add", tmp_path / "sound.json")
    assert [(row.id, row.origin) for row in read_stored().rows] == [(result.id, "run elsewhere")]
    run_board("remove", result.id)
    assert not read_stored().rows


def test_show_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "hub.board", "show"], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "leaderboard" in imported
    assert not imported & {"torch", "numba", "pandas", "scipy", "pyarrow"}
