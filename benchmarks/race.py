"""Races armnn-py against whichever of LiteRT, ONNX Runtime and OpenVINO are installed.

Prints a Markdown table, and writes it with a chart and the figures as JSON. Each timing is made in a
new process, so that one runtime's spinning threads cannot slow the next, and the runtimes take turns.
"""

from __future__ import annotations

import argparse
import json
import platform
import re
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import NamedTuple

import numpy as np

import armnn_py as ann
from armnn_py.backends.accelerated import instruction_set
from armnn_py.backends.threads import default_thread_count
from armnn_py.cli.comparison import difference
from armnn_py.cli.console import EXPECTED_ERRORS, explain
from armnn_py.cli.flags import named_shape, number, positive_int
from armnn_py.cli.inputs import random_inputs
from armnn_py.graph import Shape
from benchmarks import chart
from benchmarks.engines import ENGINES, OURS
from benchmarks.results import Results, Row

_DOUBTFUL_ERROR = 0.1  # 8-bit runtimes round differently, and that adds up over a deep network
_ARM_PARTS = {"0xd03": "Cortex-A53", "0xd05": "Cortex-A55", "0xd08": "Cortex-A72", "0xd0b": "Cortex-A76"}
_ARM_PARTS |= {"0xd0c": "Neoverse N1", "0xd40": "Neoverse V1", "0xd49": "Neoverse N2", "0xd4f": "Neoverse V2"}


class Entry(NamedTuple):
    path: Path
    shapes: list[Shape]


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.race", description=__doc__)
    parser.add_argument(
        "models", nargs="*", metavar="MODEL[@SHAPE...]", help="files or folders; a.onnx@1,3,320,320 sets open sizes"
    )
    parser.add_argument("--threads", type=positive_int, action="append", help="may be repeated (default: 1, and all)")
    parser.add_argument("--seconds", type=number, default=0.5, help="of each timing (default: 0.5)")
    parser.add_argument("--rounds", type=positive_int, default=3, help="timings of each runtime (default: 3)")
    parser.add_argument("--output", type=Path, default=Path("build/bench"), help="a folder (default: build/bench)")
    args = parser.parse_args(argv)
    try:
        entries = [entry for text in args.models for entry in _entries(text)]
        args.output.mkdir(parents=True, exist_ok=True)
    except (OSError, argparse.ArgumentTypeError) as error:
        parser.error(explain(error))

    method = f"Median of {args.rounds} round(s), each the median call in {args.seconds:g} s; seeded random inputs"
    results = Results(_machine(), _installed_versions(), method + ("" if entries else " and weights"), [])
    with tempfile.TemporaryDirectory() as scratch:
        entries = entries or _built_in(Path(scratch))
        names = Counter(entry.path.name for entry in entries)
        for entry in entries:
            name = "@".join([str(entry.path), *map(_sizes, entry.shapes)]) if names[entry.path.name] > 1 else None
            for threads in sorted(set(args.threads or (1, default_thread_count()))):
                results.rows.append(row := Row(name or entry.path.name, threads))
                print(f"{row.model} on {threads} thread(s)", file=sys.stderr)
                engines = [
                    each for each in results.versions if each == OURS or entry.path.suffix in ENGINES[each].formats
                ]
                _race(row, entry, engines, args, Path(scratch))

    files = {"results.md": results.to_markdown(), "results.json": results.to_json(), "chart.svg": chart.draw(results)}
    for name, content in files.items():
        (args.output / name).write_text(content, "utf-8", "backslashreplace")
    print(f"\n{files['results.md']}")
    print(f"wrote {', '.join(files)} in {args.output}", file=sys.stderr)
    return 0 if all(OURS in row.milliseconds for row in results.rows) else 1


def _entries(text: str) -> list[Entry]:
    path, *shapes = [text] if Path(text).exists() else re.split(r"@(?=[\d,x@]+$)", text)
    if Path(path).is_file():
        return [Entry(Path(path).absolute(), [named_shape(shape)[1] for shape in shapes])]
    found = [
        Entry(each.absolute(), []) for each in sorted(Path(path).iterdir()) if each.suffix in ENGINES[OURS].formats
    ]
    if not found:
        raise argparse.ArgumentTypeError(f"there are no models in {path}")
    return found


def _sizes(shape: Shape) -> str:
    return ",".join(map(str, shape))


def _built_in(folder: Path) -> list[Entry]:
    from benchmarks.models import BUILDERS

    for name, build in BUILDERS.items():
        (folder / name).write_bytes(build())
    return [Entry(folder / name, []) for name in BUILDERS]


def _race(row: Row, entry: Entry, engines: list[str], args: argparse.Namespace, scratch: Path) -> None:
    try:
        network = ann.read_network(entry.path)
        np.savez(scratch / "inputs.npz", *random_inputs(network, entry.shapes))
    except EXPECTED_ERRORS as error:
        row.remarks[OURS] = explain(error)
        return
    job = {"model": str(entry.path), "threads": row.threads, "seconds": args.seconds, "inputs": f"{scratch}/inputs.npz"}
    times: dict[str, list[float]] = {engine: [] for engine in engines}
    for _ in range(args.rounds):
        for engine in list(times):
            request = json.dumps(job | {"name": engine, "outputs": f"{scratch}/{engine}.npz"})
            command = [sys.executable, "-m", "benchmarks.engines", request]
            child = subprocess.run(
                command, cwd=Path(__file__).parents[1], capture_output=True, text=True, errors="replace"
            )
            if child.returncode == 0:
                times[engine].append(float(child.stdout.split()[-1]))
            else:
                last_words = child.stderr.strip().rpartition("\n")[2][:200] or f"exit status {child.returncode}"
                row.remarks[engine] = f"failed: {last_words}"
                del times[engine]
    row.milliseconds = {engine: statistics.median(seconds) * 1e3 for engine, seconds in times.items()}
    for engine in times if OURS in times else ():
        if (error := _disagreement(network, scratch / f"{engine}.npz", scratch / f"{OURS}.npz")) > _DOUBTFUL_ERROR:
            row.remarks[engine] = f"its results differ from armnn-py's by {error:.0%} of the largest"


def _disagreement(network: ann.Network, theirs: Path, ours: Path) -> float:
    with np.load(theirs) as got, np.load(ours) as expected:
        outputs = zip(got.values(), expected.values(), network.outputs, strict=False)
        return max((difference(a, b, layer.inputs[0].info).error for a, b, layer in outputs), default=0.0)


def _installed_versions() -> dict[str, str]:
    versions = {OURS: ann.__version__}
    for name, engine in ENGINES.items():
        try:
            versions.setdefault(name, version(engine.distribution))
        except PackageNotFoundError:
            continue
    return versions


def _machine() -> str:
    system = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    return f"{_cpu_name()}, {default_thread_count()} core(s), instruction set {instruction_set()}; {system}"


def _cpu_name() -> str:
    if sys.platform == "darwin":
        return subprocess.check_output(["sysctl", "-n", "machdep.cpu.brand_string"], text=True).strip()
    info = Path("/proc/cpuinfo")
    fields = re.findall(
        r"^(model name|Model|CPU part)\s*: (.+)$", info.read_text() if info.exists() else "", re.MULTILINE
    )
    names = {_ARM_PARTS.get(value, f"part {value}") if key == "CPU part" else value: None for key, value in fields}
    return ", ".join(names) or "unknown CPU"


if __name__ == "__main__":
    raise SystemExit(main())
