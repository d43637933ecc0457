"""UCI in its Oware dialect, both ways: other programs as agents, and our agents as engines."""

NOT_READY = "info string the agent is not ready: a stand-in plays until it is"
