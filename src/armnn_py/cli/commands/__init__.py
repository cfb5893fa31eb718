"""One module per command, with its `EXAMPLE`, `add_arguments` and `execute`. Its docstring is the help."""
