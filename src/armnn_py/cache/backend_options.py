"""The backend options that say where the cache is."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from armnn_py.options import CACHE_OPTIONS, BackendOptions, OptimizerOptions

_BACKENDS = ("CpuAcc", "GpuAcc")


def take_cache_options(options: Any, cache: Any) -> tuple[Any, Any, bool]:
    """The options without Arm NN's two, the folder, and whether to write there. Those in error stay, to be refused."""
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
    """It goes first, so that a `CacheFolder` of the caller's wins."""
    options = OptimizerOptions() if options is None else options
    if not isinstance(options, OptimizerOptions) or not any(getattr(e, "id", e) == "GpuAcc" for e in backends):
        return options
    return options.replace(model_options=[BackendOptions("GpuAcc", {"CacheFolder": folder}), *options.model_options])
