"""The backend options that say where the cache is."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from armnn_py.options import CACHE_OPTIONS, BackendOptions, OptimizerOptions

_BACKENDS = ("CpuAcc", "GpuAcc")


def take_cache_options(options: Any, cache: Any) -> tuple[Any, Any, bool]:
    """Takes out the valid CACHE_OPTIONS. Gives the other options, the folder, and whether to write there."""
    if not isinstance(options, OptimizerOptions):
        return options, cache, True
    taken: dict[str, Any] = {}
    others = []
    for given in options.model_options:
        items = given.options.items() if given.backend_id in _BACKENDS else ()
        ours = {name: value for name, value in items if isinstance(value, CACHE_OPTIONS.get(name, ()))}
        taken |= ours
        if rest := {name: value for name, value in given.options.items() if name not in ours}:
            others.append(BackendOptions(given.backend_id, rest))
    options = options.replace(model_options=others) if taken else options
    if cache is not None or not (path := taken.get("CachedNetworkFilePath")):
        return options, cache, True
    # Arm NN wants a file that exists, and so its users make an empty one.
    return options, f"{path}.d" if os.path.isfile(path) else path, taken.get("SaveCachedNetwork", False)


def with_gpu_folder(options: Any, backends: Sequence[Any], folder: str) -> Any:
    """The options with `folder` as GpuAcc's `CacheFolder`, unless the caller has set that."""
    options = OptimizerOptions() if options is None else options
    if not isinstance(options, OptimizerOptions) or "GpuAcc" not in [getattr(each, "id", each) for each in backends]:
        return options
    return options.replace(model_options=[BackendOptions("GpuAcc", {"CacheFolder": folder}), *options.model_options])
