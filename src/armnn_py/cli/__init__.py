"""The `armnn-py` command."""

from armnn_py.cli.entry import main

__all__ = ["main"]
