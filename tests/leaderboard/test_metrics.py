import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sklearn

from leaderboard import metrics
from leaderboard.leaves import score_leaves, total_leaves
from tests.support.results import make_result

CLASSES = 4


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(st.integers(-1, CLASSES - 1), st.integers(-1, CLASSES + 1)), max_size=60))
def test_scores_equal_scikit_learns(pairs):
    truth, predicted = np.array([(0, 0), *pairs], np.int8).T
    confusion = metrics.confusion_matrix(truth, predicted, CLASSES)
    truth, predicted = truth[truth >= 0], predicted[truth >= 0]
    every = {"labels": range(CLASSES), "average": None, "zero_division": 0}

    assert confusion.sum() == len(truth)
    assert np.array_equal(confusion[:, :-1], sklearn.confusion_matrix(truth, predicted, labels=range(CLASSES)))
    precision, recall, f1, points = sklearn.precision_recall_fscore_support(truth, predicted, **every)
    expected = np.column_stack([precision, recall, f1, sklearn.jaccard_score(truth, predicted, **every), points / 100])
    ours = [list(scores.model_dump().values()) for scores in metrics.class_scores(confusion)]
    assert np.allclose(ours, 100 * expected)
    present = sklearn.jaccard_score(truth, predicted, labels=np.unique(truth), average="macro")
    assert metrics.mean_iou(confusion) == pytest.approx(100 * present)
    assert metrics.accuracy(confusion) == pytest.approx(100 * sklearn.accuracy_score(truth, predicted))
    assert metrics.mean_accuracy(confusion) == pytest.approx(100 * sklearn.balanced_accuracy_score(truth, predicted))


def test_many_points_of_a_small_integer_type_are_all_counted():
    labels = np.full(100_001, 99, np.int8)
    assert metrics.confusion_matrix(labels, labels, 100)[99, 99] == 100_001


def test_interval_agrees_with_scipys_bootstrap():
    hits = np.random.default_rng(1).integers(5, 50, 20)

    def pooled_miou(hits, axis):
        right = hits.mean(axis=axis)
        return 50 * (right / 50 + 50 / (100 - right))

    expected = stats.bootstrap([hits], pooled_miou, method="percentile", random_state=0).confidence_interval
    assert make_result(hits=hits).miou_interval == pytest.approx(tuple(expected), abs=0.5)


def test_interval_resamples_plants_and_needs_five():
    result = make_result(hits=range(10, 50, 5))
    for scan in result.per_scan[3:]:
        scan.plant = "one plant on five days"
    assert result.plants == 4
    assert result.miou_interval is None
    assert make_result(hits=range(5)).miou_interval is not None


def test_calibration_error():
    # Half the points claim 0.9 and are right 6 times in 10; the others claim 1.0 and are always right.
    confidence = np.repeat([0.9, 1.0], 10)
    correct = np.arange(20) >= 4
    bins = metrics.calibration_bins(confidence, correct)
    assert metrics.expected_calibration_error(bins) == pytest.approx(15)


@given(st.lists(st.tuples(st.sampled_from([0, 1, 2, 70_000]), st.sampled_from([0, 1, 5, 2**31 - 1])), max_size=30))
def test_leaf_scores_equal_brute_force(pairs):
    from scipy.optimize import linear_sum_assignment

    truth, predicted = np.array([(1, 0), *pairs], np.int32).T
    true, found = ([set(np.flatnonzero(ids == leaf)) for leaf in set(ids) - {0}] for ids in (truth, predicted))
    iou = np.array([[len(a & b) / len(a | b) for b in [*found, set()]] for a in true])
    close = iou >= 0.5

    scores = score_leaves(truth, predicted)
    assert (scores.true, scores.predicted) == (len(true), len(found))
    assert scores.matched == close[linear_sum_assignment(close, maximize=True)].sum()
    assert scores.coverage == pytest.approx(100 * iou.max(axis=1).mean())
    assert scores.weighted_coverage == pytest.approx(100 * np.average(iou.max(axis=1), weights=list(map(len, true))))


def test_leaf_totals_average_per_scan_first():
    perfect = score_leaves(np.array([1, 2, 3]), np.array([7, 8, 9]))
    halved = score_leaves(np.array([1, 1]), np.array([1, 2]))
    bare = score_leaves(np.array([0]), np.array([1]))
    total = total_leaves([perfect, halved, bare])
    assert (total.mcov, total.recall) == (75, 100)
    assert (total.precision, total.count_error) == pytest.approx((400 / 6, 2 / 3))
    assert total_leaves([bare]) is None
