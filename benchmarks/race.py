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

import armnn_py as ann
from armnn_py.backends.accelerated import instruction_set
from armnn_py.backends.threads import default_thread_count
from armnn_py.cli.comparison import difference
from armnn_py.cli.console import EXPECTED_ERRORS, explain
from armnn_py.cli.flags import number, positive_int
from benchmarks import chart
from benchmarks.contestant import Contestant, ContestantError
from benchmarks.engines import ENGINES, OURS
from benchmarks.entries import BUILT_IN, Entry, find_entries
from benchmarks.job import Job
from benchmarks.results import Results, Row

_WARMING_SECONDS = 0.1  # for the last runtime's workers to stop spinning, and for idle cores to wake
_DOUBTFUL_ERROR = 0.1  # 8-bit runtimes round differently, and that adds up over a deep network
_ARM_PARTS = {"0xd03": "Cortex-A53", "0xd05": "Cortex-A55", "0xd08": "Cortex-A72", "0xd0b": "Cortex-A76"}
_ARM_PARTS |= {"0xd0c": "Neoverse N1", "0xd40": "Neoverse V1", "0xd49": "Neoverse N2", "0xd4f": "Neoverse V2"}


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.race", description=__doc__)
    parser.epilog = f"The built-in models, which are the default: {', '.join(BUILT_IN)}."
    parser.add_argument(
        "models",
        nargs="*",
        metavar="MODEL[@SHAPE...]",
        help="files, folders or built-in models; a.onnx@1,3,320,320 sets open sizes",
    )
    parser.add_argument("--threads", type=positive_int, action="append", help="may be repeated (default: 1, and all)")
    parser.add_argument("--seconds", type=number, default=0.02, help="of each turn (default: 0.02)")
    parser.add_argument("--rounds", type=positive_int, default=21, help="turns of each runtime (default: 21)")
    parser.add_argument("--output", type=Path, default=Path("build/bench"), help="a folder (default: build/bench)")
    args = parser.parse_args(argv)
    try:
        entries = [entry for text in args.models or BUILT_IN for entry in find_entries(text)]
        args.output.mkdir(parents=True, exist_ok=True)
    except (OSError, argparse.ArgumentTypeError) as error:
        parser.error(explain(error))

    method = f"Median of {args.rounds} turn(s), each the median call in {args.seconds:g} s; seeded random inputs"
    results = Results(_machine(), _installed_versions(), method + ("" if args.models else " and weights"), [])
    names = Counter(entry.path.name for entry in entries)
    for entry in entries:
        name = entry.full_name() if names[entry.path.name] > 1 else entry.path.name
        results.rows += _rows(entry, name, list(results.versions), args)

    files = {"results.md": results.to_markdown(), "results.json": results.to_json(), "chart.svg": chart.draw(results)}
    for name, content in files.items():
        (args.output / name).write_text(content, "utf-8", "backslashreplace")
    print(f"\n{files['results.md']}")
    print(f"wrote {', '.join(files)} in {args.output}", file=sys.stderr)
    return 0 if all(OURS in row.milliseconds for row in results.rows) else 1


def _rows(entry: Entry, name: str, engines: list[str], args: argparse.Namespace) -> list[Row]:
    rows = [Row(name, threads) for threads in sorted(set(args.threads or (1, default_thread_count())))]
    with tempfile.TemporaryDirectory() as scratch:
        try:
            job = entry.job(Path(scratch))
        except EXPECTED_ERRORS as error:
            return [Row(name, row.threads, remarks={OURS: explain(error)}) for row in rows]
        able = [each for each in engines if each == OURS or job.path.suffix in ENGINES[each].formats]
        for row in rows:
            print(f"{name} on {row.threads} thread(s)", file=sys.stderr)
            _race(row, job, able, args)
    return rows


def _race(row: Row, job: Job, engines: list[str], args: argparse.Namespace) -> None:
    contestants: dict[str, Contestant] = {}
    times: dict[str, list[float]] = {engine: [] for engine in engines}
    with ExitStack() as stack:
        for engine in engines * args.rounds:
            if engine not in times:
                continue
            try:
                if engine not in contestants:
                    contestants[engine] = Contestant(engine, job, row.threads)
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
    if OURS in times:
        infos = [layer.inputs[0].info for layer in ann.read_network(job.path).outputs]
        for engine in times:
            outputs = zip(contestants[engine].outputs, contestants[OURS].outputs, infos, strict=False)
            worst = max((difference(theirs, ours, info).error for theirs, ours, info in outputs), default=0.0)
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
