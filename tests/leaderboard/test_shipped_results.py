import json
import re

import numpy as np
import pytest

from leaderboard import overall, read_stored
from leaderboard.ranking import SUITE
from leaderboard.store import SHIPPED, read_result, result_path
from models.registry import MODELS
from models.weights import locate, tensor_hash

REMAKE = "Run `python -m benchmarks.shipped_results`."


@pytest.mark.parametrize("path", sorted(SHIPPED.glob("*.json")), ids=lambda path: path.stem)
def test_figures_follow_from_the_confusion_matrices(path):
    text = path.read_text(encoding="utf-8")
    record = json.loads(text)
    pooled = np.sum([scan["confusion"] for scan in record["per_scan"]], axis=0)
    ious = {
        name: 100 * pooled[index, index] / (pooled[index].sum() + pooled[:, index].sum() - pooled[index, index])
        for index, name in enumerate(record["benchmark"]["classes"])
        if pooled[index].any()
    }
    assert record["miou"] == pytest.approx(np.mean(list(ious.values())))
    assert {name: record["per_class"][name]["iou"] for name in ious} == pytest.approx(ious)
    assert record["accuracy"] == pytest.approx(100 * np.trace(pooled) / pooled.sum())
    assert (record["scans"], record["points"]) == (len(record["per_scan"]), pooled.sum())
    if record["leaves"]:
        coverages = [scan["leaves"]["coverage"] for scan in record["per_scan"] if scan["leaves"]["true"]]
        assert record["leaves"]["mcov"] == pytest.approx(np.mean(coverages))

    assert path == result_path(read_result(path), SHIPPED)
    assert not record["private"]
    assert not re.search(r'"(/|~|[A-Z]:\\)', text), "a path of the machine that made it"


@pytest.mark.parametrize("name", MODELS)
def test_every_shipped_model_has_ranked_results_for_its_present_weights(name):
    sha256 = tensor_hash(locate(name, None)[0])
    rows = [row for row in read_stored().rows if (row.method.name, row.method.weights_sha256) == (name, sha256)]
    assert [standing.name for standing in overall(rows)] == [name], REMAKE


def test_the_random_forest_entered_as_a_submission():
    [forest] = [standing for standing in overall(read_stored().rows) if standing.name == "random-forest"]
    assert {row.origin for row in forest.rows.values()} == {"submitted predictions"}


@pytest.mark.parametrize("dataset", SUITE)
def test_the_real_data_gives_the_shipped_record_again(shared, dataset):
    import hub

    result = hub.evaluate("majority", dataset, data_dir=shared / "data" / dataset)
    assert result.benchmark.fingerprint == SUITE[dataset]
    assert result_path(result, SHIPPED).exists(), REMAKE
