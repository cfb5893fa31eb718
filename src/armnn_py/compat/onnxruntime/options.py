"""Options of sessions and runs. Most tune ONNX Runtime's own speed or logs, and are only kept."""

from __future__ import annotations

from enum import IntEnum
from typing import NoReturn

from armnn_py.compat.onnxruntime import errors


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


class _Options:
    """The options are the class's attributes. As in ONNX Runtime, a misspelt one is an error."""

    log_severity_level = -1
    log_verbosity_level = 0
    logid = ""

    def __init__(self) -> None:
        self._entries: dict[str, str] = {}

    def __setattr__(self, name: str, value: object) -> None:
        if not (name.startswith("_") or hasattr(type(self), name)):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        super().__setattr__(name, value)

    def _add_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def _get_entry(self, key: str) -> str:
        if key not in self._entries:
            raise RuntimeError(f"{type(self).__name__} does not have configuration with key: {key}")
        return self._entries[key]

    def _refuse_other_weights(self, *arguments: object) -> NoReturn:
        raise errors.NotImplemented("armnn-py takes weights only from the model's own files; save the model with them")


class SessionOptions(_Options):
    """`intra_op_num_threads` and the sizes of named dimensions have an effect."""

    intra_op_num_threads = 0
    inter_op_num_threads = 0
    graph_optimization_level = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode = ExecutionMode.ORT_SEQUENTIAL
    execution_order = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena = True
    enable_mem_pattern = True
    enable_mem_reuse = True
    enable_profiling = False
    profile_file_prefix = "onnxruntime_profile_"
    optimized_model_filepath = ""
    use_deterministic_compute = False
    use_per_session_threads = True

    add_session_config_entry = _Options._add_entry
    get_session_config_entry = _Options._get_entry
    add_initializer = add_external_initializers = _Options._refuse_other_weights
    add_external_initializers_from_files_in_memory = _Options._refuse_other_weights

    def __init__(self) -> None:
        super().__init__()
        self._sizes: dict[str, int] = {}

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        self._sizes[name] = size

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int) -> None:
        """It only lets ONNX Runtime plan ahead: the dimensions take whatever size a call brings."""

    def register_custom_ops_library(self, path: str) -> NoReturn:
        raise errors.NotImplemented(f"armnn-py cannot load ONNX Runtime's custom operators from {path}")


class RunOptions(_Options):
    """`terminate` stops the runs that have not yet begun."""

    terminate = False
    only_execute_path_to_fetches = False

    add_run_config_entry = _Options._add_entry
    get_run_config_entry = _Options._get_entry
    add_active_adapter = _Options._refuse_other_weights
