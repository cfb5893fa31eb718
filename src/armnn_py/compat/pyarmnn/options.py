"""Backend names, and the options of the runtime, the optimizer and a loaded network."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import armnn_py as ann
from armnn_py.compat.pyarmnn.constants import native_member
from armnn_py.options import CACHE_OPTIONS

# Arm NN ignores the options that a backend does not know; armnn_py refuses them.
_KNOWN_OPTIONS = {
    "CpuAcc": ("FastMathEnabled", "NumberOfThreads", *CACHE_OPTIONS),
    "CpuRef": (),
    "GpuAcc": ("CacheFolder", *CACHE_OPTIONS),
}


class BackendId:
    def __init__(self, id: str | BackendId) -> None:
        self._name = str(id)

    def Get(self) -> str:
        return self._name

    def IsCpuRef(self) -> bool:
        return self._name == "CpuRef"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BackendId | str) and str(other) == self._name

    def __hash__(self) -> int:
        return hash(self._name)

    def __repr__(self) -> str:
        return self._name


class BackendOption:
    def __init__(self, name: str, value: bool | int | float | str) -> None:
        if not isinstance(value, bool | int | float | str):
            raise TypeError(f"a backend option is a bool, int, float or str, not {value!r}")
        self._name, self._value = name, value

    def GetName(self) -> str:
        return self._name

    def GetValue(self) -> bool | int | float | str:
        return self._value


class BackendOptions:
    """`BackendOptions(backend)`, or a copy of another."""

    def __init__(self, backend: BackendId | str | BackendOptions) -> None:
        self._backend: BackendId = backend._backend if isinstance(backend, BackendOptions) else BackendId(backend)
        self._options: list[BackendOption] = list(backend) if isinstance(backend, BackendOptions) else []

    def AddOption(self, option: BackendOption) -> None:
        self._options.append(option)

    def GetBackendId(self) -> BackendId:
        return self._backend

    def GetOptionCount(self) -> int:
        return len(self._options)

    def GetOption(self, idx: int) -> BackendOption:
        return self._options[idx]

    def __iter__(self) -> Iterator[BackendOption]:
        return iter(self._options)

    __len__ = GetOptionCount
    __getitem__ = GetOption


class OptimizerOptions:
    """A bool in fourth place is 20.08's `importEnabled`; an int there is the later `shapeInferenceMethod`."""

    def __init__(
        self,
        reduceFp32ToFp16: bool = False,
        debug: bool = False,
        reduceFp32ToBf16: bool = False,
        shapeInferenceMethod: int = 0,
        importEnabled: bool = False,
        modelOptions: Sequence[BackendOptions] = (),
        exportEnabled: bool = False,
    ) -> None:
        if isinstance(shapeInferenceMethod, bool):
            importEnabled = shapeInferenceMethod
            shapeInferenceMethod = 0
        self.m_ReduceFp32ToFp16, self.m_Debug, self.m_ReduceFp32ToBf16 = reduceFp32ToFp16, debug, reduceFp32ToBf16
        self.m_shapeInferenceMethod, self.m_ModelOptions = shapeInferenceMethod, modelOptions
        self.m_ImportEnabled, self.m_ExportEnabled = importEnabled, exportEnabled

    @property
    def m_ModelOptions(self) -> Sequence[BackendOptions]:
        return self._model_options

    @m_ModelOptions.setter
    def m_ModelOptions(self, options: Sequence[BackendOptions]) -> None:
        if not isinstance(options, list | tuple) or not all(isinstance(each, BackendOptions) for each in options):
            raise TypeError(f"m_ModelOptions is a list or tuple of BackendOptions, not {options!r}")
        self._model_options = tuple(map(BackendOptions, options))


def native_options(options: OptimizerOptions, backends: Sequence[str]) -> ann.OptimizerOptions:
    return ann.OptimizerOptions(
        reduce_fp32_to_fp16=options.m_ReduceFp32ToFp16,
        debug=options.m_Debug,
        reduce_fp32_to_bf16=options.m_ReduceFp32ToBf16,
        shape_inference_method=ann.ShapeInferenceMethod(
            native_member("ShapeInferenceMethod", options.m_shapeInferenceMethod)
        ),
        import_enabled=options.m_ImportEnabled,
        export_enabled=options.m_ExportEnabled,
        model_options=[_settings(each) for each in options.m_ModelOptions if each.GetBackendId() in backends],
    )


def _settings(options: BackendOptions) -> ann.BackendOptions:
    backend, settings = str(options.GetBackendId()), {option.GetName(): option.GetValue() for option in options}
    known = _KNOWN_OPTIONS.get(backend, settings)
    return ann.BackendOptions(backend, {name: value for name, value in settings.items() if name in known})


@dataclass
class ExternalProfilingOptions:
    m_EnableProfiling: bool = False
    m_TimelineEnabled: bool = False
    m_FileOnly: bool = False
    m_IncomingCaptureFile: str = ""
    m_OutgoingCaptureFile: str = ""
    m_CapturePeriod: int = 10000
    m_FileFormat: str = "binary"


@dataclass
class CreationOptions:
    """Settings for GPUs, C++ plug-ins and Arm's external profiler. They are kept, and change nothing."""

    m_DynamicBackendsPath: str = ""
    m_EnableGpuProfiling: bool = False
    m_GpuAccTunedParameters: Any = None
    m_ProfilingOptions: ExternalProfilingOptions = field(default_factory=ExternalProfilingOptions)


class INetworkProperties:
    """`(importEnabled, exportEnabled)`, or later `(asyncEnabled, inputSource, outputSource, ...)`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        is_later = len(args) > 2 or not kwargs.keys() <= {"importEnabled", "exportEnabled"}
        (self._set_sources if is_later else self._set_flags)(*args, **kwargs)

    def _set_flags(self, importEnabled: bool = False, exportEnabled: bool = False) -> None:
        self._set_sources(False, int(importEnabled), int(exportEnabled))

    def _set_sources(
        self,
        asyncEnabled: bool,
        inputSource: int,
        outputSource: int,
        profilingEnabled: bool = False,
        detailsMethod: int = 0,
    ) -> None:
        self.m_AsyncEnabled, self.m_InputSource, self.m_OutputSource = asyncEnabled, inputSource, outputSource
        self.m_ImportEnabled, self.m_ExportEnabled = bool(inputSource), bool(outputSource)
        self.m_ProfilingEnabled, self.m_OutputNetworkDetailsMethod = profilingEnabled, detailsMethod
