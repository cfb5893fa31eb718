"""Shows where a model's time goes, step by step.

A step is one kernel, and may stand for several fused layers. Its time is the median over the runs.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from armnn_py.atomic import write_atomically
from armnn_py.backends.base import StepProfile
from armnn_py.cli import flags, loading
from armnn_py.cli.console import Console, name_list, to_json
from armnn_py.cli.inputs import InputReader
from armnn_py.graph import Array
from armnn_py.runtime.model import Model

USAGE = "MODEL [INPUT...]"
EXAMPLE = "armnn-py profile mobilenet_v2.tflite --threads 1 --sort time --trace trace.json"

_DEFAULT_RUNS, _DEFAULT_SECONDS = 50, 2.0


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_model(parser)
    flags.add_inputs(parser, "files as for run (default: seeded random values)")
    parser.add_argument("--runs", type=flags.positive_int, metavar="N", help="default: 50, or as many as fit in 2 s")
    parser.add_argument("--sort", choices=("order", "time"), default="order", help="of the steps (default: order)")
    parser.add_argument("--trace", type=Path, metavar="FILE", help="write a trace for Perfetto or chrome://tracing")
    flags.add_json(parser)
    flags.add_cache(parser)
    flags.add_optimizer(parser)


def execute(args: Namespace, console: Console) -> int:
    began = perf_counter()
    model, network, sources = loading.load_outline(args, console)
    load_seconds = perf_counter() - began
    if args.trace:
        sources.check_destination(args.trace)
    sample = InputReader(network, args).read_or_invent(args.inputs)
    planning = _planning(load_seconds, model.profile(sample.arrays))
    steps, runs = _median_steps(model, sample.arrays, args.runs, console)
    total = sum(step.seconds for step in steps)
    rows = [{"step": index, **_cost([step], total), "layers": list(step.layers)} for index, step in enumerate(steps)]
    groups: dict[tuple[str, str], list[StepProfile]] = {}
    for step in steps:
        groups.setdefault((step.kernel, step.backend), []).append(step)
    report: dict[str, Any] = loading.conditions(model, args) | {
        "preparation": sample.notes,
        "planning": planning,
        "runs": runs,
        "total_ms": total * 1e3,
        "steps": _slowest_first(rows) if args.sort == "time" else rows,
        "kernels": _slowest_first([{"steps": len(group), **_cost(group, total)} for group in groups.values()]),
        "fallbacks": [str(fallback) for fallback in model.fallbacks],
    }
    if args.trace:
        write_atomically(args.trace, to_json(_chrome_trace(rows)).encode())
    if console.json:
        console.data(report)
    else:
        _show(report, console)
    return 0


def _planning(load_seconds: float, first_call: Sequence[StepProfile]) -> dict[str, Any]:
    steps = [step for step in first_call if step.kernel == "planning"]
    return {
        "load_ms": load_seconds * 1e3,
        "first_call_ms": sum(step.seconds for step in steps) * 1e3,
        "pinned_by": list(dict.fromkeys(name for step in steps for name in step.layers)),
    }


def _median_steps(
    model: Model, arrays: list[Array], runs: int | None, console: Console
) -> tuple[list[StepProfile], int]:
    steps, times = model.profile(arrays), []  # the first run only warms the caches
    wanted, start = runs or _DEFAULT_RUNS, perf_counter()
    for done in range(wanted):
        console.progress(done / wanted, f"{done} runs")
        times.append([step.seconds for step in model.profile(arrays)])
        if not runs and perf_counter() - start > _DEFAULT_SECONDS:
            break
    console.end_progress()
    medians = np.median(times, axis=0).tolist()
    return [step._replace(seconds=median) for step, median in zip(steps, medians, strict=True)], len(times)


def _cost(steps: Sequence[StepProfile], total: float) -> dict[str, Any]:
    seconds, macs = sum(step.seconds for step in steps), sum(int(step.macs) for step in steps)
    return {
        "kernel": steps[0].kernel,
        "backend": steps[0].backend,
        "ms": seconds * 1e3,
        "share": seconds / total if total else 0.0,
        "macs": macs,
        "gmacs_per_second": macs / seconds / 1e9 if macs and seconds else None,
    }


def _slowest_first(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(rows, key=lambda row: -row["ms"])


def _chrome_trace(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """The steps end to end, each with its median time."""
    events, clock = [], 0.0
    for row in rows:
        span = {"ph": "X", "ts": clock, "dur": row["ms"] * 1e3, "pid": 0, "tid": 0}
        events.append({"name": row["kernel"], "cat": row["backend"], **span, "args": row})
        clock += row["ms"] * 1e3
    return {"traceEvents": events, "displayTimeUnit": "ms"}


def _show(report: dict[str, Any], console: Console) -> None:
    def cells(row: dict[str, Any]) -> tuple[str, ...]:
        rate = f"{row['gmacs_per_second']:.1f}" if row["gmacs_per_second"] else ""
        return f"{row['ms']:.3f}", f"{row['share']:.1%}", rate, row["backend"], row["kernel"]

    header = (">ms", ">share", ">GMAC/s", "backend", "kernel")
    for line in (loading.conditions_line(report), *report["preparation"], ""):
        console.line(line)
    console.table(
        (">step", *header, "layers"), [(row["step"], *cells(row), name_list(row["layers"])) for row in report["steps"]]
    )
    console.line()
    console.table((">steps", *header), [(row["steps"], *cells(row)) for row in report["kernels"]])
    console.line()
    planning = report["planning"]
    console.line(
        "planning took {load_ms:.1f} ms at load and {first_call_ms:.1f} ms in the first call".format(**planning)
    )
    if planning["pinned_by"]:
        console.line(f"each new size is planned again, because of {name_list(planning['pinned_by'])}")
    if report["fallbacks"]:
        console.line(f"{len(report['fallbacks'])} layer(s) fell back to a later backend; armnn-py inspect says why")
    console.line(f"total {report['total_ms']:.3f} ms, from the medians of {report['runs']} run(s)")
