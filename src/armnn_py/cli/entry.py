"""Parses the command line, runs a command, and turns what goes wrong into one line."""

from __future__ import annotations

import argparse
import io
import os
import platform
import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout
from importlib import import_module
from types import ModuleType

import numpy as np

from armnn_py import __version__
from armnn_py.cli.console import EXPECTED_ERRORS, Console, explain
from armnn_py.cli.flags import Parser, UsageError, apply_limits

_COMMANDS = ("run", "inspect", "bench", "profile", "compare", "convert", "quantize", "exec", "cache")


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status: 0 for success, 1 for an error, 2 for a wrong command line."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    console = Console()
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: console.note(f"warning: {message}")
            status = _dispatch(sys.argv[1:] if argv is None else list(argv), console)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains when it flushes at exit
        return 141
    except KeyboardInterrupt:
        console.note("interrupted")
        return 130
    except EXPECTED_ERRORS as error:
        console.note(f"error: {explain(error)}")
        return 2 if isinstance(error, UsageError) else 1
    return status


def _dispatch(argv: list[str], console: Console) -> int:
    if argv[:1] == ["exec"] and argv[1:2] not in (["-h"], ["--help"]):
        _command("exec").become(argv[1:])
    # Only the command in use is imported, since a script may run one for each photo.
    parser, commands = _parsers(argv[:1] if argv and argv[0] in _COMMANDS else _COMMANDS)
    if argv and argv[0] in commands:
        args = commands[argv[0]].parse_intermixed_args(argv[1:])
        apply_limits(getattr(args, "limit", ()))
        console.json = getattr(args, "json", False)
        # Debug layers print, which must not get into JSON.
        with redirect_stdout(sys.stderr if console.json else sys.stdout):
            status: int = _command(argv[0]).execute(args, console)
        return status
    if parser.parse_args(argv).version:
        console.line(_version())
        return 0
    parser.print_help(sys.stderr)
    return 2


def _command(name: str) -> ModuleType:
    return import_module(f"armnn_py.cli.commands.{name}")


def _parsers(names: Sequence[str]) -> tuple[Parser, dict[str, Parser]]:
    parser = Parser(
        prog="armnn-py",
        description="Runs, measures, converts and quantises .tflite, .onnx and .armnn models.",
        epilog=f"example:\n  {_command(names[0]).EXAMPLE}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="store_true", help="show the version and the instruction set in use")
    group, commands = parser.add_subparsers(title="commands", metavar="COMMAND"), {}
    for name in names:
        module = _command(name)
        commands[name] = group.add_parser(
            name,
            help=(module.__doc__ or "").partition("\n")[0],
            usage=f"armnn-py {name} {module.USAGE}" + ("" if name == "exec" else " [options]"),
            description=module.__doc__,
            epilog=f"example:\n  {module.EXAMPLE}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(commands[name])
    return parser, commands


def _version() -> str:
    from armnn_py.backends.accelerated import instruction_set

    machine = f"{platform.machine()}, Python {platform.python_version()}, numpy {np.__version__}"
    return f"armnn-py {__version__} (instruction set {instruction_set()}; {machine})"
