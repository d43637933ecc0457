"""Endgame tables: the gain of every board with few enough seeds."""
