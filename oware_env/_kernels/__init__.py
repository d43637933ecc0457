"""Compiled code. Nothing here checks bounds or legality: callers do that first."""
