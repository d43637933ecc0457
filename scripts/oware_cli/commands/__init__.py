"""The commands, a module for each topic. `main.py` lists them.

A command imports the library inside its function, so that `--help` stays instant.
"""
