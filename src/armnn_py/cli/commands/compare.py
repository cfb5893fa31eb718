"""Compares two backends, sets of options or files layer by layer, and names the first layer that departs.

The flags describe the candidate, and --against the baseline. A layer's own error is what the candidate
makes of the baseline's inputs to that layer, so it points at causes; its accumulated error includes all
that came before. Both are relative to the largest value of the baseline's tensor.

Of two files the first is the baseline, such as a float model, and the second the candidate, such as its
8-bit form. Errors are then RMS differences, relative to the spread of the baseline's tensor.
"""

from __future__ import annotations

import shlex
from argparse import ArgumentParser, Namespace
from typing import Any

from armnn_py.backends import DEFAULT_BACKENDS
from armnn_py.cli import flags, loading
from armnn_py.cli.comparison import Configuration, CpuAccInFp16, Difference, LayerComparison, compare_layers, difference
from armnn_py.cli.console import Console, name_list
from armnn_py.cli.counterparts import compare_files, shapes_fixed_by
from armnn_py.cli.inputs import InputReader
from armnn_py.formats.detect import MODEL_SUFFIXES
from armnn_py.quantizer import DEFAULT_TOLERANCE

USAGE = "MODEL [SECOND_MODEL] [INPUT...]"
EXAMPLE = "armnn-py compare model.onnx photo.jpg --fp16 --against CpuAcc,CpuRef"

_DEPARTED = 3


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_model(parser)
    flags.add_inputs(parser, "files as for run (default: seeded random values)")
    parser.add_argument(
        "--against",
        metavar="BASELINE",
        help="its backends, then any optimizer flags, in one argument: 'CpuAcc,CpuRef --fp16' (default: CpuRef, "
        "or for two files the usual backends)",
    )
    parser.add_argument("--tolerance", type=flags.number, metavar="ERROR", help="default: 0.01, or 0.05 for two files")
    parser.add_argument("--check", action="store_true", help=f"exit with {_DEPARTED} if a layer or an output departs")
    flags.add_json(parser)
    flags.add_optimizer(parser)


def execute(args: Namespace, console: Console) -> int:
    second = args.inputs[0] if args.inputs and args.inputs[0].suffix.lower() in MODEL_SUFFIXES else None
    baseline_flags = _baseline_flags(args, ",".join(DEFAULT_BACKENDS) if second else "CpuRef")
    candidate, baseline = _configuration(args), _configuration(baseline_flags)
    network, sources = loading.read(args)
    sources.protect_from_debug_files(baseline_flags.debug_to_file)
    other = loading.read(Namespace(**vars(args) | {"model": second}))[0] if second else None
    if other and not args.input_shape:
        args.input_shape = shapes_fixed_by(other, network)
    sample = InputReader(network, args).read_or_invent(args.inputs[1:] if second else args.inputs)
    if other:
        gaps, comparisons = compare_files(network, other, sample.arrays, candidate, baseline)
    else:
        # Watching every tensor prevents fusion, so the outputs come from runs of the untouched model.
        model = loading.load(network, Namespace(**vars(args) | {"backends": candidate.backends}), console)
        results = zip(model.outputs, model.run(sample.arrays), baseline.run(network, sample.arrays), strict=True)
        gaps = [(output.name, difference(got, expected, output)) for output, got, expected in results]
        comparisons = compare_layers(network, sample.arrays, candidate, baseline)
    tolerance = (DEFAULT_TOLERANCE if second else 0.01) if args.tolerance is None else args.tolerance
    layers = [_row(each, tolerance) for each in comparisons]
    report: dict[str, Any] = {
        "preparation": sample.notes,
        "tolerance": tolerance,
        "layers": layers,
        "outputs": [{"name": name, **_verdict(gap, tolerance)} for name, gap in gaps],
        "first_departure": next((row for row in layers if row["own"]["departs"]), None),
    }
    if console.json:
        console.data(report)
    else:
        _show(report, console)
        console.line(_conclusion(report, candidate))
    departs = report["first_departure"] or any(output["departs"] for output in report["outputs"])
    return _DEPARTED if args.check and departs else 0


def _baseline_flags(args: Namespace, default: str) -> Namespace:
    """The baseline shares only the flags without which the model may not load."""
    parser = flags.Parser(prog="armnn-py compare", add_help=False)
    flags.add_optimizer(parser)
    parser.set_defaults(**{name: getattr(args, name) for name in ("shape_inference_method", "allow_expanded_dims")})
    try:
        words = shlex.split(default if args.against is None else args.against)
    except ValueError as error:
        raise flags.UsageError(f"--against cannot be split into words: {error}") from None
    return parser.parse_args(words if words and words[0].startswith("-") else ["--backends", *words])


def _configuration(args: Namespace) -> Configuration:
    backends = [CpuAccInFp16() if each == CpuAccInFp16.id else each for each in args.backends]
    return Configuration(backends, flags.optimizer_options(args), args.threads)


def _verdict(gap: Difference, tolerance: float) -> dict[str, Any]:
    return {"error": gap.error, "steps": gap.steps, "departs": gap.exceeds(tolerance)}


def _row(comparison: LayerComparison, tolerance: float) -> dict[str, Any]:
    layer = comparison.layer
    return {
        "name": layer.name if layer.name in layer.sources or not layer.sources else layer.sources[-1],
        "type": layer.type,
        "sources": list(layer.sources),
        "own": _verdict(comparison.own, tolerance),
        "accumulated": _verdict(comparison.accumulated, tolerance),
    }


def _cell(verdict: dict[str, Any]) -> str:
    if not verdict["error"]:
        return "0"
    text = f"{verdict['error']:.1e}"
    if steps := verdict["steps"]:
        text += " (1 step)" if steps == 1 else f" ({steps} steps)"
    return f"{text} !" if verdict["departs"] else text


def _show(report: dict[str, Any], console: Console) -> None:
    for note in report["preparation"]:
        console.line(note)
    rows = [
        (_cell(row["own"]), _cell(row["accumulated"]), row["type"], name_list(row["sources"] or [row["name"]]))
        for row in report["layers"]
    ]
    console.table(("own error", "accumulated", "type", "layer"), rows)
    console.line()
    for output in report["outputs"]:
        console.line(f"output {output['name']!r}: error {_cell(output)}")


def _conclusion(report: dict[str, Any], candidate: Configuration) -> str:
    if first := report["first_departure"]:
        names = dict.fromkeys(row["name"] for row in report["layers"] if row["own"]["departs"] and row["name"])
        remedy = " ".join(shlex.quote(f"--keep-fp32={name}") for name in names)
        advice = f". Try {remedy}" if remedy and candidate.options.reduce_fp32_to_fp16 else ""
        return f"the first layer that departs is {first['type']} {first['name']!r}{advice}"
    verdict = f"no layer departs by more than {report['tolerance']:g}"
    if not any(output["departs"] for output in report["outputs"]):
        return f"{verdict}, and the outputs agree"
    if first := next((row for row in report["layers"] if row["accumulated"]["departs"]), None):
        return f"{verdict} on its own; small errors add up, and first pass it at {first['type']} {first['name']!r}"
    return f"{verdict} on its own, so the outputs differ through fused layers"
