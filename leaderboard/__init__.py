"""Metrics, result records and ranking."""
