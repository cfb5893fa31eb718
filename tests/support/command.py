"""Runs the command line in this process."""

import io
import json
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import armnn_py as ann
from armnn_py.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def records(self):
        def refuse(constant):
            raise AssertionError(f"{constant} is not JSON")

        return [json.loads(line, parse_constant=refuse) for line in self.out.splitlines()]


class Terminal(io.StringIO):
    def isatty(self):
        return True


def armnn_py(*arguments, terminal=False):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(Terminal() if terminal else io.StringIO()) as err:
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
    return Result(status, out.getvalue(), err.getvalue())


def report(*arguments):
    """What a command that must succeed prints with --json."""
    result = armnn_py(*arguments, "--json")
    assert result.status == 0, result.err
    (record,) = result.records
    return record


def refusal(*arguments):
    """The one line of a command that must fail."""
    result = armnn_py(*arguments)
    assert result.status in (1, 2)
    assert result.out == ""
    (line,) = result.err.splitlines()
    return line


def identity_model(path, info, output_names=("y",)):
    network = ann.Network()
    x = network.add_input(info, "x")
    for name in output_names:
        network.add_output(x, name)
    ann.write_network(network, path)
    return path
