"""Times the way to a first result on one thread: with no cache, from a filled one, and in LiteRT or ONNX Runtime.

Each time is the median over new processes that have numpy, with the files in the page cache. Prints a Markdown table.
"""

from __future__ import annotations

import argparse
import os
import statistics
import tempfile
from pathlib import Path
from unittest import mock

from armnn_py.cli.flags import positive_int
from benchmarks.contestant import Contestant
from benchmarks.engines import OURS
from benchmarks.entries import Entry, find_entries
from benchmarks.job import Job

_PEERS = {".tflite": "LiteRT", ".onnx": "ONNX Runtime"}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.start", description=__doc__)
    parser.add_argument("models", nargs="+", metavar="MODEL[@SHAPE...]", help="as for benchmarks.race")
    parser.add_argument("--rounds", type=positive_int, default=5, help="processes for each time (default: 5)")
    args = parser.parse_args(argv)
    print("| Model | No cache, ms | From the cache, ms | Peer, ms |\n| --- | ---: | ---: | ---: |")
    rows = []
    for entry in (each for text in args.models for each in find_entries(text) if each.path.suffix in _PEERS):
        rows.append(times := _race(entry, args.rounds))
        print(f"| {entry.path.name} | {' | '.join(f'{each:.1f}' for each in times)} |", flush=True)
    plain, cached = (statistics.geometric_mean(row[2] / row[column] for row in rows) for column in (0, 1))
    print(f"| **The peer's time over ours, geometric mean** | **{plain:.2f}** | **{cached:.2f}** | |")


def _race(entry: Entry, rounds: int) -> list[float]:
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as cache:
        job = entry.job(Path(scratch))
        _milliseconds(OURS, cache, job)
        ways = [(OURS, ""), (OURS, cache), (_PEERS[entry.path.suffix], "")]
        times = [[_milliseconds(*way, job) for way in ways] for _ in range(rounds)]
    return [statistics.median(each) for each in zip(*times, strict=True)]


def _milliseconds(engine: str, cache: str, job: Job) -> float:
    with mock.patch.dict(os.environ, ARMNN_PY_CACHE=cache):
        contestant = Contestant(engine, job, 1)
    contestant.close()
    return contestant.start_seconds * 1e3


if __name__ == "__main__":
    main()
