"""One module a command: the module's name is the command's, and its `command` function runs it.

Commands import the library inside that function, so that `--help` stays instant.
"""
