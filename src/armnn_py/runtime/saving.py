"""Writing a network as a .armnn file."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from armnn_py.errors import InvalidArgumentError, UnsupportedError
from armnn_py.graph import Network
from armnn_py.optimizer.garbage import collect_once_afterwards
from armnn_py.optimizer.input_shapes import InputShapes, bind_input_shapes
from armnn_py.optimizer.passes import CANONICAL_PASSES, resolve_shapes
from armnn_py.optimizer.staging import blocked_layers
from armnn_py.optimizer.validation import validate
from armnn_py.options import OptimizerOptions, ShapeInferenceMethod

_LENIENT = OptimizerOptions(shape_inference_method=ShapeInferenceMethod.INFER_AND_VALIDATE, allow_expanded_dims=True)


def write_network(
    network: Network,
    path: str | os.PathLike[str],
    *,
    target: str | None = None,
    input_shapes: InputShapes | None = None,
) -> None:
    """Writes a .armnn file in the newest schema, or with `target="20.08"` for that Arm NN.

    The format has no open dimensions: they take `input_shapes`, or else the file's default, or 1.
    The file appears whole or not at all.
    """
    if not isinstance(network, Network):
        raise InvalidArgumentError(f"write_network takes a Network, not {type(network).__name__}")
    if not isinstance(path, str | os.PathLike):
        raise InvalidArgumentError(f"write_network writes to a path, not to {type(path).__name__}")
    with collect_once_afterwards():
        data = _serialize(network, target, input_shapes)
    write_atomically(Path(path), data)


def write_atomically(path: Path, data: bytes) -> None:
    """Replaces a file, through any link to it and with its permissions, only once the new one is on disk."""
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced, and a folder refuses
        path.write_bytes(data)
        return
    destination = path.resolve()
    temporary = destination.with_name(f".armnn-py-{os.urandom(8).hex()}.tmp")
    try:
        with temporary.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        with suppress(OSError):
            temporary.chmod(destination.stat().st_mode)
        temporary.replace(destination)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def _serialize(network: Network, target: str | None, input_shapes: InputShapes | None) -> bytes:
    """Writes the layers as they are if the format can hold them, and else in their canonical forms."""
    from armnn_py.formats.armnn import serialize

    resolved = network.copy()
    validate(resolved, _LENIENT)
    bind_input_shapes(resolved, input_shapes)
    if all(slot.info.is_static for layer in network for slot in layer.outputs) and not blocked_layers(network):
        with suppress(UnsupportedError):
            return serialize(network, target)
    resolved.prune()
    for _, run in CANONICAL_PASSES:
        run(resolved)
    resolve_shapes(resolved)
    for layer in blocked_layers(resolved):
        raise UnsupportedError(f"a .armnn file holds only static shapes, but those of {layer} depend on computed data")
    return serialize(resolved, target)
