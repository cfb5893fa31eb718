"""One module per command, with its `USAGE`, `EXAMPLE`, `add_arguments` and `execute`. Its docstring is the help."""
