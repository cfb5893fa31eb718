"""Writes a model as a .armnn file, or as TOSA 1.0.

The formats have only static shapes: an open dimension takes --input-shape, or else the file's default.
An open batch defaults to 1.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from armnn_py.cli import flags, loading
from armnn_py.cli.console import Console, byte_size
from armnn_py.export import write_network
from armnn_py.export.edges import with_quantized_io
from armnn_py.graph import Network

USAGE = "MODEL [OUTPUT]"
EXAMPLE = "armnn-py convert detector.onnx detector.armnn --input-shape 1,3,320,320"


def add_arguments(parser: ArgumentParser) -> None:
    flags.add_model(parser)
    parser.add_argument("destination", nargs="?", type=Path, metavar="OUTPUT", help="default: MODEL with a new suffix")
    parser.add_argument("-o", "--output", type=Path, metavar="OUTPUT", help="the same, as a flag")
    parser.add_argument("--target", help="tosa, or 20.08 for Debian's Arm NN (default: the newest .armnn schema)")
    parser.add_argument(
        "--quantized-io", action="store_true", help="leave out the float ends of an 8-bit model, as an NPU needs"
    )


def execute(args: Namespace, console: Console) -> int:
    if args.destination and args.output:
        raise flags.UsageError(f"give one output, not {args.destination} and {args.output}")
    network, sources = loading.read(args)
    suffix = ".tosa" if args.target == "tosa" else ".armnn"
    destination = args.destination or args.output or args.model.with_suffix(suffix)
    if not (args.destination or args.output) and destination.exists():
        raise flags.UsageError(f"{destination} exists; to replace it, name it as the output")
    sources.check_destination(destination)
    shapes = loading.settled_shapes(network, loading.input_shapes(network, args))
    written = with_quantized_io(network) if args.quantized_io else network
    write_network(written, destination, target=args.target, input_shapes=shapes)
    for layer, shape in zip(network.inputs, shapes, strict=True):
        if not layer.output.info.is_static:
            console.note(f"input {layer.name!r} is now fixed at {list(shape)}")
    if args.quantized_io:
        _note_types(written, console)
    if destination.is_file():
        console.line(f"wrote {destination} ({byte_size(destination.stat().st_size)})")
    return 0


def _note_types(network: Network, console: Console) -> None:
    """A TOSA file does not hold the scales, and its user needs them."""
    for layer in (*network.inputs, *network.outputs):
        info = (layer.outputs or layer.inputs)[0].info
        coding = f", {info.quantization}" if info.quantization else ""
        console.note(f"{layer.type.lower()} {layer.name!r} is {info.dtype}{coding}")
