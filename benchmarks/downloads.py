"""Public models for the benchmarks. A test is skipped if its model is not to be had."""

import os

import pytest


def model_file(variable, repository, name):
    if variable in os.environ:
        return os.environ[variable]
    hub = pytest.importorskip("huggingface_hub")
    try:
        return hub.hf_hub_download(repository, name)
    except OSError as error:
        pytest.skip(f"{repository} is not to be had ({type(error).__name__}); set {variable} to an export of it")


def minilm_file():
    return model_file("MINILM", "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")


def smollm2_file():
    return model_file("SMOLLM2", "HuggingFaceTB/SmolLM2-135M-Instruct", "onnx/model_q4.onnx")
