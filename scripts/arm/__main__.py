"""Cross-builds for aarch64 and tests on emulated cores. Arguments that it does not know go to pytest."""

from __future__ import annotations

import argparse
import os
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from scripts.arm import machine, same_bytes


class Core(NamedTuple):
    qemu_cpu: str
    instruction_set: str  # the one that must be chosen there


# Slowest to test first.
CORES = {
    "v1": Core("max,sve=off,sme=off,pauth=off", "i8mm"),  # QEMU 7 has no Neoverse V1, so: a core with its extensions
    "a76": Core("cortex-a76", "dotprod"),
    "a72": Core("cortex-a72", "neon"),
    "a53": Core("cortex-a53", "neon"),
}
TESTS = ("tests/accelerated", "tests/runtime/test_model.py")

_RECORDINGS = machine.WORK / "recordings"
_LARGEST_PAGE = 64 * 1024
_PT_LOAD = 1


def main() -> int:
    parser = argparse.ArgumentParser(prog="make test-arm ARGS=", description=__doc__, allow_abbrev=False)
    parser.add_argument("--core", action="append", choices=CORES, help="default: all")
    args, pytest_args = parser.parse_known_args()
    machine.prepare()
    _check_alignment(machine.build())
    same_bytes.record(_RECORDINGS)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda name: _test_on(name, pytest_args or list(TESTS)), args.core or CORES))
    return 0 if all(passed) else 1


def _check_alignment(library: Path) -> None:
    """A library whose segments are aligned to less than the page size does not load."""
    content = library.read_bytes()
    table, entry_size, count = struct.unpack_from("<32xQ14xHH", content)
    headers = [struct.unpack_from("<I44xQ", content, table + index * entry_size) for index in range(count)]
    alignments = [alignment for kind, alignment in headers if kind == _PT_LOAD]
    if min(alignments) < _LARGEST_PAGE:
        raise SystemExit(f"{library.name} has LOAD segments aligned to {alignments}, not to 64 KB")
    print(f"{library.name}: {len(alignments)} LOAD segments aligned to 64 KB", flush=True)


def _test_on(name: str, pytest_args: list[str]) -> bool:
    core = CORES[name]
    python = machine.launcher(name, core.qemu_cpu)
    environment = {"ARMNN_PY_TEST_EXAMPLES": "3", **os.environ, "ARMNN_PY_ISA": ""}
    steps = (
        ["scripts.arm.same_bytes", str(_RECORDINGS), core.instruction_set],
        [
            "pytest",
            "-q",
            "--maxfail=3",
            "-p",
            "no:cacheprovider",
            f"--basetemp={machine.WORK / f'tmp-{name}'}",
            *pytest_args,
        ],
    )
    passed = True
    for step in steps:
        command = [str(python), "-m", *step]
        result = subprocess.run(command, cwd=machine.PROJECT, env=environment, capture_output=True, text=True)
        if result.returncode:
            passed = False
            print(f"{result.stdout}{result.stderr}{name}: {step[0]} FAILED with status {result.returncode}", flush=True)
        else:
            print(f"{name} ({core.instruction_set}): {result.stdout.splitlines()[-1]}", flush=True)
    return passed


if __name__ == "__main__":
    raise SystemExit(main())
