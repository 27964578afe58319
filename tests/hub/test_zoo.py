import numpy as np
import pytest
from huggingface_hub import ModelCard
from typer.testing import CliRunner

import hub
import models
from hub import zoo
from leaderboard import store
from loaders import PhytosegError
from models import remote
from models.config import ModelInfo, TrainingData, TrainingRun, WeightsConfig
from models.registry import MODELS, model_class
from models.weights import tensor_hash
from tests.support.fake_hub import running_hub, silent_hub
from tests.support.results import bean, load_beans, make_result, shipped  # noqa: F401

CONFIG = WeightsConfig(model="majority", trained_on=[TrainingData(dataset="conn", plants=["A"], scan_hashes=[])])
FILES = {"config.json": CONFIG.model_dump_json().encode(), "model.safetensors": b"first"}


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path_factory):
    with running_hub(monkeypatch, tmp_path_factory.mktemp("hf")) as fake:
        yield fake


@pytest.fixture
def weights(tmp_path):
    """A folder as training leaves it. The majority model reads no tensors, which keeps torch out of most tests."""
    for name, content in (FILES | {"checkpoint.safetensors": b"optimiser"}).items():
        (tmp_path / name).write_bytes(content)
    return tmp_path


@pytest.fixture
def untrained(tmp_path_factory, monkeypatch):
    """A package whose only weights are those of two new networks."""
    folder = tmp_path_factory.mktemp("package")
    monkeypatch.setattr("models.weights.SHIPPED", folder)
    registry = {name: MODELS[name] for name in ("dgcnn", "maspc")}
    monkeypatch.setattr("models.loading.DEFAULT", "dgcnn")
    for module in ("models", "models.registry"):
        monkeypatch.setattr(f"{module}.available", lambda: registry)
    for name in registry:
        network = model_class(name)(ModelInfo(WeightsConfig(model=name)))
        network.save(folder / name, TrainingRun(command="", steps=0, minutes=0, hardware="", validation_miou=None))
    return folder


def run_zoo(*arguments):
    return CliRunner().invoke(zoo.command, list(map(str, arguments)), catch_exceptions=False)


def tensors_at(source):
    return (remote.pull(source)[0] / "model.safetensors").read_bytes()


def test_pull_fetches_two_files_and_records_the_commit(server):
    repo = server.add("models/lab/net", FILES | {"model.py": b"raise SystemExit", "pytorch_model.bin": b"pickle"})
    result = hub.evaluate("majority", load_beans(), weights="hf://lab/net")
    assert result.method.weights == f"hf://lab/net@{repo.refs['main']}"
    assert {request.rpartition("/")[2] for request in server.requests} == FILES.keys()


def test_revisions_and_offline_use(server):
    repo = server.add("models/lab/net", FILES)
    first = repo.refs["v1"] = repo.refs["main"]
    assert tensors_at("hf://lab/net") == b"first"
    repo.commit(FILES | {"model.safetensors": b"second"})
    expected = {"hf://lab/net": b"second", "hf://lab/net@v1": b"first", f"hf://lab/net@{first}": b"first"}
    assert {source: tensors_at(source) for source in expected} == expected
    server.stop()
    assert {source: tensors_at(source) for source in expected} == expected


def test_an_interrupted_update_leaves_the_earlier_weights_usable(server):
    repo = server.add("models/lab/net", FILES)
    remote.pull("hf://lab/net")
    repo.commit(FILES | {"model.safetensors": b"second"})
    server.failing = "model.safetensors"
    assert tensors_at("hf://lab/net") == b"first"
    server.stop()
    assert tensors_at("hf://lab/net") == b"first"


def test_pull_force_mends_the_cache(server, tmp_path):
    server.add("models/lab/net", FILES)
    (remote.pull("hf://lab/net")[0] / "model.safetensors").write_bytes(b"rotten")
    run_zoo("pull", "hf://lab/net", "--force", "-o", tmp_path / "copy")
    assert {file.name: file.read_bytes() for file in (tmp_path / "copy").iterdir()} == FILES


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("hf://lab/missing", "no model at hf://lab/missing, or it is private"),
        ("hf://lab/gated", "is gated"),
        ("hf://lab/net@v9", "no revision 'v9'"),
        ("hf://lab/pickled", "has no model.safetensors"),
        ("hf://lab/bert", "hf://lab/bert.config.json is no config of phytoseg weights"),
        ("hf://lab", "no Hub address"),
        ("hf://lab/net@../x", "no Hub address"),
    ],
)
def test_what_cannot_be_pulled_says_why(server, source, cause):
    server.add("models/lab/net", FILES)
    server.add("models/lab/gated", FILES, gated=True)
    server.add("models/lab/pickled", {"config.json": FILES["config.json"], "pytorch_model.bin": b"pickle"})
    server.add("models/lab/bert", FILES | {"config.json": b'{"model_type": "bert"}'})
    with pytest.raises(PhytosegError, match=cause):
        models.load(weights=source)


def test_no_network_ends_in_one_message(server, phytoseg):
    server.stop()
    done = phytoseg("zoo", "pull", "hf://lab/net", timeout=20)  # The client's own retries take longer.
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "Could not reach the Hugging Face Hub for hf://lab/net" in done.stderr


def test_a_silent_network_is_given_up_on(monkeypatch, tmp_path, weights):
    monkeypatch.setenv("PHYTOSEG_HUB_TIMEOUT", "0.1")
    with silent_hub(monkeypatch, tmp_path):
        for command in (["pull", "hf://lab/net"], ["push", weights, "hf://lab/net"]):
            with pytest.raises(PhytosegError, match="no answer in time"):
                run_zoo(*command)


@pytest.mark.usefixtures("shipped")
def test_push_is_private_and_its_card_has_the_results_that_may_be_seen(server, weights):
    for dataset, private in (("conn", False), ("greenhouse7", True)):
        store.save_result(make_result(dataset=dataset, private=private, weights_sha256=tensor_hash(weights)))
    store.save_result(make_result(dataset="soybean", weights_sha256="other weights"))
    done = run_zoo("push", weights, "hf://lab/net")

    repo = server.repos["models/lab/net"]
    assert (repo.private, done.stdout.strip()) == (True, f"hf://lab/net@{repo.refs['main']}")
    assert repo.files.keys() == {*FILES, "README.md"}
    assert tensors_at("hf://lab/net") == b"first"
    card = ModelCard(repo.files["README.md"].decode())
    assert card.data.library_name == "phytoseg"
    assert "| 81.7 |" in card.text
    assert "No real flower or fruit or background" in card.text
    assert "greenhouse7" not in card.text
    assert "soybean" not in card.text


def test_nothing_reaches_a_public_repository_without_the_option(server, weights):
    repo = server.add("models/lab/open", {})
    with pytest.raises(PhytosegError, match="is public, so nothing was pushed"):
        run_zoo("push", weights, "hf://lab/open")
    assert (repo.files, server.large_files) == ({}, {})
    run_zoo("push", weights, "hf://lab/open", "--public")
    run_zoo("push", weights, "hf://lab/new", "--public")
    assert "model.safetensors" in repo.files
    assert not server.repos["models/lab/new"].private


def test_private_weights_are_never_published(server, weights):
    private = WeightsConfig(model="majority", trained_on=[CONFIG.trained_on[0].model_copy(update={"private": True})])
    (weights / "config.json").write_text(private.model_dump_json())
    with pytest.raises(PhytosegError, match="learnt from private scans"):
        run_zoo("push", weights, "hf://lab/net", "--public")
    assert not server.requests


def test_push_needs_the_right_to_write(weights):
    with pytest.raises(PhytosegError, match="may not write to hf://others/net"):
        run_zoo("push", weights, "hf://others/net")


def test_one_setting_points_the_whole_zoo_at_an_owner(server, monkeypatch, untrained):
    with pytest.raises(PhytosegError, match="set PHYTOSEG_ZOO"):
        run_zoo("push", "dgcnn")
    expected = models.load("dgcnn").predict(bean(0)).confidence
    monkeypatch.setenv("PHYTOSEG_ZOO", "lab")
    run_zoo("push", "all", "--public")
    assert server.repos.keys() == {"models/lab/phytoseg-dgcnn", "models/lab/phytoseg-maspc"}
    assert "hf://lab/phytoseg-dgcnn, not pulled yet" in run_zoo("list").stdout

    run_zoo("pull", "all")
    server.stop()
    assert "not pulled" not in run_zoo("list").stdout
    model = models.load("dgcnn")
    assert model.info.source.startswith("hf://lab/phytoseg-dgcnn@")
    assert np.array_equal(model.predict(bean(0)).confidence, expected)


def test_damaged_weights_and_other_architectures_are_refused(server, tmp_path, untrained):
    files = {name: (untrained / "dgcnn" / name).read_bytes() for name in FILES}
    cut = files | {"model.safetensors": files["model.safetensors"][:-100]}
    server.add("models/lab/dgcnn", files)
    server.add("models/lab/cut", cut)
    with pytest.raises(PhytosegError, match="for the model 'dgcnn', not 'maspc'"):
        models.load("maspc", weights="hf://lab/dgcnn")
    with pytest.raises(PhytosegError, match="damaged"):
        run_zoo("pull", "hf://lab/cut")
    for name, content in cut.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(PhytosegError, match="damaged"):
        run_zoo("push", tmp_path, "hf://lab/net")
