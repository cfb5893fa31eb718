"""Makes an 8-bit .armnn file of a float model, from samples of its inputs.

Give a few dozen inputs like those that the model will get, scaled as it expects them. Layers that 8 bits
would ruin stay in float, and are listed. The inputs and outputs stay as they are.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from armnn_py.cli import flags, loading
from armnn_py.cli.console import Console, byte_size
from armnn_py.cli.images import UnknownFileError
from armnn_py.cli.inputs import InputReader, blaming, find_files
from armnn_py.errors import InvalidArgumentError
from armnn_py.export import write_network
from armnn_py.export.armnn import to_armnn
from armnn_py.graph import Array, Network
from armnn_py.graph.tensor import fits
from armnn_py.quantizer import DEFAULT_TOLERANCE, quantize
from armnn_py.quantizer.samples import checked_sample
from armnn_py.runtime.arguments import Binding

USAGE = "MODEL SAMPLE... -o OUTPUT"
EXAMPLE = "armnn-py quantize model.onnx photos/ -o small.armnn --mean 127.5 --std 127.5"


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_model(parser)
    flags.add_inputs(parser, "images, .npy or .npz files, or folders of them; an array may stack many samples")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUTPUT", help="the .armnn file to write")
    parser.add_argument(
        "--tolerance",
        type=float,
        default=DEFAULT_TOLERANCE,
        metavar="ERROR",
        help=f"the most that one 8-bit layer may move the results, over their spread (default: {DEFAULT_TOLERANCE})",
    )
    parser.add_argument("--keep-float", action="append", default=[], metavar="LAYER", help="may be repeated")
    flags.add_json(parser)


def execute(args: Namespace, console: Console) -> int:
    if args.output.suffix.lower() in (".tflite", ".onnx", ".tosa"):
        raise flags.UsageError(f"quantize writes only the .armnn format, so the output cannot be {args.output}")
    if not args.inputs:
        raise flags.UsageError("there are no samples: give a folder of images or .npy files like the model's inputs")
    network, sources = loading.read(args)
    files = [path for root in args.inputs for path, _ in find_files(root)]
    sources.add(files)
    sources.check_destination(args.output)
    reader = _SampleReader(network, args, console)
    samples = chain.from_iterable(reader.read(files))
    first = next(samples)
    to_armnn(network, None, [array.shape for array in first])  # what no file can hold is refused before the work
    small = quantize(
        network,
        chain([first], samples),
        tolerance=args.tolerance,
        keep_float=args.keep_float,
        progress=lambda stage, done, total: console.progress(done / total, f"{stage}: {done} of {total}"),
    )
    write_network(small, args.output, input_shapes=loading.input_shapes(network, args))
    report = {
        "preparation": reader.notes,
        **small.metadata["quantization"],
        "output": str(args.output),
        "bytes": args.output.stat().st_size,
    }
    if console.json:
        console.data(report)
    else:
        _show(report, console)
    return 0


class _SampleReader:
    """`notes` say how the first image was prepared."""

    def __init__(self, network: Network, args: Namespace, console: Console) -> None:
        self._network, self._args, self._console = network, args, console
        self._reader, self._inputs = InputReader(network, args), [Binding.of(layer) for layer in network.inputs]
        self.notes: list[str] = []

    def read(self, files: Sequence[Path]) -> Iterator[list[list[Array]]]:
        """The samples of each file. A folder may hold other things too, such as its labels."""
        skipped = 0
        for done, path in enumerate(files):
            self._console.progress(done / len(files), f"reading samples: {done} of {len(files)} files")
            try:
                yield self._read_file(path)
            except UnknownFileError as error:
                if path in self._args.inputs:
                    raise
                self._console.note(f"skipped {error}")
                skipped += 1
        if skipped == len(files):
            raise InvalidArgumentError(f"there are no samples in {', '.join(map(str, self._args.inputs))}")

    def _read_file(self, path: Path) -> list[list[Array]]:
        arrays, notes = self._reader.read([path])
        if notes and not self.notes:
            # The file has one size, and the first photo's is no reason to choose it.
            loading.settled_shapes(self._network, loading.input_shapes(self._network, self._args))
            self.notes = notes
        with blaming(path):
            return [checked_sample(sample, self._inputs) for sample in self._unstacked(arrays)]

    def _unstacked(self, arrays: list[Array]) -> list[list[Array]]:
        pairs = list(zip(arrays, self._inputs, strict=True))
        counts = {array.shape[0] if array.ndim else 0 for array in arrays}
        if all(fits(array.shape, info.shape) for array, info in pairs) or len(counts) > 1 or 0 in counts:
            return [arrays]
        stacks = [array if fits(array.shape[1:], info.shape) else array[:, None] for array, info in pairs]
        if not all(fits(stack.shape[1:], info.shape) for stack, info in zip(stacks, self._inputs, strict=True)):
            return [arrays]
        return [list(sample) for sample in zip(*stacks, strict=True)]


def _show(report: dict[str, Any], console: Console) -> None:
    for note in report["preparation"]:
        console.line(note)
    console.line(f"{report['quantized_products']} of {report['products']} convolutions and dense layers run in 8 bits")
    if kept := report["float_layers"]:
        rows = [
            (
                f"{row['error']:.3f}" if row["error"] else "",
                row["reason"],
                row["weights"] or "",
                row["type"],
                row["name"],
            )
            for row in kept
        ]
        console.line("these layers stay in float:")
        console.table((">error in 8 bits", "reason", "weights", "type", "layer"), rows)
    for name, error in report["errors"].items():
        console.line(f"output {name!r}: error {error:.3g} on {report['samples']} sample(s)")
    console.line(f"wrote {report['output']} ({byte_size(report['bytes'])})")
