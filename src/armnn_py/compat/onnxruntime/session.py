"""InferenceSession, over a Model."""

from __future__ import annotations

import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from armnn_py.compat.onnxruntime import errors
from armnn_py.compat.onnxruntime.description import ModelMetadata, NodeArg, describe_input, describe_output, tensor_type
from armnn_py.compat.onnxruntime.options import RunOptions, SessionOptions
from armnn_py.compat.onnxruntime.values import IOBinding, OrtValue
from armnn_py.errors import ArmnnError
from armnn_py.runtime.model import Model, load

if TYPE_CHECKING:
    from armnn_py.graph import Array

PROVIDER = "CPUExecutionProvider"

Providers: TypeAlias = Sequence[str | tuple[str, Mapping[str, Any]]]

_MOST_SELECTIONS = 16


class _Selection(NamedTuple):
    """The Model that computes some outputs, and how to arrange its results as they were asked for."""

    model: Model
    arrange: Callable[[list[Array]], list[Any]] | None


class InferenceSession:
    """Any number of threads may run it at once."""

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[Mapping[str, Any]] | None = None,
        **tuning: object,
    ) -> None:
        if not isinstance(path_or_bytes, str | bytes | os.PathLike):
            raise TypeError(f"Unable to load from type '{type(path_or_bytes)}'")
        options = sess_options or SessionOptions()
        if options.optimized_model_filepath:
            warnings.warn("armnn-py writes no optimised model; ARMNN_PY_CACHE keeps compiled ones", stacklevel=2)
        self.set_providers(providers, provider_options)
        try:
            self._model = load(path_or_bytes, threads=max(options.intra_op_num_threads, 0) or None)
        except (ArmnnError, OSError) as error:
            raise errors.translated(error) from error
        self._named_sizes = dict(options._sizes)
        self._types = {binding.name: binding.dtype for binding in self._model.inputs}
        self._selections: dict[tuple[str, ...], _Selection] = {}
        # Libraries read these.
        self._model_path = None if isinstance(path_or_bytes, bytes) else os.fspath(path_or_bytes)
        self._sess_options, self._providers = options, self.get_providers()
        self._provider_options = self.get_provider_options()

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: RunOptions | None = None
    ) -> list[Any]:
        """Only what the named outputs need is computed. None or no names mean all."""
        if run_options is not None and run_options.terminate:
            raise errors.Fail("Exiting due to terminate flag being set to true.")
        if input_feed.keys() != self._types.keys():
            raise self._misnamed(input_feed)
        arrays = []
        for name, dtype in self._types.items():
            value = input_feed[name]
            arrays.append(value if type(value) is np.ndarray and value.dtype == dtype else _array(name, value, dtype))
        if self._named_sizes:
            self._check_named_sizes(arrays)
        try:
            names = () if output_names is None else tuple(output_names)
            model, arrange = self._selections.get(names) or self._select(output_names)
            results = model.run(arrays)
        except ArmnnError as error:
            raise errors.translated(error) from error
        return arrange(results) if arrange else results

    def _misnamed(self, feed: Mapping[str, Any]) -> Exception:
        if missing := [name for name in self._types if name not in feed]:
            return ValueError(f"Required inputs ({missing}) are missing from input feed ({list(feed)}).")
        stranger = next(name for name in feed if name not in self._types)
        return errors.InvalidArgument(f"Invalid input name: {stranger}; the inputs are {list(self._types)}")

    def _check_named_sizes(self, arrays: Sequence[Array]) -> None:
        for binding, array in zip(self._model.inputs, arrays, strict=True):
            for name, size in zip(binding.dimension_names, array.shape, strict=False):
                if name and (wanted := self._named_sizes.get(name, size)) != size:
                    raise errors.InvalidArgument(
                        f"{name!r} is set to {wanted}, but is {size} in input {binding.name!r}"
                    )

    def _select(self, output_names: Sequence[str] | None) -> _Selection:
        if isinstance(output_names, str):
            raise TypeError(f"output_names is a list of names, not {output_names!r}")
        key, known = () if output_names is None else tuple(output_names), [each.name for each in self._model.outputs]
        if strangers := [name for name in key if name not in known]:
            raise errors.InvalidArgument(f"Invalid output name:{strangers[0]}; the outputs are {known}")
        names, model = list(key or known), self._model
        if set(names) != set(known) and len(set(known)) == len(known):
            model = model.with_outputs(list(dict.fromkeys(names)))
        made, metadata = [each.name for each in model.outputs], self._model.metadata
        is_plain = names == made and not (metadata.get("zipmaps") or metadata.get("string_outputs"))
        selection = _Selection(model, None if is_plain else partial(_arranged, names, made, metadata))
        if len(self._selections) >= _MOST_SELECTIONS:
            self._selections.clear()
        self._selections[key] = selection
        return selection

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return list(map(OrtValue, self.run(output_names, input_dict_ort_values, run_options)))

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: object,
        run_options: RunOptions | None = None,
    ) -> None:
        """Another thread calls `callback` with the results, `user_data` and the text of any error."""

        def run_and_report(feed: Mapping[str, Any]) -> None:
            try:
                results, problem = self.run(output_names, feed, run_options), ""
            except Exception as error:
                results, problem = [], str(error)
            callback(results, user_data, problem)

        threading.Thread(target=run_and_report, args=[dict(input_feed)]).start()

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        if not iobinding.destinations:
            raise RuntimeError("no output is bound")
        iobinding.deliver(self.run(list(iobinding.destinations), iobinding.inputs, run_options))

    def get_inputs(self) -> list[NodeArg]:
        return [describe_input(binding, self._named_sizes) for binding in self._model.inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [describe_output(binding, self._named_sizes, self._model.metadata) for binding in self._model.outputs]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """None: an input that has a default is a constant here."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        metadata = self._model.metadata
        return ModelMetadata(dict(metadata.get("properties", {})), **metadata.get("header", {}))

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    def get_providers(self) -> list[str]:
        return [PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {PROVIDER: {}}

    def set_providers(
        self, providers: Providers | None = None, provider_options: Sequence[Mapping[str, Any]] | None = None
    ) -> None:
        """Warns of absent providers and goes on without them, as ONNX Runtime does."""
        for provider in [providers] if isinstance(providers, str) else providers or ():
            if (name := provider if isinstance(provider, str) else provider[0]) != PROVIDER:
                warnings.warn(f"Specified provider {name!r} is not available; {PROVIDER} is used", stacklevel=3)

    def disable_fallback(self) -> None:
        """There is no other provider to fall back from."""

    enable_fallback = disable_fallback

    def end_profiling(self) -> str:
        """The name of the profile, which is empty because none is written."""
        return ""


def _array(name: str, value: object, dtype: np.dtype[Any]) -> Array:
    """Lists take the input's type. Arrays must have it."""
    if isinstance(value, list):
        try:
            return np.array(value, dtype)
        except (TypeError, ValueError, OverflowError) as error:
            raise RuntimeError(f"Could not create tensor from given input list for {name!r}: {error}") from None
    array = value.numpy() if isinstance(value, OrtValue) else value
    if array is None:
        raise errors.Fail(f"input {name!r} is None")
    if not isinstance(array, np.ndarray):
        raise RuntimeError(f"Unable to handle object of type {type(array)} for input {name!r}: give an array or a list")
    if array.dtype.newbyteorder("=") != dtype:
        types = f"Actual: ({tensor_type(array.dtype)}) , expected: ({tensor_type(dtype)})"
        raise errors.InvalidArgument(f"Unexpected input data type. {types}, for input {name!r}")
    return array


def _arranged(names: Sequence[str], made: Sequence[str], metadata: Mapping[str, Any], arrays: list[Array]) -> list[Any]:
    """In the order of `names`, and with the strings and dicts that a classifier's numbers stand for."""
    results: dict[str, Any] = dict(zip(made, arrays, strict=True))
    for name, table in metadata.get("string_outputs", {}).items():
        if name in results:
            results[name] = np.array(table, object)[results[name]]
    for name, keys in metadata.get("zipmaps", {}).items():
        if name in results:
            results[name] = [dict(zip(keys, row, strict=True)) for row in results[name].reshape(-1, len(keys)).tolist()]
    return [results[name] for name in names]
