"""Loading without the cache: reads, optimises and compiles a model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from armnn_py.graph import Network
from armnn_py.graph.metadata import read_entries
from armnn_py.lazy import Shelved, shelved
from armnn_py.optimizer.garbage import collect_once_afterwards
from armnn_py.optimizer.input_shapes import InputShapes
from armnn_py.optimizer.pipeline import Pipeline
from armnn_py.optimizer.settings import Settings
from armnn_py.runtime.arguments import Binding
from armnn_py.runtime.blueprint import Blueprint
from armnn_py.runtime.tracing import specialize
from armnn_py.runtime.weights import take_over_constants

if TYPE_CHECKING:
    from armnn_py.formats import Source
    from armnn_py.runtime.model import Parts


def compile_source(
    parts: Parts,
    source: Source | Network,
    settings: Settings,
    input_shapes: InputShapes | None,
    outputs: Sequence[str] | None,
    state: Mapping[str, str] | None,
) -> list[str]:
    """Fills in the parts, and gives the files that were read."""
    network, files = _read(source)
    shapes, pipeline = {}, Pipeline(settings)
    if any(each is not None for each in (input_shapes, outputs, state)):
        from armnn_py.optimizer.interface import choose_interface

        shapes = choose_interface(network, outputs, state, input_shapes)
    pipeline.canonicalize(network)
    if shapes:
        for layer, shape in shapes.items():
            layer.output.info = layer.output.info.with_shape(shape)
        pipeline.resolve_shapes(network)
    if not isinstance(source, Network):  # whose constants, and what is packed from them, serve all its models
        take_over_constants(network)
    _compile(parts, network, settings, list(files))
    return [path for path, was_read in files.items() if was_read]


def compile_blueprint(parts: Parts, blueprint: Blueprint, settings: Settings) -> None:
    with collect_once_afterwards():
        take_over_constants(network := blueprint.build())
        _compile(parts, network, settings, [])
        del network  # for the collection to free


def _read(source: Source | Network) -> tuple[Network, dict[str, bool]]:
    if isinstance(source, Network):
        return source.copy(), {}
    from armnn_py.formats import read_with_files

    network, files = read_with_files(source)
    return network, {str(path.absolute()): was_read for path, was_read in files.items()}


def _compile(parts: Parts, network: Network, settings: Settings, files: list[str]) -> None:
    options, metadata = settings.options, network.lazy_metadata
    inputs, outputs = tuple(map(Binding.of, network.inputs)), tuple(map(Binding.of, network.outputs))
    parts.threads, parts.must_import, parts.must_export = (
        settings.threads,
        options.import_enabled,
        options.export_enabled,
    )
    parts.input_names, parts.output_count = dict.fromkeys(each.name for each in inputs), len(outputs)
    parts.input_forms = tuple((each.shape, each.dtype) for each in inputs)
    parts.bindings = shelved("bindings", (inputs, outputs))
    parts.metadata = Shelved("metadata", lambda: read_entries(metadata))
    outline = Network()
    for layer in network.inputs:
        outline.add_layer(layer.descriptor, [], [layer.output.info], layer.name)
    parts.outline = shelved("outline", (Blueprint(outline), files))
    if network.state_inputs:
        from armnn_py.runtime.state import States

        parts.states = States(network)
    parts.specializer = shelved("programs", specializer := specialize(network, settings))
    parts.direct = None if parts.states else specializer.direct_workload()
