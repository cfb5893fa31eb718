"""The inner modules of ONNX Runtime that programs import by name, mostly for its exceptions."""

from armnn_py.compat.onnxruntime.capi import _pybind_state, onnxruntime_inference_collection, onnxruntime_pybind11_state

__all__ = ["_pybind_state", "onnxruntime_inference_collection", "onnxruntime_pybind11_state"]
