"""The C thread pool, compiled alone with the scenarios beside this file, and with ThreadSanitizer where that works."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

SCENARIOS = Path(__file__).with_name("scenarios.c")
KERNELS = Path(__file__).parents[2] / "src" / "kernels"
COMPILER = shlex.split(os.environ.get("CC", "cc"))
# The sanitizer would otherwise forbid threads in a forked child, and wait a second at exit.
ENVIRONMENT = {**os.environ, "TSAN_OPTIONS": "halt_on_error=1:die_after_fork=0:atexit_sleep_ms=0"}

pytestmark = pytest.mark.skipif(not (shutil.which(COMPILER[0]) and KERNELS.is_dir()), reason="compiles the pool")


def run(*command):
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, timeout=600)


@pytest.fixture(scope="module", params=["-fno-sanitize=all", "-fsanitize=thread"])
def program(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pool")
    path, empty = folder / "scenarios", folder / "empty.c"
    empty.write_text("int main(void) { return 0; }")
    if run(*COMPILER, request.param, empty, "-o", path).returncode or run(path).returncode:
        pytest.skip(f"{request.param} does not work here")
    sources = SCENARIOS, KERNELS / "plan" / "pool.c"
    flags = request.param, "-O2", "-g", "-pthread", f"-I{KERNELS}", "-include", SCENARIOS.with_name("preemption.h")
    built = run(*COMPILER, *flags, *sources, "-o", path, "-lm")
    assert built.returncode == 0, built.stderr
    return path


@pytest.mark.parametrize("scenario", re.findall(r"SCENARIO\((\w+)\);", SCENARIOS.read_text()))
def test_scenario(program, scenario):
    finished = run(program, scenario)
    assert (finished.returncode, finished.stderr) == (0, "")
