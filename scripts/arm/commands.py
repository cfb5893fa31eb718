"""Runs the tools that set a machine up."""

from __future__ import annotations

import shlex
import subprocess


def call(*command: object, check: bool = True) -> None:
    """Shows a command's output only if it fails."""
    words = [str(word) for word in command]
    result = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    if check and result.returncode:
        raise SystemExit(f"{result.stdout}\nfailed: {shlex.join(words)}")
