"""The agents `zero[:BUDGET][:PATH]`."""
