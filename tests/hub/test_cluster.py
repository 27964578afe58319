"""On a real scheduler with two worker processes. The last test that uses them kills one."""

import json
import socket

import pytest
from typer.testing import CliRunner

import models
from benchmarks.local_cluster import local_cluster
from hub import cluster
from hub.cluster import _evaluate_part
from hub.eval import command as evaluate
from hub.segmenting.job import Options
from hub.segmenting.run import prepare
from hub.workers import ModelChoice
from loaders import PhytosegError
from tests.support.results import load_beans
from tests.support.segmenting import contents, segment, write_plants
from tests.support.standins import write_conn


@pytest.fixture(scope="module")
def workers():
    with local_cluster(2) as started:
        yield started


def test_eval_gives_the_local_scores(workers, tmp_path):
    write_conn(tmp_path)
    arguments = ["--model", "majority", "--dataset", "conn", "--data-dir", str(tmp_path), "--split", "all", "--json"]
    here, there = (
        json.loads(CliRunner().invoke(evaluate, [*arguments, *more], catch_exceptions=False).stdout)
        for more in ([], ["--cluster", workers[0]])
    )
    assert here["scans"] > 1
    for record in (here, there):
        del record["run"]
        record.pop("id", None)
    assert there == here


def test_a_worker_with_other_weights_stops_the_run(workers, tmp_path, monkeypatch):
    monkeypatch.setattr("models.loading.tensor_hash", lambda folder: "only here")
    with pytest.raises(PhytosegError, match="other weights"):
        segment(write_plants(tmp_path / "in", "a.ply"), "-o", tmp_path / "out", "--cluster", workers[0])


def test_a_worker_killed_in_mid_run_changes_no_byte(workers, tmp_path):
    address, processes = workers
    scans = write_plants(tmp_path / "in", *(f"{number}.ply" for number in range(24)))
    (scans / "empty.ply").touch()
    segment(scans, "-o", tmp_path / "here")

    run = prepare([scans], tmp_path / "there", options=Options())
    for done, _ in enumerate(run.execute(ModelChoice("majority"), address), start=1):
        if done == 4:
            processes[0].kill()
            written_at_the_kill = len(list((tmp_path / "there").glob("*.ply")))

    assert written_at_the_kill < 24
    assert [outcome.name for outcome in run.outcomes if outcome.error] == ["empty.ply"]
    assert contents(tmp_path / "there") == contents(tmp_path / "here")
    assert "24 reused" in segment(scans, "-o", tmp_path / "there").stderr


def test_no_scheduler_is_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(PhytosegError, match="No Dask scheduler answers"):
            segment(write_plants(tmp_path / "in", "a.ply"), "-o", tmp_path / "out", "--cluster", address)


def test_a_worker_never_shows_the_model_the_answers(monkeypatch):
    model, seen = models.load("majority"), []
    predict = model.predict
    monkeypatch.setattr(model, "predict", lambda scan, *rest: seen.append(scan.labels) or predict(scan, *rest))
    _evaluate_part(model, load_beans().split("test")[:1])
    assert [labels is None for labels in seen] == [True, True]
