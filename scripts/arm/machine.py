"""An emulated aarch64 machine: Debian's arm64 Python unpacked in a folder, and this project built for it."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import zlib
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
WORK = PROJECT / "build" / "arm"

_ROOT, _WHEELS, _PACKAGE = WORK / "root", WORK / "wheels", WORK / "package"
_HOST_TOOLS = {"qemu-aarch64": "qemu-user", "aarch64-linux-gnu-gcc": "gcc-aarch64-linux-gnu libc6-dev-arm64-cross"}
_TEST_PACKAGES = ("pytest", "hypothesis", "pillow")


def call(*command: object, check: bool = True) -> None:
    """Shows a command's output only if it fails."""
    words = [str(word) for word in command]
    result = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    if check and result.returncode:
        raise SystemExit(f"{result.stdout}\nfailed: {shlex.join(words)}")


def prepare() -> None:
    """Downloads the target's Python and its packages, unless that is done."""
    _require_host_tools()
    dependencies = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["dependencies"]
    stamp, wanted = WORK / "prepared", f"{WORK} {dependencies} {_TEST_PACKAGES}"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print("downloading Python for aarch64", flush=True)
    shutil.rmtree(WORK, ignore_errors=True)
    _unpack_debian_packages("python3", "libpython3-dev", "libstdc++6")
    version = _python().name.removeprefix("python")
    oldest = ["numpy==1.24.*"] if version == "3.11" else []  # as on Raspberry Pi OS; the host tests the newest
    platforms = [f"--platform=manylinux_2_{minor}_aarch64" for minor in range(17, 37)]
    target = [f"--target={_WHEELS}", f"--python-version={version}", "--platform=manylinux2014_aarch64", *platforms]
    call(
        sys.executable, "-m", "pip", "install", "--only-binary=:all:", *target, *dependencies, *oldest, *_TEST_PACKAGES
    )
    call(sys.executable, "-m", "compileall", "-q", _python().parents[1] / "lib" / _python().name, check=False)
    stamp.write_text(wanted)


def build() -> Path:
    """Cross-builds the extension, lays out the package around it, and returns the extension's path."""
    if _python().name != f"python3.{sys.version_info.minor}":  # CMake wants headers of its interpreter's version
        raise SystemExit(f"the target has {_python().name}: run make test-arm PYTHON={_python().name} VENV=build/venv")
    print("building for aarch64", flush=True)
    settings = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",
        "CMAKE_C_COMPILER": "aarch64-linux-gnu-gcc",
        "Python_EXECUTABLE": sys.executable,  # runs Cython
        "Python_INCLUDE_DIR": _ROOT / "usr/include" / _python().name,
    }
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    extra = os.getenv("CMAKE_ARGS", "")
    folder = WORK / f"cmake-{zlib.crc32(extra.encode()):x}"  # CMake would remember the flags of an earlier run
    call("cmake", "-GNinja", "-S", PROJECT, "-B", folder, *definitions, *shlex.split(extra))
    call("cmake", "--build", folder)
    shutil.rmtree(_PACKAGE, ignore_errors=True)
    shutil.copytree(PROJECT / "src", _PACKAGE, ignore=shutil.ignore_patterns("kernels", "*.so", "__pycache__"))
    call("cmake", "--install", folder, "--prefix", _PACKAGE)
    call(sys.executable, "-m", "compileall", "-q", _PACKAGE)
    return next(_PACKAGE.rglob("_native*.so"))


def launcher(name: str, cpu: str) -> Path:
    """A script that starts the target's Python on one CPU. It is also `sys.executable`, so children stay there."""
    script = _python().with_name(f"python-on-{name}")
    environment = ["-E", f"PYTHONPATH={_PACKAGE}:{_WHEELS}", "-E", "OPENBLAS_NUM_THREADS=1"]
    qemu = ["qemu-aarch64", "-cpu", cpu, "-L", str(WORK / "libraries"), *environment, "-0", str(script), str(_python())]
    script.write_text(f'#!/bin/sh\nexec {shlex.join(qemu)} "$@"\n')
    script.chmod(0o755)
    return script


def _python() -> Path:
    return next(path for path in (_ROOT / "usr/bin").iterdir() if re.fullmatch(r"python3\.\d+", path.name))


def _require_host_tools() -> None:
    if not shutil.which("apt-get"):
        raise SystemExit("this needs Debian 12 or later, for its arm64 packages; on an Arm machine, use make test")
    missing = " ".join(packages for tool, packages in _HOST_TOOLS.items() if not shutil.which(tool))
    install = f"apt-get install --yes --no-install-recommends {missing}"
    if missing and os.geteuid() != 0:
        raise SystemExit(f"QEMU or the cross compiler is missing; first run: sudo {install}")
    if missing:
        print(install, flush=True)
        call("apt-get", "update", check=False)
        call(*install.split())


def _unpack_debian_packages(*names: str) -> None:
    """Uses this machine's apt sources as if it were an empty arm64 one. The machine's own state is untouched."""
    state = WORK / "apt"
    for folder in (state / "lists/partial", state / "archives/partial", _ROOT):
        folder.mkdir(parents=True)
    (state / "status").touch()
    options = {
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
        "APT::Sandbox::User": "root",
        "Dir::State": state,
        "Dir::State::status": state / "status",
        "Dir::Cache": state,
    }
    # A system's hooks after an update work on its own cache.
    (state / "config").write_text("#clear APT::Update;\n" + "".join(f'{k} "{v}";\n' for k, v in options.items()))
    apt = ("apt-get", "--config-file", state / "config", "--yes")
    call(*apt, "update", check=False)  # some source may have nothing for arm64
    call(*apt, "install", "--download-only", "--no-install-recommends", *names)
    for package in (state / "archives").glob("*.deb"):
        call("dpkg-deb", "--extract", package, _ROOT)
    shutil.rmtree(state)

    headers = _ROOT / "usr/include"
    shutil.copy(headers / "aarch64-linux-gnu" / _python().name / "pyconfig.h", headers / _python().name)
    # QEMU looks for every absolute path under its prefix first, so that holds the libraries and no more.
    libraries = WORK / "libraries/lib"
    (libraries / "aarch64-linux-gnu").mkdir(parents=True)
    for library in _ROOT.glob("**/lib/aarch64-linux-gnu/*.so*"):
        (libraries / "aarch64-linux-gnu" / library.name).symlink_to(library)
    (libraries / "ld-linux-aarch64.so.1").symlink_to("aarch64-linux-gnu/ld-linux-aarch64.so.1")
