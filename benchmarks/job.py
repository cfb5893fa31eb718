"""What a race asks of each runtime."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

Inputs: TypeAlias = list[Any]


class State(NamedTuple):
    """An input that takes an output of the call before. States are a model's last inputs and outputs, in one order."""

    input: str
    output: str
    first_value: Any


class Job(NamedTuple):
    """A pass resets the states and makes these calls in order. Its time is the mean of those after `untimed_calls`."""

    path: Path
    calls: list[Inputs]
    states: tuple[State, ...] = ()
    untimed_calls: int = 0
