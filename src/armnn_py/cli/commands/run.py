"""Runs a model on images or arrays, and prints the top classes or detections.

Given a folder, or several files for a model with one input, it prints a line of JSON for each file as
it goes. A bad file gets a line with its error, and the rest still run.
"""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from armnn_py.cli import flags, loading, outputs
from armnn_py.cli.console import EXPECTED_ERRORS, Console, explain
from armnn_py.cli.detections import Detector, show_detections
from armnn_py.cli.inputs import InputReader, find_files
from armnn_py.cli.label_files import Readings, read_lines
from armnn_py.cli.labels import Labels
from armnn_py.cli.sources import Sources
from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import Array
from armnn_py.runtime.model import Model

USAGE = "MODEL INPUT..."
EXAMPLE = "armnn-py run mobilenet_v2.tflite parrot.jpg --labels imagenet_labels.txt"


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_model(parser)
    flags.add_inputs(parser, "an image or .npy file for each input, one .npz file for all, or a folder")
    parser.add_argument("--labels", type=Path, metavar="FILE", help="class names (default: any in the model)")
    parser.add_argument(
        "--top", type=flags.positive_int, default=5, metavar="N", help="classes or detections to show (default: 5)"
    )
    parser.add_argument(
        "--output", type=Path, metavar="FILE.npz", help="save every output; for many inputs, a folder to save them in"
    )
    parser.add_argument("--dequantize", action="store_true", help="save quantised outputs as real values")
    flags.add_json(parser)
    flags.add_cache(parser)
    flags.add_optimizer(parser)


def execute(args: Namespace, console: Console) -> int:
    runner = _Runner(args, console)
    has_several_samples = len(runner.model.inputs) == 1 and len(args.inputs) > 1
    if has_several_samples or any(path.is_dir() for path in args.inputs):
        with redirect_stdout(sys.stderr):
            return _stream(runner, args, console)
    if args.output:
        runner.sources.check_destination(args.output)
    arrays, notes = runner.run(args.inputs)
    result = runner.report(arrays, notes)
    if args.output:
        runner.save(arrays, args.output)
    if console.json:
        console.data(result)
        return 0
    for note in result["preparation"]:
        console.line(note)
    for summary in result["outputs"]:
        outputs.show(summary, console)
    if "detections" in result:
        show_detections(result["detections"], console)
    return 0


class _Runner:
    def __init__(self, args: Namespace, console: Console) -> None:
        self.model, network, self.sources = loading.load_outline(args, console)
        self._args, self._reader = args, InputReader(network, args)
        labels = Labels.read(args.labels) if args.labels else _embedded_labels(self.model, args.model)
        self._detector = Detector.of(self.model, labels, args, console.note)
        for_scores = None if self._detector else labels
        self._summarizer = outputs.Summarizer(self.model.outputs, for_scores, args.top, console.note)

    def run(self, paths: list[Path]) -> tuple[list[Array], list[str]]:
        sample = self._reader.read(paths)
        self.model.reset_state()
        return self.model.run(sample.arrays), sample.notes

    def report(self, arrays: list[Array], notes: list[str]) -> dict[str, Any]:
        summaries = self._summarizer.summarize(arrays, labels_must_fit=self._args.labels is not None)
        found = {"detections": self._detector.detections(arrays)} if self._detector else {}
        return {"preparation": notes, "outputs": summaries, **found}

    def save(self, arrays: list[Array], destination: Path) -> None:
        outputs.save(destination, self.model.outputs, arrays, dequantize=self._args.dequantize)


def _embedded_labels(model: Model, path: Path) -> Labels | None:
    if not (names := model.metadata.get("labels")):
        return None
    are_lines = model.metadata.get("labels_are_lines")  # of a file, which may number them
    return Labels(read_lines(names, path) if are_lines else Readings(by_id=dict(enumerate(names))), path)


def _stream(runner: _Runner, args: Namespace, console: Console) -> int:
    files = [found for path in args.inputs for found in find_files(path, args.output)]
    if not files:
        raise InvalidArgumentError(f"there are no files in {', '.join(map(str, args.inputs))}")
    runner.sources.add(path for path, _ in files)
    runner.sources.protect_from_debug_files(args.debug_to_file)
    if args.output:
        _prepare_output_folder(args.output, [name for _, name in files], runner.sources)
    failures = 0
    for done, (path, name) in enumerate(files):
        console.progress(done / len(files), f"{done} of {len(files)} files, {failures} failed")
        record = _run_one(runner, path, args.output and args.output / f"{name}.npz")
        if "error" in record:
            failures += 1
        console.data({"file": str(path), **record})
    console.note(f"{len(files) - failures} of {len(files)} files ran" + (f", {failures} failed" if failures else ""))
    return 1 if failures else 0


def _run_one(runner: _Runner, path: Path, destination: Path | None) -> dict[str, Any]:
    """Trouble with this file or its result goes in the record. Labels that fit no file end the command."""
    try:
        arrays, notes = runner.run([path])
    except EXPECTED_ERRORS as error:
        return {"error": explain(error)}
    record = runner.report(arrays, notes)
    try:
        if destination:
            destination.parent.mkdir(parents=True, exist_ok=True)
            runner.save(arrays, destination)
    except EXPECTED_ERRORS as error:
        return {"error": explain(error)}
    return record


def _prepare_output_folder(folder: Path, names: list[Path], sources: Sources) -> None:
    if folder.suffix == ".npz" or folder.is_file():
        raise InvalidArgumentError(f"with many inputs --output is a folder to put a file for each in, not {folder}")
    for name, count in Counter(names).items():
        destination = folder / f"{name}.npz"
        if count > 1:
            raise InvalidArgumentError(f"{count} inputs would all be saved as {destination}; run them separately")
        sources.protect_from(destination)
    folder.mkdir(parents=True, exist_ok=True)
