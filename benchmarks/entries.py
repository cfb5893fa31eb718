"""The models that a command line names."""

from __future__ import annotations

import argparse
import re
from pathlib import Path
from typing import NamedTuple

import armnn_py as ann
from armnn_py.cli.flags import named_shape
from armnn_py.cli.inputs import random_inputs
from armnn_py.graph import Shape
from benchmarks.engines import ENGINES, OURS
from benchmarks.job import Job
from benchmarks.models import BUILDERS, PROGRAMS

BUILT_IN = [*BUILDERS, *PROGRAMS]


class Entry(NamedTuple):
    """A user's file, or the name of a built-in model."""

    path: Path
    shapes: tuple[Shape, ...] = ()
    is_built_in: bool = False

    def job(self, scratch: Path) -> Job:
        """A built-in model is written in `scratch`."""
        path = self.path
        if self.is_built_in:
            path = scratch / path.name
            if path.name in PROGRAMS:
                return PROGRAMS[path.name](path)
            path.write_bytes(BUILDERS[path.name]())
        return Job(path, [random_inputs(ann.read_network(path), self.shapes)])

    def full_name(self) -> str:
        return "@".join([str(self.path), *(",".join(map(str, shape)) for shape in self.shapes)])


def find_entries(text: str) -> list[Entry]:
    """`text` is a folder, a file with perhaps a shape after each `@`, or a built-in model's name."""
    if text in BUILT_IN and not Path(text).exists():
        return [Entry(Path(text), is_built_in=True)]
    name, *shapes = [text] if Path(text).exists() else re.split(r"@(?=[\d,x@]+$)", text)
    path = Path(name).absolute()
    if path.is_file():
        return [Entry(path, tuple(named_shape(shape)[1] for shape in shapes))]
    found = [Entry(each) for each in sorted(path.iterdir()) if each.suffix in ENGINES[OURS].formats]
    if not found:
        raise argparse.ArgumentTypeError(f"there are no models in {name}")
    return found
