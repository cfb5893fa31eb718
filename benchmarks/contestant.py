"""One runtime with one model, in a process of its own that sleeps between its turns."""

from __future__ import annotations

import multiprocessing
import re
import resource
import statistics
import subprocess
import sys
from multiprocessing.connection import Connection
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from benchmarks.engines import ENGINES
from benchmarks.job import Job

_FEWEST_CALLS = 3  # in a turn; the first finds the caches cold
_PROJECT = Path(__file__).parents[1]


class ContestantError(Exception):
    pass


class Contestant:
    """Starts the runtime and makes a first pass. `start_seconds` include only the first call."""

    def __init__(self, engine: str, job: Job, threads: int) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        # Not multiprocessing's spawn, whose children would import the race, and with it armnn-py, ahead of the clock.
        command = [sys.executable, "-m", __name__, str(theirs.fileno())]
        self._process = subprocess.Popen(
            command, cwd=_PROJECT, pass_fds=[theirs.fileno()], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        theirs.close()
        self.start_seconds, self.outputs = self._ask((engine, job, threads))

    def take_turn(self, seconds: float) -> tuple[float, float]:
        """The seconds of a call in the median pass, and the process's peak megabytes so far."""
        return self._ask(seconds)

    def close(self) -> None:
        self._connection.close()
        self._process.kill()
        self._process.wait()

    def _ask(self, request: object) -> tuple[float, Any]:
        try:
            self._connection.send(request)
            answer: tuple[float, Any] | str = self._connection.recv()
        except (EOFError, OSError):
            answer = f"exit status {self._process.wait()}"
        if isinstance(answer, str):
            self.close()
            raise ContestantError(answer)
        return answer


def _serve(connection: Connection) -> None:
    engine, job, threads = connection.recv()
    start = perf_counter()
    run, reset = ENGINES[engine].start(job, threads)
    outputs = run(job.calls[0])
    start_seconds = perf_counter() - start
    for inputs in job.calls[1:]:
        outputs = run(inputs)
    connection.send((start_seconds, [np.asarray(each) for each in outputs]))

    untimed, timed = job.calls[: job.untimed_calls], job.calls[job.untimed_calls :]
    while True:
        times: list[float] = []
        deadline = connection.recv() + perf_counter()
        while perf_counter() < deadline or len(times) * len(timed) < _FEWEST_CALLS:
            reset()
            for inputs in untimed:
                run(inputs)
            start = perf_counter()
            for inputs in timed:
                run(inputs)
            times.append((perf_counter() - start) / len(timed))
        connection.send((statistics.median(times), _peak_megabytes()))


def _peak_megabytes() -> float:
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    # Linux's getrusage counts the parent's memory too.
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 2**10


if __name__ == "__main__":
    with Connection(int(sys.argv[1])) as parent:
        try:
            _serve(parent)
        except Exception as error:
            parent.send(" ".join(f"{type(error).__name__}: {error}".split())[:200])
