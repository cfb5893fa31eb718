"""From the shared flags to a network, its input shapes and a model."""

from __future__ import annotations

import shlex
from argparse import Namespace
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from armnn_py.cli.console import Console
from armnn_py.cli.flags import optimizer_options
from armnn_py.cli.sources import Sources
from armnn_py.errors import InvalidArgumentError
from armnn_py.graph import OPEN, Network, Shape
from armnn_py.graph.tensor import fits
from armnn_py.optimizer.input_shapes import default_shape
from armnn_py.runtime.model import Model, outline_of

if TYPE_CHECKING:
    from armnn_py.optimizer.report import PassProfile


def read(args: Namespace, *, stand_in_for_unsupported: bool = False) -> tuple[Network, Sources]:
    """The network, and the files that the command reads and so must not overwrite."""
    from armnn_py.formats import read_with_files
    from armnn_py.optimizer.interface import choose_interface

    network, files = read_with_files(
        args.model, signature=args.signature, stand_in_for_unsupported=stand_in_for_unsupported
    )
    choose_interface(network, **_interface(args))
    return network, _sources(files, args)


def load_outline(args: Namespace, console: Console) -> tuple[Model, Network, Sources]:
    """As `read` and `load`, but the network may have only the inputs, since a model from the cache is not read."""
    if args.signature is not None or args.profiling_enabled:
        network, sources = read(args)
        return load(network, args, console), network, sources
    model = Model(args.model, **_settings(args), **_interface(args))
    network, files = outline_of(model)
    return model, network, _sources(map(Path, files), args)


def _interface(args: Namespace) -> dict[str, Any]:
    if len(state := dict(args.state)) < len(args.state):
        raise InvalidArgumentError("--state is given twice for one input")
    shapes = {name: shape for name, shape in args.input_shape if name in state}
    return {"outputs": args.outputs, "state": state or None, "input_shapes": shapes or None}


def _settings(args: Namespace) -> dict[str, Any]:
    cache = getattr(args, "cache", "")
    return {"threads": args.threads, "backends": args.backends, "options": optimizer_options(args), "cache": cache}


def _sources(files: Iterable[Path], args: Namespace) -> Sources:
    given = vars(args)
    sources = Sources(filter(None, [*files, *given.get("inputs", ()), given.get("labels")]))
    sources.protect_from_debug_files(given.get("debug_to_file", False))
    return sources


def input_shapes(network: Network, args: Namespace) -> list[Shape | None]:
    """The shape that --input-shape gives each input. Shapes without a name go to the inputs in order."""
    names = [layer.name for layer in network.inputs]
    shapes: list[Shape | None] = [None] * len(names)
    states = dict(args.state)
    for position, (name, shape) in enumerate(each for each in args.input_shape if each[0] not in states):
        if (position >= len(names)) if name is None else (name not in names):
            problem = "is given too often" if name is None else f"names {name!r}"
            raise InvalidArgumentError(f"--input-shape {problem}; the inputs are: {', '.join(map(repr, names))}")
        index = position if name is None else names.index(name)
        declared = network.inputs[index].output.info
        if shapes[index] is not None:
            raise InvalidArgumentError(f"--input-shape is given twice for input {names[index]!r}")
        if not fits(shape, declared.shape):
            raise InvalidArgumentError(
                f"input {names[index]!r} is {declared}, so it cannot take shape {list(shape)}: only a -1 can change"
            )
        shapes[index] = shape
    return shapes


def settled_shapes(network: Network, shapes: Sequence[Shape | None]) -> list[Shape]:
    """Fills in default sizes. An open batch becomes 1; any other size without a default is an error."""
    settled, wanted = [], []
    for layer, given in zip(network.inputs, shapes, strict=True):
        declared = layer.output.info.shape
        if given is None and declared is None:
            wanted.append(f"{layer.name}=SIZES")
            continue
        shape = default_shape(layer) if given is None else given
        unset = [axis for axis, size in enumerate(declared or ()) if axis > 0 and size == OPEN and shape[axis] == 1]
        if given is None and unset:
            wanted.append(f"{layer.name}={','.join('N' if axis in unset else str(n) for axis, n in enumerate(shape))}")
        settled.append(shape)
    if wanted:
        flags = " ".join(f"--input-shape {shlex.quote(each)}" for each in wanted)
        raise InvalidArgumentError(f"the model leaves some sizes of its inputs open; choose them with {flags}")
    return settled


def load(network: Network, args: Namespace, console: Console) -> Model:
    if args.profiling_enabled:  # a Model keeps no profile of its passes
        from armnn_py.optimizer.pipeline import optimize

        optimized = optimize(network, args.backends, optimizer_options(args), input_shapes=input_shapes(network, args))
        report_passes(optimized.profile, console)
    return Model(network, **_settings(args))


def report_passes(passes: Sequence[PassProfile], console: Console) -> None:
    for each in passes:
        changes = "".join(f", {change} x {count}" for change, count in each.changes.items())
        console.note(f"pass {each.name}: {each.seconds * 1e3:.2f} ms{changes}")


def conditions(model: Model, args: Namespace) -> dict[str, object]:
    """What a timing depends on, to report beside it."""
    from armnn_py.backends.accelerated import instruction_set

    return {
        "model": str(args.model),
        "backends": args.backends,
        "threads": model.threads,
        "instruction_set": instruction_set(),
    }


def conditions_line(facts: dict[str, object]) -> str:
    return f"{facts['model']}: {facts['threads']} thread(s), instruction set {facts['instruction_set']}"
