"""Metrics, result records and ranking."""

from leaderboard.predictions import load_prediction
from leaderboard.quoted import quoted_tables
from leaderboard.ranking import boards, compare, overall
from leaderboard.result import Result
from leaderboard.row import Row
from leaderboard.store import load_result, read_stored

__all__ = [
    "Result",
    "Row",
    "boards",
    "compare",
    "load_prediction",
    "load_result",
    "overall",
    "quoted_tables",
    "read_stored",
]
