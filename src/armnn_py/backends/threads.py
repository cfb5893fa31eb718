"""How many threads are worth using when the user does not say."""

from __future__ import annotations

import math
import os
from collections.abc import Collection, Iterator


def default_thread_count(root: str | os.PathLike[str] = "", cores: Collection[int] | None = None) -> int:
    """The fast cores among those that the process may run on, or its CPU quota if that is less."""
    if cores is None:
        cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(os.cpu_count() or 1)
    return max(1, min([_fast_core_count(os.fspath(root), cores), *_quotas(os.fspath(root))]))


def _fast_core_count(root: str, cores: Collection[int]) -> int:
    """Every step waits for its slowest tile, so a core at under half the best one's speed is left out."""
    capacities: list[int] = []
    for core in cores:
        capacity = _integers(f"{root}/sys/devices/system/cpu/cpu{core}/cpu_capacity")
        if len(capacity) != 1:
            return len(cores)
        capacities += capacity
    best = max(capacities, default=0)
    return sum(2 * capacity >= best for capacity in capacities)


def _quotas(root: str) -> Iterator[int]:
    """The limit, in cores, of each control group above the process that has one."""
    groups = {"": "/", "cpu": "/"}  # by controller; version 2 names none
    for line in _text(f"{root}/proc/self/cgroup").splitlines():
        controllers, _, group = line.partition(":")[2].partition(":")
        groups.update(dict.fromkeys(controllers.split(","), group))
    for controller, files in (("", ["cpu.max"]), ("cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"])):
        parts = [part for part in groups[controller].split("/") if part]
        for depth in range(len(parts) + 1):
            folder = "/".join([root, "sys/fs/cgroup", controller, *parts[:depth]])
            numbers = [number for name in files for number in _integers(f"{folder}/{name}")]
            if len(numbers) == 2 and min(numbers) > 0:
                yield math.ceil(numbers[0] / numbers[1])


def _integers(path: str) -> list[int]:
    try:
        return [int(word) for word in _text(path).split()]
    except ValueError:  # such as "max", for no limit
        return []


def _text(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""
