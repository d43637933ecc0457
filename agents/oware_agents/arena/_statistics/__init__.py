"""Intervals, tests and ratings from counts of games."""
