"""Runs a model on images or arrays, and prints the top classes.

Given a folder, or several files for a model with one input, it prints a line of JSON for each file as
it goes. A bad file gets a line with its error, and the rest still run.
"""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from armnn_py.cli import flags, loading, outputs
from armnn_py.cli.console import EXPECTED_ERRORS, Console, explain
from armnn_py.cli.inputs import InputReader
from armnn_py.cli.labels import Labels
from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import Array

USAGE = "MODEL INPUT..."
EXAMPLE = "armnn-py run mobilenet_v2.tflite parrot.jpg --labels imagenet_labels.txt"


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_model(parser)
    flags.add_inputs(parser, "an image or .npy file for each input, one .npz file for all, or a folder")
    parser.add_argument("--labels", type=Path, metavar="FILE", help="class names (default: any in the model)")
    parser.add_argument("--top", type=flags.positive_int, default=5, metavar="N", help="classes to show (default: 5)")
    parser.add_argument(
        "--output", type=Path, metavar="FILE.npz", help="save every output; for many inputs, a folder to save them in"
    )
    parser.add_argument("--dequantize", action="store_true", help="save quantised outputs as real values")
    flags.add_json(parser)
    flags.add_optimizer(parser)


def execute(args: Namespace, console: Console) -> int:
    runner = _Runner(args, console)
    if any(path.is_dir() for path in args.inputs) or len(args.inputs) > 1 == len(runner.model.inputs):
        with redirect_stdout(sys.stderr):
            return _stream(runner, args, console)
    if args.output:
        flags.check_destination(args.output, [args.model, *args.inputs, *filter(None, [args.labels])])
    result = runner.report(*runner.run(args.inputs), args.output)
    if console.json:
        console.data(result)
        return 0
    for note in result["preparation"]:
        console.line(note)
    for summary in result["outputs"]:
        outputs.show(summary, console)
    return 0


class _Runner:
    def __init__(self, args: Namespace, console: Console) -> None:
        network = loading.read(args)
        self._args, self._reader = args, InputReader(network, args)
        embedded = network.metadata.get("labels")
        labels = Labels.read(args.labels) if args.labels else Labels(embedded, str(args.model)) if embedded else None
        self.model = loading.load(network, args, console)
        self._summarizer = outputs.Summarizer(self.model.outputs, labels, args.top, console.note)

    def run(self, paths: list[Path]) -> tuple[list[Array], list[str]]:
        sample = self._reader.read(paths)
        self.model.reset_state()
        return self.model.run(sample.arrays), sample.notes

    def report(self, arrays: list[Array], notes: list[str], destination: Path | None) -> dict[str, Any]:
        summaries = self._summarizer.summarize(arrays, labels_must_fit=self._args.labels is not None)
        if destination:
            outputs.save(destination, self.model.outputs, arrays, dequantize=self._args.dequantize)
        return {"preparation": notes, "outputs": summaries}


def _stream(runner: _Runner, args: Namespace, console: Console) -> int:
    files = [found for path in args.inputs for found in _find_files(path, args.output)]
    if not files:
        raise InvalidArgumentError(f"there are no files in {', '.join(map(str, args.inputs))}")
    if args.output:
        _check_output_folder(args.output, files)
    failures = 0
    for done, (path, name) in enumerate(files):
        console.progress(done / len(files), f"{done} of {len(files)} files, {failures} failed")
        try:
            arrays, notes = runner.run([path])
        except EXPECTED_ERRORS as error:
            failures += 1
            console.data({"file": str(path), "error": explain(error)})
            continue
        destination = args.output and args.output / f"{name}.npz"
        if destination:
            destination.parent.mkdir(parents=True, exist_ok=True)
        console.data({"file": str(path), **runner.report(arrays, notes, destination)})
    console.note(f"{len(files) - failures} of {len(files)} files ran" + f", {failures} failed" * bool(failures))
    return 1 if failures else 0


def _find_files(root: Path, results: Path | None) -> Iterator[tuple[Path, Path]]:
    """Each file and its name within `root`, leaving out hidden ones and the folder that results go to."""
    if not root.is_dir():
        yield root, Path(root.name)
        return
    unreadable: list[OSError] = []
    for folder, folders, names in os.walk(root, onerror=unreadable.append):
        wanted = [name for name in folders if not (results and Path(folder, name).resolve() == results.resolve())]
        folders[:] = sorted(name for name in wanted if not name.startswith("."))
        for name in sorted(name for name in names if not name.startswith(".")):
            yield Path(folder, name), Path(folder, name).relative_to(root)
    for error in unreadable:  # trying to read it puts it in the report
        yield Path(error.filename), Path(error.filename).relative_to(root)


def _check_output_folder(folder: Path, files: list[tuple[Path, Path]]) -> None:
    if folder.suffix == ".npz" or folder.is_file():
        raise InvalidArgumentError(f"with many inputs --output is a folder to put a file for each in, not {folder}")
    sources = {path.resolve() for path, _ in files}
    for name, count in Counter(name for _, name in files).items():
        destination = folder / f"{name}.npz"
        if count > 1:
            raise InvalidArgumentError(f"{count} inputs would all be saved as {destination}; run them separately")
        if destination.resolve() in sources:
            raise InvalidArgumentError(f"writing {destination} would replace an input; choose another --output folder")
