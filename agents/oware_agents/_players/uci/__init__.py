"""UCI in its Oware dialect, both ways: other programs as agents, and our agents as engines."""
