"""Gets Debian's packages: tools for this machine, and files of another architecture."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from scripts.arm.commands import call


def require_tools(packages_by_tool: Mapping[str, str]) -> None:
    if not shutil.which("apt-get"):
        raise SystemExit("this needs Debian 12 or later, for its Arm packages; on an Arm machine, use make test")
    missing = " ".join(packages for tool, packages in packages_by_tool.items() if not shutil.which(tool))
    install = f"apt-get install --yes --no-install-recommends {missing}"
    if missing and os.geteuid() != 0:
        raise SystemExit(f"QEMU or a cross compiler is missing; first run: sudo {install}")
    if missing:
        print(install, flush=True)
        call("apt-get", "update", check=False)
        call(*install.split())


def unpack(architecture: str, names: Sequence[str], root: Path) -> None:
    """Uses this machine's apt sources as if it were an empty one of that architecture. Its own state is untouched."""
    state = root.with_name("apt")
    for folder in (state / "lists/partial", state / "archives/partial", root):
        folder.mkdir(parents=True)
    (state / "status").touch()
    options = {
        "APT::Architecture": architecture,
        "APT::Architectures": architecture,
        "APT::Sandbox::User": "root",
        "Dir::State": state,
        "Dir::State::status": state / "status",
        "Dir::Cache": state,
    }
    # A system's hooks after an update work on its own cache.
    (state / "config").write_text("#clear APT::Update;\n" + "".join(f'{k} "{v}";\n' for k, v in options.items()))
    apt = ("apt-get", "--config-file", state / "config", "--yes")
    call(*apt, "update", check=False)  # some source may have nothing for that architecture
    call(*apt, "install", "--download-only", "--no-install-recommends", *names)
    for package in (state / "archives").glob("*.deb"):
        call("dpkg-deb", "--extract", package, root)
    shutil.rmtree(state)
