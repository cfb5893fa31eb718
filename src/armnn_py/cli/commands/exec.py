"""Runs a Python program with armnn-py in place of ONNX Runtime and LiteRT.

Its imports of onnxruntime, tflite_runtime.interpreter and ai_edge_litert.interpreter give ours, whether or
not those packages are installed, and so do those of the Python processes that it starts. In place of a
script you may name a command of this environment. All that follows is passed on to the program.
"""

from __future__ import annotations

import os
import shutil
import signal
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from armnn_py import compat
from armnn_py.cli.flags import UsageError
from armnn_py.errors import InvalidArgumentError

USAGE = "(SCRIPT | -m MODULE) [ARG...]"
EXAMPLE = "armnn-py exec app.py photo.jpg --verbose"


def add_arguments(parser: ArgumentParser) -> None:
    """For the help alone: the words are the program's, and are not parsed."""
    parser.add_argument("script", metavar="SCRIPT", help="a Python file, or a command")
    parser.add_argument("-m", metavar="MODULE", help="run a module, as python -m does")


def become(words: Sequence[str]) -> NoReturn:
    """Replaces this process, so that the program's `__main__`, signals and exit status are all its own."""
    command = _command(words[1:] if words[:1] == ["--"] else words)
    compat.install()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # which Python ignores, and a command would inherit
    os.execv(command[0], command)


def _command(words: Sequence[str]) -> list[str]:
    if not words or words == ["-m"] or (words[0].startswith("-") and words[0] != "-m"):
        raise UsageError("exec takes a script or -m MODULE, and then its arguments (see armnn-py exec --help)")
    if words[0] == "-m" or Path(words[0]).is_file():
        return [sys.executable, *words]
    folders = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    if found := shutil.which(words[0], path=folders):
        return [found, *words[1:]]
    if Path(words[0], "__main__.py").is_file():
        return [sys.executable, *words]
    raise InvalidArgumentError(f"there is no script or command {words[0]!r}")
