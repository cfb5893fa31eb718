"""Describes a model: its inputs, outputs, size and work, and which backend takes each layer.

It does not run the model, and it marks unsupported operators instead of stopping at them.
"""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path
from typing import Any

from armnn_py.atomic import write_atomically
from armnn_py.cli import flags, loading, survey
from armnn_py.cli.console import Console, byte_size, explain, name_list
from armnn_py.cli.sources import Sources
from armnn_py.errors import ArmnnError, UnsupportedError
from armnn_py.graph import OPEN, Network
from armnn_py.graph.dot import to_dot
from armnn_py.optimizer.settings import Settings
from armnn_py.runtime.arguments import Binding

USAGE = "MODEL"
EXAMPLE = "armnn-py inspect model.onnx --html model.html"

_LONGEST_PROPERTY = 200


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_model(parser)
    parser.add_argument("--html", type=Path, metavar="FILE", help="write a page of the graph before and after")
    parser.add_argument("--dot", type=Path, metavar="FILE", help="write the graph for Graphviz")
    parser.add_argument("--original", action="store_true", help="list and --dot the layers as read, not as optimised")
    flags.add_json(parser)
    flags.add_optimizer(parser)


def execute(args: Namespace, console: Console) -> int:
    if args.html and args.dot and os.path.realpath(args.html) == os.path.realpath(args.dot):
        raise flags.UsageError(f"--html and --dot would both write {args.dot}")
    problems: list[str] = []
    network, sources = _read(args, problems)
    for destination in filter(None, (args.html, args.dot)):
        sources.check_destination(destination)
    optimized = _optimize(network, args, problems)
    if optimized:
        loading.report_passes(optimized.passes, console)
    report = _report(network, optimized, args.model, problems)
    shown = optimized if optimized and not args.original else None
    if args.dot:
        write_atomically(args.dot, to_dot(shown.network if shown else network, args.model.name).encode())
    if args.html:
        from armnn_py.cli.page import render_page

        write_atomically(args.html, render_page(report, _overview(report)).encode())
    if console.json:
        console.data(report)
        return 0
    _show_layers(shown.layers if shown else report["original_layers"], console)
    console.line()
    console.table(("", ""), _overview(report))
    return 0


def _read(args: Namespace, problems: list[str]) -> tuple[Network, Sources]:
    try:
        return loading.read(args)
    except UnsupportedError as error:
        problems.append(explain(error))
    return loading.read(args, stand_in_for_unsupported=True)


def _optimize(network: Network, args: Namespace, problems: list[str]) -> survey.Optimized | None:
    shapes, options = loading.input_shapes(network, args), flags.optimizer_options(args)
    settings = Settings([*args.backends, survey.LastResort()], options, args.threads)
    try:
        return survey.survey_optimized(network, shapes, settings)
    except ArmnnError as error:
        is_open = not all(layer.output.info.is_static for layer in network.inputs)
        problems.append(f"it cannot be optimised: {explain(error)}" + ("; try --input-shape" if is_open else ""))
        return None


def _report(network: Network, optimized: survey.Optimized | None, path: Path, problems: list[str]) -> dict[str, Any]:
    original = survey.survey_layers(network)
    return {
        "model": str(path),
        "inputs": [survey.survey_binding(Binding.of(layer)) for layer in network.inputs],
        "outputs": [survey.survey_binding(Binding.of(layer)) for layer in network.outputs],
        "planned_shapes": optimized and [layer.output.shape for layer in optimized.network.inputs],
        "signatures": list(network.metadata.get("signatures", ())),
        "labels": len(network.metadata.get("labels", ())),
        "properties": network.metadata.get("properties", {}),
        "parameters": survey.count_parameters(network),
        "macs": sum(row["macs"] for row in (optimized.layers if optimized else original)),
        "arena_bytes": optimized and optimized.arena_bytes,
        "packed_bytes": optimized and optimized.packed_bytes,
        "problems": problems,
        "original_layers": original,
        "layers": optimized and optimized.layers,
    }


def _overview(report: dict[str, Any]) -> list[tuple[str, str]]:
    rows = [(side, _binding_text(each)) for side in ("input", "output") for each in report[f"{side}s"]]
    if report["planned_shapes"] not in (None, [each["shape"] for each in report["inputs"]]):
        rows.append(("planned for", ", ".join(str(list(shape)) for shape in report["planned_shapes"])))
    if report["signatures"]:
        rows.append(("signatures", ", ".join(report["signatures"])))
    if report["labels"]:
        rows.append(("labels", f"{report['labels']:,} in the file"))
    rows += [("property", _shortened(f"{key}: {value}")) for key, value in report["properties"].items()]
    layers = f"{len(_computing(report['original_layers'])):,} as read"
    if report["layers"] is not None:
        backends = Counter(row["backend"] or "chosen during a run" for row in _computing(report["layers"]))
        shares = ", ".join(f"{count:,} {backend}" for backend, count in backends.most_common())
        layers += f", {backends.total():,} optimised" + (f" ({shares})" if shares else "")
    rows += [("layers", layers), ("parameters", f"{report['parameters']:,}"), ("MACs", f"{report['macs']:,}")]
    if report["layers"] is not None:
        rows.append(
            ("memory", f"arena {byte_size(report['arena_bytes'])}, weights {byte_size(report['packed_bytes'])}")
        )
    return rows + [("problem", problem) for problem in report["problems"]]


def _shortened(text: str) -> str:
    """Cuts a long property, such as a list of classes. JSON has all of it."""
    return text if len(text) <= _LONGEST_PROPERTY else f"{text[:_LONGEST_PROPERTY]}... ({len(text):,} characters)"


def _size_text(size: int, name: str | None) -> str:
    return name if name and size == OPEN else str(size)


def _binding_text(binding: dict[str, Any]) -> str:
    shape = binding["shape"]
    sizes = ["..."] if shape is None else map(_size_text, shape, binding["dimension_names"])
    text = f"{binding['name']!r} {binding['dtype']}[{', '.join(sizes)}]"
    if not (quantization := binding["quantization"]):
        return text
    if len(quantization["scales"]) > 1:
        return f"{text}, {len(quantization['scales'])} scales"
    return f"{text}, scale {quantization['scales'][0]:.6g}, zero point {quantization['zero_points'][0]}"


def _computing(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [row for row in rows if row["type"] not in ("Input", "Output")]


def _show_layers(rows: list[dict[str, Any]], console: Console) -> None:
    cells = [
        (
            row["type"],
            " ".join(row["outputs"][:2]) + (" ..." if len(row["outputs"]) > 2 else ""),
            f"{row['parameters']:,}" if row["parameters"] else "",
            f"{row['macs']:,}" if row["macs"] else "",
            "UNSUPPORTED" if row["unsupported"] else row["backend"] or "",
            name_list(row["sources"] or [row["name"]]) + (f"  ({row['reason']})" if row["reason"] else ""),
        )
        for row in _computing(rows)
    ]
    console.table(("type", "output", ">parameters", ">MACs", "backend", "layer"), cells)
