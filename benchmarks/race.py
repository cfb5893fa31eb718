"""Races armnn-py against whichever of LiteRT, ONNX Runtime and OpenVINO are installed.

Prints a Markdown table, and writes it with a chart and the figures as JSON. Each runtime has a process of
its own, and they take many short turns, so that a change in the machine's speed affects them alike.
"""

from __future__ import annotations

import argparse
import platform
import re
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import NamedTuple

import armnn_py as ann
from armnn_py.backends.accelerated import instruction_set
from armnn_py.backends.threads import default_thread_count
from armnn_py.cli.comparison import difference
from armnn_py.cli.console import EXPECTED_ERRORS, explain
from armnn_py.cli.flags import named_shape, number, positive_int
from armnn_py.cli.inputs import random_inputs
from armnn_py.graph import Shape
from benchmarks import chart
from benchmarks.contestant import Contestant, ContestantError
from benchmarks.engines import ENGINES, OURS
from benchmarks.results import Results, Row

_WARMING_SECONDS = 0.1  # for the last runtime's workers to stop spinning, and for idle cores to wake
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
    parser.add_argument("--seconds", type=number, default=0.02, help="of each turn (default: 0.02)")
    parser.add_argument("--rounds", type=positive_int, default=21, help="turns of each runtime (default: 21)")
    parser.add_argument("--output", type=Path, default=Path("build/bench"), help="a folder (default: build/bench)")
    args = parser.parse_args(argv)
    try:
        entries = [entry for text in args.models for entry in find_entries(text)]
        args.output.mkdir(parents=True, exist_ok=True)
    except (OSError, argparse.ArgumentTypeError) as error:
        parser.error(explain(error))

    method = f"Median of {args.rounds} turn(s), each the median call in {args.seconds:g} s; seeded random inputs"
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
                _race(row, entry, engines, args)

    files = {"results.md": results.to_markdown(), "results.json": results.to_json(), "chart.svg": chart.draw(results)}
    for name, content in files.items():
        (args.output / name).write_text(content, "utf-8", "backslashreplace")
    print(f"\n{files['results.md']}")
    print(f"wrote {', '.join(files)} in {args.output}", file=sys.stderr)
    return 0 if all(OURS in row.milliseconds for row in results.rows) else 1


def find_entries(text: str) -> list[Entry]:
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


def _race(row: Row, entry: Entry, engines: list[str], args: argparse.Namespace) -> None:
    try:
        network = ann.read_network(entry.path)
        inputs = random_inputs(network, entry.shapes)
    except EXPECTED_ERRORS as error:
        row.remarks[OURS] = explain(error)
        return
    contestants: dict[str, Contestant] = {}
    times: dict[str, list[float]] = {engine: [] for engine in engines}
    with ExitStack() as stack:
        for engine in engines * args.rounds:
            if engine not in times:
                continue
            try:
                if engine not in contestants:
                    contestants[engine] = Contestant(engine, entry.path, row.threads, inputs)
                    stack.callback(contestants[engine].close)
                if row.threads > 1:
                    contestants[engine].take_turn(_WARMING_SECONDS)
                seconds, row.megabytes[engine] = contestants[engine].take_turn(args.seconds)
                times[engine].append(seconds)
            except ContestantError as error:
                row.remarks[engine] = f"failed: {error}"
                del times[engine]
    for engine, turns in times.items():
        row.milliseconds[engine] = statistics.median(turns) * 1e3
        row.start_milliseconds[engine] = contestants[engine].start_seconds * 1e3
    for engine in times if OURS in times else ():
        outputs = zip(contestants[engine].outputs, contestants[OURS].outputs, network.outputs, strict=False)
        worst = max((difference(a, b, layer.inputs[0].info).error for a, b, layer in outputs), default=0.0)
        if worst > _DOUBTFUL_ERROR:
            row.remarks[engine] = f"its results differ from armnn-py's by {worst:.0%} of the largest"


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
