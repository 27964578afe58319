from datetime import UTC, datetime

import pytest

from leaderboard import Row, boards, compare, overall
from leaderboard.ranking import SUITE
from leaderboard.result import Run
from loaders import PhytosegError
from tests.support.results import make_result


def row(*arguments, **options):
    return Row.of(make_result(*arguments, **options))


def suite_rows(name, hit, **options):
    return [row(name, [hit], dataset=dataset, fingerprint=SUITE[dataset], **options) for dataset in SUITE]


def test_ranks_share_ties_and_skip_what_cannot_be_trusted():
    [board] = boards(
        [
            row("leaked", [50], saw_scored_plants=True),
            row("undeclared", [49], trained_on=None),
            row("last", [10]),
            row("b", [30], transfer=True),
            row("a", [30]),
        ]
    )
    ranks = [(rank, entry.name) for rank, entry in board.entries]
    assert ranks == [(1, "a"), (1, "b"), (3, "last"), (None, "leaked"), (None, "undeclared")]
    assert board.entries[3][1].marks == ["unranked: trained on test plants"]


def test_only_equal_fingerprints_are_ranked_together():
    found = boards([row(dataset="conn", fingerprint="relabelled"), row(dataset="conn", fingerprint=SUITE["conn"])])
    assert [(board.title, board.entries[0][0]) for board in found] == [("conn", 1), ("conn (test split, relabell)", 1)]


def test_overall_needs_the_whole_suite_with_one_set_of_weights():
    rows = [
        *suite_rows("weak", 10),
        *suite_rows("strong", 40),
        *suite_rows("incomplete", 50)[1:],
        row("incomplete", [50], dataset="conn", fingerprint="an easier edition"),
        *suite_rows("mixed", 50, weights_sha256="one")[:2],
        *suite_rows("mixed", 50, weights_sha256="other")[2:],
        *suite_rows("undeclared", 50, trained_on=None),
    ]
    assert [(standing.rank, standing.name) for standing in overall(rows)] == [(1, "strong"), (2, "weak")]


def test_overall_takes_the_newest_row_not_the_best():
    lucky = suite_rows("model", 50, run=Run(created=datetime(2020, 1, 1, tzinfo=UTC)))
    [standing] = overall([*suite_rows("model", 0), *lucky])
    assert standing.miou == 25


def test_comparison_is_paired():
    first, second = make_result(hits=range(12, 50, 6)), make_result(hits=range(10, 48, 6))
    comparison = compare(first, second)
    assert all(one > other for one, other in comparison.plants.values())
    # The two intervals overlap, but the first is better on every plant.
    assert first.miou_interval[0] < second.miou_interval[1]
    assert 0 < comparison.interval[0] < comparison.difference < comparison.interval[1]
    with pytest.raises(PhytosegError, match="one table"):
        compare(first, make_result(dataset="peas"))
