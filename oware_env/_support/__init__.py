"""Plumbing for all three packages. It knows nothing of the games."""
