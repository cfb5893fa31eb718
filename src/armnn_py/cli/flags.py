"""The flags that several commands share, and what they mean to the library."""

from __future__ import annotations

import argparse
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from armnn_py.backends import DEFAULT_BACKENDS
from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import Shape
from armnn_py.limits import limits
from armnn_py.options import BackendOptions, OptimizerOptions, ShapeInferenceMethod


class UsageError(InvalidArgumentError):
    """The command line itself is wrong."""


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)  # or a new flag could break a script that shortens another

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a .tflite, .onnx or .armnn file")
    group = parser.add_argument_group("reading the model")
    group.add_argument(
        "--input-shape",
        type=named_shape,
        action="append",
        default=[],
        metavar="[NAME=]SIZES",
        help="the shape, such as 1,3,320,320, of an input with open dimensions; once per input",
    )
    group.add_argument(
        "--outputs",
        type=_commas,
        action="extend",
        metavar="NAME[,NAME]",
        help="only these outputs, in this order; the rest is not computed",
    )
    group.add_argument(
        "--state",
        type=_pair,
        action="append",
        default=[],
        metavar="INPUT=OUTPUT",
        help="an input, and the output that it takes at the next call; once per pair",
    )
    group.add_argument("--signature", metavar="KEY", help="which graph of a TFLite file to use")
    group.add_argument(
        "--limit",
        type=_limit,
        action="append",
        default=[],
        metavar="NAME=N",
        help=f"raise a limit: {', '.join(limits.__slots__)}",
    )


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON in place of text")


def add_inputs(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("inputs", nargs="*", type=Path, default=[], metavar="INPUT", help=meaning)
    group = parser.add_argument_group("preparing inputs")
    group.add_argument("--mean", type=_numbers, metavar="M[,M,M]", help="a pixel of 0..255 becomes (pixel - M) / S")
    group.add_argument("--std", type=_numbers, metavar="S[,S,S]", help="one value, or one for each channel")
    group.add_argument("--bgr", action="store_true", help="give the model blue, green and red in that order")
    group.add_argument("--quantize", action="store_true", help="float arrays hold real values for quantised inputs")


def add_cache(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--cache", metavar="FOLDER", help="keep the compiled model there for a quick start (default: $ARMNN_PY_CACHE)"
    )


def add_optimizer(parser: argparse.ArgumentParser) -> None:
    """Each field of OptimizerOptions has a flag of the same name."""
    group = parser.add_argument_group("backends and optimizer options")
    add = group.add_argument
    add(
        "--backends",
        type=_names,
        default=DEFAULT_BACKENDS,
        metavar="ID[,ID]",
        help=f"in order of preference (default: {','.join(DEFAULT_BACKENDS)})",
    )
    add("--threads", type=positive_int, metavar="N", help="default: the cores that the process may use")
    add("--reduce-fp32-to-fp16", "--fp16", action="store_true", help="run float layers in half precision")
    add("--keep-fp32", action="append", default=[], metavar="LAYER", help="except this one; may be repeated")
    add("--fast-math", action="store_true", help="short for --model-option CpuAcc.FastMathEnabled=true")
    add("--reduce-fp32-to-bf16", action="store_true", help="Arm NN's old way to ask for --fast-math")
    add(
        "--model-option",
        dest="model_options",
        type=_backend_option,
        action="append",
        default=[],
        metavar="ID.NAME=VALUE",
        help="an option of one backend; may be repeated",
    )
    add(
        "--shape-inference-method",
        choices=[method.value for method in ShapeInferenceMethod],
        default=ShapeInferenceMethod.VALIDATE_ONLY,
        help="whether to fill in shapes that the file leaves out",
    )
    add("--allow-expanded-dims", action="store_true", help="accept declared shapes that differ by sizes of 1")
    add("--import-enabled", action="store_true", help="fail rather than copy an input")
    add("--export-enabled", action="store_true", help="fail rather than copy an output")
    add("--debug", action="store_true", help="print every tensor as it is computed")
    add("--debug-to-file", default=False, metavar="FOLDER", help="write every tensor to a file there")
    add("--profiling-enabled", action="store_true", help="report the time of each optimizer pass")


def optimizer_options(args: argparse.Namespace) -> OptimizerOptions:
    fields = {name: getattr(args, name) for name in OptimizerOptions().fields()}
    if args.fast_math:
        fields["model_options"] = [BackendOptions("CpuAcc", {"FastMathEnabled": True}), *args.model_options]
    return OptimizerOptions(**fields)


def apply_limits(raised: Sequence[tuple[str, int]]) -> None:
    for name, value in raised:
        setattr(limits, name, value)


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def number(text: str) -> float:
    """A finite number that is not negative."""
    values = _numbers(text)
    if len(values) > 1 or values[0] < 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of 0 or more")
    return values[0]


def _numbers(text: str) -> tuple[float, ...]:
    try:
        values = tuple(map(float, text.split(",")))
    except ValueError:
        values = (math.nan,)
    if not all(map(math.isfinite, values)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number, or numbers with commas between")
    return values


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


def _commas(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _pair(text: str) -> tuple[str, str]:
    old, _, new = map(str.strip, text.partition("="))
    if not (old and new):
        raise argparse.ArgumentTypeError(f"{text!r} is not like past_key=present_key")
    return old, new


def named_shape(text: str) -> tuple[str | None, Shape]:
    name, separator, sizes = text.rpartition("=")
    parts = re.split(r"\s*[,x]\s*", sizes.strip("[]() ").removesuffix(","))
    if not all(part.isdecimal() for part in parts):
        raise argparse.ArgumentTypeError(f"{text!r} is not like 1,3,320,320 or NAME=1,3,320,320")
    return name if separator else None, tuple(map(int, parts))


def _limit(text: str) -> tuple[str, int]:
    name, _, value = text.partition("=")
    if name not in limits.__slots__:
        raise argparse.ArgumentTypeError(f"{text!r} names no limit; they are {', '.join(limits.__slots__)}")
    return name, positive_int(value)


def _backend_option(text: str) -> BackendOptions:
    if not (match := re.fullmatch(r"([^.=]+)\.([^=]+)=(.*)", text, re.DOTALL)):
        raise argparse.ArgumentTypeError(f"{text!r} is not like CpuAcc.FastMathEnabled=true")
    backend, name, value = match.groups()
    return BackendOptions(backend, {name: _typed(value)})


def _typed(text: str) -> Any:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text
