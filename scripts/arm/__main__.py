"""Cross-builds for aarch64 and ARMv7, and tests on emulated cores. Unknown arguments go to pytest."""

from __future__ import annotations

import argparse
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from scripts.arm import same_bytes
from scripts.arm.machine import AARCH64, ARMV7, PROJECT, WORK, Machine


class Core(NamedTuple):
    machine: Machine
    qemu_cpu: str
    instruction_set: str  # the one that must be chosen there
    tests: tuple[str, ...] = ("tests/accelerated", "tests/runtime/test_model.py")


# Slowest to test first.
CORES = {
    "v1": Core(AARCH64, "max,sve=off,sme=off,pauth=off", "i8mm"),  # QEMU 7 has no Neoverse V1, only its extensions
    "a76": Core(AARCH64, "cortex-a76", "dotprod"),
    "a7": Core(ARMV7, "cortex-a7", "armv7"),
    "a53": Core(AARCH64, "cortex-a53", "neon"),
    "a72": Core(AARCH64, "cortex-a72", "neon", tests=()),  # it has the same instructions as a53
    "vfp": Core(ARMV7, "cortex-a7,neon=off", "portable", tests=()),  # a7 tests these kernels too
}

_RECORDINGS = WORK / "recordings"
_LARGEST_PAGE = 64 * 1024


def main() -> int:
    parser = argparse.ArgumentParser(prog="make test-arm ARGS=", description=__doc__, allow_abbrev=False)
    parser.add_argument("--core", action="append", choices=CORES, help="default: all")
    args, pytest_args = parser.parse_known_args()
    names = args.core or list(CORES)
    for machine in dict.fromkeys(CORES[name].machine for name in names):
        machine.prepare()
        _check_alignment(machine, machine.build())
    same_bytes.record(_RECORDINGS)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda name: _test_on(name, pytest_args or list(CORES[name].tests)), names))
    return 0 if all(passed) else 1


def _check_alignment(machine: Machine, library: Path) -> None:
    """A library whose segments are aligned to less than the page size does not load."""
    segments = subprocess.check_output([f"{machine.triplet}-readelf", "--segments", "--wide", library], text=True)
    alignments = [int(line.split()[-1], 16) for line in segments.splitlines() if line.lstrip().startswith("LOAD")]
    if min(alignments) < _LARGEST_PAGE:
        raise SystemExit(f"{library.name} has LOAD segments aligned to {alignments}, not to 64 KB")
    print(f"{library.name}: {len(alignments)} LOAD segments aligned to 64 KB", flush=True)


def _test_on(name: str, pytest_args: list[str]) -> bool:
    core = CORES[name]
    python = core.machine.launcher(name, core.qemu_cpu)
    # A core compares its own instruction set with the one before, which an older core has compared with the rest.
    environment = {"ARMNN_PY_TEST_EXAMPLES": "3", "ARMNN_PY_TEST_BEST_SETS": "2", **os.environ, "ARMNN_PY_ISA": ""}
    steps = [["scripts.arm.same_bytes", str(_RECORDINGS), core.instruction_set]]
    if pytest_args:
        temporary = f"--basetemp={WORK / f'tmp-{name}'}"
        steps.append(["pytest", "-q", "--maxfail=3", "-p", "no:cacheprovider", temporary, *pytest_args])
    passed = True
    for step in steps:
        command = [str(python), "-m", *step]
        result = subprocess.run(command, cwd=PROJECT, env=environment, capture_output=True, text=True)
        if result.returncode:
            passed = False
            print(f"{result.stdout}{result.stderr}{name}: {step[0]} FAILED with status {result.returncode}", flush=True)
        else:
            print(f"{name} ({core.instruction_set}): {result.stdout.splitlines()[-1]}", flush=True)
    return passed


if __name__ == "__main__":
    raise SystemExit(main())
