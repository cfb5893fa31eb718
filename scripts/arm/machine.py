"""Emulated Arm machines: Debian's Python for each unpacked in a folder, and this project built for it."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sys
import tomllib
import zlib
from pathlib import Path
from typing import NamedTuple

from scripts.arm import debian
from scripts.arm.commands import call

PROJECT = Path(__file__).resolve().parents[2]
WORK = PROJECT / "build" / "arm"

_TEST_PACKAGES = ("pytest", "hypothesis", "pillow")


class Machine(NamedTuple):
    name: str  # as uname and wheels give it
    debian_name: str
    triplet: str
    qemu: str
    from_debian: tuple[str, ...] = ()
    """Debian's packages for the requirements that have no wheel here: each is `python3-` and the start of a name."""

    def prepare(self) -> None:
        """Downloads the target's Python and its packages, unless that is done."""
        compiler = f"gcc-{self.triplet} libc6-dev-{self.debian_name}-cross"
        debian.require_tools({self.qemu: "qemu-user", f"{self.triplet}-gcc": compiler})
        dependencies = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]["dependencies"]
        requirements = [*dependencies, *_TEST_PACKAGES]
        stamp, wanted = self._folder / "prepared", f"{self._folder} {requirements}"
        if stamp.exists() and stamp.read_text() == wanted:
            return
        print(f"downloading Python for {self.name}", flush=True)
        shutil.rmtree(self._folder, ignore_errors=True)
        packages = ["python3", "libpython3-dev", "libstdc++6", "libatomic1"]
        debian.unpack(self.debian_name, [*packages, *(f"python3-{name}" for name in self.from_debian)], self._root)
        self._gather_headers_and_libraries()
        self._install_wheels([each for each in requirements if not each.startswith(self.from_debian)])
        modules = self._root / "usr/lib"
        call(sys.executable, "-m", "compileall", "-q", "-x/tests/", *modules.glob("python3*"), check=False)
        stamp.write_text(wanted)

    def build(self) -> Path:
        """Cross-builds the extension, lays out the package around it, and returns the extension's path."""
        python = self._python.name
        if python != f"python3.{sys.version_info.minor}":  # CMake wants headers of its interpreter's version
            raise SystemExit(f"the target has {python}: run make test-arm PYTHON={python} VENV=build/venv")
        print(f"building for {self.name}", flush=True)
        settings = {
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_SYSTEM_NAME": "Linux",
            "CMAKE_SYSTEM_PROCESSOR": self.name,
            "CMAKE_C_COMPILER": f"{self.triplet}-gcc",
            "Python_EXECUTABLE": sys.executable,  # runs Cython
            "Python_INCLUDE_DIR": self._root / "usr/include" / python,
        }
        definitions = [f"-D{name}={value}" for name, value in settings.items()]
        extra, package = os.getenv("CMAKE_ARGS", ""), self._folder / "package"
        folder = self._folder / f"cmake-{zlib.crc32(extra.encode()):x}"  # CMake would remember an earlier run's flags
        call("cmake", "-GNinja", "-S", PROJECT, "-B", folder, *definitions, *shlex.split(extra))
        call("cmake", "--build", folder)
        shutil.rmtree(package, ignore_errors=True)
        shutil.copytree(PROJECT / "src", package, ignore=shutil.ignore_patterns("kernels", "*.so", "__pycache__"))
        call("cmake", "--install", folder, "--prefix", package)
        call(sys.executable, "-m", "compileall", "-q", package)
        return next(package.rglob("_native*.so"))

    def launcher(self, name: str, cpu: str) -> Path:
        """A script that starts the target's Python on one CPU. It is also `sys.executable`, so children stay there."""
        script, folder = self._python.with_name(f"python-on-{name}"), self._folder
        environment = ["-E", f"PYTHONPATH={folder / 'package'}:{folder / 'wheels'}", "-E", "OPENBLAS_NUM_THREADS=1"]
        qemu = [self.qemu, "-cpu", cpu, "-L", str(folder / "libraries"), *environment, "-0", str(script)]
        script.write_text(f'#!/bin/sh\nexec {shlex.join([*qemu, str(self._python)])} "$@"\n')
        script.chmod(0o755)
        return script

    @property
    def _folder(self) -> Path:
        return WORK / self.name

    @property
    def _root(self) -> Path:
        return self._folder / "root"

    @property
    def _python(self) -> Path:
        return next(path for path in (self._root / "usr/bin").iterdir() if re.fullmatch(r"python3\.\d+", path.name))

    def _gather_headers_and_libraries(self) -> None:
        headers = self._root / "usr/include"
        shutil.copy(headers / self.triplet / self._python.name / "pyconfig.h", headers / self._python.name)
        # QEMU looks for every absolute path under its prefix first, so that holds the libraries and no more.
        libraries = self._folder / "libraries/lib" / self.triplet
        libraries.mkdir(parents=True)
        for folder in ("", "blas/", "lapack/"):
            for library in self._root.glob(f"**/lib/{self.triplet}/{folder}*.so*"):
                (libraries / library.name).symlink_to(library)
        loader = next(libraries.glob("ld-linux*"))
        (libraries.parent / loader.name).symlink_to(loader)

    def _install_wheels(self, requirements: list[str]) -> None:
        version = self._python.name.removeprefix("python")
        if version == "3.11" and "numpy" not in self.from_debian:
            requirements = [*requirements, "numpy==1.24.*"]  # as on Raspberry Pi OS; the host tests the newest
        tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, 37))]
        target = [f"--python-version={version}", *(f"--platform={tag}_{self.name}" for tag in tags)]
        install = [sys.executable, "-m", "pip", "install", "--only-binary=:all:", f"--target={self._folder / 'wheels'}"]
        call(*install, *target, *requirements)


AARCH64 = Machine("aarch64", "arm64", "aarch64-linux-gnu", "qemu-aarch64")
ARMV7 = Machine("armv7l", "armhf", "arm-linux-gnueabihf", "qemu-arm", from_debian=("numpy", "pil"))
