"""The times of a loaded network's runs, in Arm NN's two forms."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import armnn_py as ann

# A workload's name tells its backend.
_PREFIXES = {"CpuRef": "Ref", "CpuAcc": "Neon", "GpuAcc": "Cl", "EthosNAcc": "Ethos"}
_WALL_CLOCK = "Wall clock time_#"


class _Run(NamedTuple):
    start: float
    seconds: float
    steps: Sequence[ann.StepProfile]


def _workload(step: ann.StepProfile) -> str:
    return f"{_PREFIXES.get(step.backend, step.backend)}{step.kernel[:1].upper()}{step.kernel[1:]}Workload_Execute"


def _event(name: str, number: int, seconds: Sequence[float], children: dict[str, Any]) -> dict[str, Any]:
    measurement = {"type": "Measurement", "raw": [round(each * 1e6, 3) for each in seconds], "unit": "us"}
    return {f"{name}_#{number}": {"type": "Event", f"{_WALL_CLOCK}{number}": measurement, **children}}


class IProfiler:
    """While it is enabled each inference runs twice: once step by step for their times, and once for the result."""

    def __init__(self) -> None:
        self._is_enabled = False
        self._runs: list[_Run] = []

    def EnableProfiling(self, enableProfiling: bool) -> None:
        self._is_enabled = bool(enableProfiling)

    def IsProfilingEnabled(self) -> bool:
        return self._is_enabled

    def record(self, start: float, seconds: float, steps: Sequence[ann.StepProfile]) -> None:
        self._runs.append(_Run(start, seconds, steps))

    def event_log(self) -> str:
        rows = [
            f"{name:>50} {seconds * 1e3:20.6f} {start * 1e3:20.6f} {(start + seconds) * 1e3:20.6f} {device:>19}"
            for name, start, seconds, device in self._events()
        ]
        return "\n".join(["Event Sequence - Name | Duration (ms) | Start (ms) | Stop (ms) | Device", *rows, ""])

    def _events(self) -> Iterator[tuple[str, float, float, str]]:
        for start, seconds, steps in self._runs:
            yield "EnqueueWorkload", start, seconds, "Unknown"
            for step in steps:
                yield _workload(step), start, step.seconds, step.backend
                start += step.seconds

    def as_json(self) -> str:
        times: dict[tuple[int, str], list[float]] = {}
        for run in self._runs:
            for position, step in enumerate(run.steps):
                times.setdefault((position, _workload(step)), []).append(step.seconds)
        workloads: dict[str, Any] = {}
        for (position, name), seconds in times.items():
            workloads |= _event(name, position + 3, seconds, {})
        totals = [run.seconds for run in self._runs]
        inference = _event("inference_measurements", 1, totals, _event("Execute", 2, totals, workloads))
        return json.dumps({"ArmNN": inference}, indent="\t")


class ProfilerData(NamedTuple):
    inference_data: dict[str, Any]
    per_workload_execution_data: dict[str, dict[str, Any]]


class _Profiler(Protocol):
    def as_json(self) -> str: ...


def _child(event: dict[str, Any], prefix: str) -> Any:
    for name, child in event.items():
        if name.startswith(prefix):
            return child
    raise ann.ArmnnError(f"the profile has no entry {prefix!r}")


def _times(event: dict[str, Any]) -> dict[str, Any]:
    measurement = _child(event, _WALL_CLOCK)
    return {"time_unit": measurement["unit"], "execution_time": measurement["raw"]}


def _backend(workload: str) -> str:
    found = [(workload.lower().find(prefix.lower()), backend) for backend, prefix in _PREFIXES.items()]
    return min([each for each in found if each[0] >= 0], default=(0, "Unknown"))[1]


def get_profiling_data(profiler: _Profiler) -> ProfilerData:
    inference = _child(json.loads(profiler.as_json())["ArmNN"], "inference_measurements_#")
    workloads = {
        name: {**_times(event), "backend": _backend(name)}
        for name, event in _child(inference, "Execute_#").items()
        if isinstance(event, dict) and event.get("type") == "Event"
    }
    return ProfilerData(_times(inference), workloads)
