import numpy as np
import pytest

from leaderboard.classes import match_classes
from leaderboard.result import Method, Run
from leaderboard.scoring import assemble_result, score_prediction
from loaders import PhytosegError, Prediction, Scan
from loaders.organs import ORGAN_CLASSES, ORGANS
from tests.support.results import STEM_AND_LEAF, load_beans

FIELD_MAIZE = {"stalk": ("stem", "flower", "fruit"), "leaf": ("leaf",)}
TREE = {"trunk": ("stem",), "branch": ("stem",), "ground": ("background",)}
PETIOLES = {"stem": ("stem",), "petiole": ("stem",), "leaf": ("leaf",)}


@pytest.mark.parametrize(
    ("dataset", "model", "classes", "from_model", "by_organ"),
    [
        (STEM_AND_LEAF, ORGAN_CLASSES, ["stem", "leaf"], (0, 1, -1, -1, -1), False),
        (FIELD_MAIZE, ORGAN_CLASSES, ["stalk", "leaf"], (0, 1, 0, 0, -1), False),
        (STEM_AND_LEAF, FIELD_MAIZE, ["stem", "leaf"], (0, 1), False),
        (STEM_AND_LEAF, TREE, ["stem", "leaf"], (0, 0, -1), False),
        (TREE, dict(reversed(TREE.items())), ["trunk", "branch", "ground"], (2, 1, 0), False),
        (TREE, ORGAN_CLASSES, ["stem", "ground"], (0, -1, -1, -1, 1), True),
        (PETIOLES, STEM_AND_LEAF, ["stem", "leaf"], (0, 1), True),
        (ORGAN_CLASSES, FIELD_MAIZE, ["stem+flower+fruit", "leaf", "background"], (0, 1), True),
    ],
)
def test_classes_meet_through_their_organs(dataset, model, classes, from_model, by_organ):
    class_map = match_classes(dataset, model)
    assert (list(class_map.classes), class_map.from_model, class_map.by_organ) == (classes, from_model, by_organ)


def test_what_is_scored():
    xyz = np.zeros((6, 3))
    xyz[5] = np.nan
    scan = Scan(xyz, labels=np.array([0, 1, 1, 1, -1, 0]), id="a", plant="A")
    # Right, right, an organ that no class covers, no answer, no true label, no coordinates.
    prediction = Prediction(ORGANS, np.array([0, 1, 4, -1, 0, -1]), np.ones(6))
    assert score_prediction(scan, prediction, STEM_AND_LEAF).score.confusion == [[1, 0, 0], [0, 1, 2]]


def assemble(dataset, split="test", classes=ORGANS, count=None):
    scored = [
        score_prediction(scan, Prediction(classes, np.zeros(len(scan), int), np.ones(len(scan))), dataset.class_organs)
        for scan in dataset.split(split)[:count]
    ]
    return assemble_result(dataset, split, Method(name="m", origin="run"), Run(), scored)


def test_fingerprint_follows_the_split_and_the_class_map_but_not_the_name():
    tree = {"trunk": ("stem",), "branch": ("stem",)}
    trees = load_beans("trees", classes=tree)
    different = [
        assemble(load_beans()),
        assemble(load_beans(), "val"),
        assemble(trees),
        assemble(trees, classes=tuple(tree)),
    ]
    assert len({result.benchmark.fingerprint for result in different}) == 4
    assert [result.benchmark.by_organ for result in different] == [False, False, True, False]
    assert assemble(load_beans("copy")).benchmark.fingerprint == different[0].benchmark.fingerprint


def test_a_partial_run_gets_no_result():
    with pytest.raises(PhytosegError, match="partial"):
        assemble(load_beans(), count=3)
