import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from leaderboard import load_result, read_stored, store
from loaders import PhytosegError
from tests.support.results import make_result

pytestmark = pytest.mark.usefixtures("shipped")


def names():
    return sorted(row.name for row in read_stored().rows)


def test_a_record_of_format_version_1_is_read():
    result = store.read_result(Path(__file__).with_name("result-v1.json"))
    assert (result.method.name, result.scans, result.points, result.miou) == ("sample", 2, 200, 60.0)
    assert (result.leaves.mcov, result.calibration_error) == (70.0, 5.0)


def test_totals_come_from_the_counts_not_from_the_file():
    result = make_result()
    path = store.save_result(result)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"miou": 100.0}))
    assert read_stored().rows[0].miou == result.miou < 100


def test_repeating_a_run_replaces_only_its_own_record():
    for hits in ([1], [1], [2]):
        store.save_result(make_result(hits=hits))
    assert len(read_stored().rows) == 2


def test_any_name_stays_inside_the_results_folder():
    assert store.save_result(make_result("../../CON: é")).parent == store.results_folder()
    assert names() == ["../../CON: é"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[]", "damaged"),
        (lambda text: text.replace("[0,50,0]", "[0,50]"), "not 2 by 3"),
        (lambda text: text.replace("[0,50,0]", "[0,-50,0]"), "per_scan.0.confusion"),
        (lambda text: text.replace('"format_version":1', '"format_version":2'), "Upgrade phytoseg"),
    ],
)
def test_a_damaged_record_is_named_and_hides_no_other(damage, cause):
    store.save_result(make_result("sound"))
    path = store.save_result(make_result("broken"))
    assert names() == ["broken", "sound"]
    path.write_text(damage(path.read_text()) + " ")
    assert names() == ["sound"]
    [message] = read_stored().damaged
    assert path.name in message
    assert cause in message


def test_the_index_is_only_a_cache(home, monkeypatch):
    store.save_result(make_result())
    expected = read_stored().rows
    [index] = (home / "cache").glob("board-index*")
    index.write_text("{")
    assert read_stored().rows == expected
    monkeypatch.setattr(store, "read_result", lambda path: pytest.fail("an unchanged record was parsed again"))
    assert read_stored().rows == expected


def test_private_rows_can_be_left_out():
    store.save_result(make_result("open"))
    store.save_result(make_result("on private scans", private=True))
    weights = make_result("private weights")
    weights.method.private = True
    store.save_result(weights)
    assert [row.name for row in read_stored(include_private=False).rows] == ["open"]


def test_add_and_remove(shipped):
    ours, theirs = make_result("ours"), make_result("theirs")
    store.save_result(ours, folder=shipped)
    assert [store.add_result(result) for result in (ours, theirs, theirs)] == [False, True, False]
    assert [row.origin for row in read_stored().rows] == ["run for this release", "run elsewhere"]

    store.save_result(ours, [b"predictions"])
    assert sorted(row.origin for row in read_stored().rows) == ["run elsewhere", "run here"]
    store.remove_result(ours.id)
    store.remove_result(theirs.id)
    assert not list(store.results_folder().iterdir())
    with pytest.raises(PhytosegError, match="comes with phytoseg"):
        store.remove_result(ours.id)
    with pytest.raises(PhytosegError, match="no result with the id"):
        load_result(theirs.id)


def test_twenty_writers_and_readers_at_once():
    start = threading.Barrier(20)

    def write(number):
        start.wait()
        store.save_result(make_result(f"model {number:02}"), [b"predictions"])
        store.save_result(make_result("shared"), [b"predictions"])
        return read_stored().damaged

    with ThreadPoolExecutor(20) as pool:
        assert not any(pool.map(write, range(20)))
    assert names() == [*(f"model {number:02}" for number in range(20)), "shared"]


def test_a_kill_in_mid_write_loses_nothing():
    store.save_result(make_result("earlier"))
    # The writer dies with half of the new copy of the same record on disk.
    script = """
import os, pathlib
from leaderboard import store
from tests.support.results import make_result
def half(path, text, **options):
    path.write_bytes(text[: len(text) // 2].encode())
    os._exit(9)
pathlib.Path.write_text = half
store.save_result(make_result("earlier"))
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2]).returncode == 9
    assert (names(), read_stored().damaged) == (["earlier"], [])
