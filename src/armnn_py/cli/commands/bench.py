"""Measures a model's latency, throughput, start time and memory."""

from __future__ import annotations

import resource
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from armnn_py.cli import flags, loading
from armnn_py.cli.console import Console, byte_size
from armnn_py.cli.inputs import InputReader
from armnn_py.graph import Array
from armnn_py.runtime.model import Model

USAGE = "MODEL [INPUT...]"
EXAMPLE = "armnn-py bench mobilenet_v2.tflite --threads 4 --seconds 10"

_PERCENTILES = {"min": 0, "p50": 50, "p90": 90, "p99": 99, "max": 100}
_TIME_IMPORT = "from time import perf_counter as now; start = now(); import armnn_py; print(now() - start)"


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_model(parser)
    flags.add_inputs(parser, "files as for run (default: seeded random values)")
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--seconds", type=flags.number, default=3.0, metavar="S", help="time to measure (default: 3)")
    length.add_argument("--runs", "--iterations", type=flags.positive_int, metavar="N", help="or else calls to measure")
    parser.add_argument("--warmup", type=flags.number, default=0.2, metavar="S", help="unmeasured time (default: 0.2)")
    flags.add_json(parser)
    flags.add_cache(parser)
    flags.add_optimizer(parser)


def execute(args: Namespace, console: Console) -> int:
    start = perf_counter()
    model, network, _ = loading.load_outline(args, console)
    load_seconds = perf_counter() - start
    sample = InputReader(network, args).read_or_invent(args.inputs)
    first_seconds = _time_call(model, sample.arrays)
    warm_at = perf_counter() + args.warmup
    while perf_counter() < warm_at:
        _time_call(model, sample.arrays)
    times = _measure(model, sample.arrays, args, console)
    peak_bytes = _peak_resident_bytes()

    latency = {name: float(np.percentile(times, rank)) * 1e3 for name, rank in _PERCENTILES.items()}
    report: dict[str, Any] = loading.conditions(model, args) | {
        "preparation": sample.notes,
        "runs": len(times),
        "latency_ms": latency | {"mean": sum(times) / len(times) * 1e3},
        "runs_per_second": len(times) / sum(times),
        "start_ms": {"import": _import_seconds() * 1e3, "load": load_seconds * 1e3, "first_run": first_seconds * 1e3},
        "memory_bytes": {"peak_resident": peak_bytes, "arena": model.arena_bytes, "packed_weights": model.packed_bytes},
        "fallback_layers": len(model.fallbacks),
    }
    if console.json:
        console.data(report)
    else:
        _show(report, console)
    return 0


def _time_call(model: Model, arrays: list[Array]) -> float:
    model.reset_state()  # or a cache would grow from call to call
    start = perf_counter()
    model.run(arrays)
    return perf_counter() - start


def _measure(model: Model, arrays: list[Array], args: Namespace, console: Console) -> list[float]:
    times, start = [], perf_counter()
    while True:
        times.append(_time_call(model, arrays))
        share = len(times) / args.runs if args.runs else (perf_counter() - start) / max(args.seconds, 1e-9)
        if share >= 1:
            console.end_progress()
            return times
        console.progress(share, f"{len(times)} runs")


def _import_seconds() -> float:
    """In a new process, since this one has imported everything already. numpy's share is included."""
    child = subprocess.run([sys.executable, "-P", "-c", _TIME_IMPORT], capture_output=True, text=True, check=False)
    return float(child.stdout.split()[-1] if child.returncode == 0 else "nan")


def _peak_resident_bytes() -> int:
    """Linux's getrusage starts from the peak of the process that launched this one, so ask /proc first."""
    status = Path("/proc/self/status")
    for line in status.read_bytes().splitlines() if status.exists() else ():
        if line.startswith(b"VmHWM:"):
            return int(line.split()[1]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def _show(report: dict[str, Any], console: Console) -> None:
    for line in (loading.conditions_line(report), *report["preparation"]):
        console.line(line)
    start = ", ".join(f"{name.replace('_', ' ')} {value:.1f} ms" for name, value in report["start_ms"].items())
    memory = ", ".join(f"{name.replace('_', ' ')} {byte_size(size)}" for name, size in report["memory_bytes"].items())
    rows = [
        ("latency", ", ".join(f"{name} {value:.3f} ms" for name, value in report["latency_ms"].items())),
        ("throughput", f"{report['runs_per_second']:,.1f} runs a second, over {report['runs']:,} runs"),
        ("start", start),
        ("memory", memory),
    ]
    if report["fallback_layers"]:
        rows.append(("fallbacks", f"{report['fallback_layers']} layer(s); armnn-py inspect says why"))
    console.table(("", ""), rows)
