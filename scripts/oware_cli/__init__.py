"""The `oware` and `awari` commands. Nothing here is a Python API."""
