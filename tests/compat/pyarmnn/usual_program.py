"""A program in PyArmNN's usual way, for either package: usual_program.py MODEL.tflite RESULTS.json"""

import inspect
import json
import sys
from pathlib import Path

import numpy as np

import pyarmnn as ann


def infer(network, input_binding, output_binding, data):
    runtime = ann.IRuntime(ann.CreationOptions())
    backends = [ann.BackendId("CpuAcc"), ann.BackendId("CpuRef")]
    optimized, _ = ann.Optimize(network, backends, runtime.GetDeviceSpec(), ann.OptimizerOptions())
    network_id, _ = runtime.LoadNetwork(optimized)
    outputs = ann.make_output_tensors([output_binding])
    runtime.EnqueueWorkload(network_id, ann.make_input_tensors([input_binding], [data]), outputs)
    return ann.workload_tensors_to_ndarray(outputs)[0].tolist()


def classify(path):
    parser = ann.ITfLiteParser()
    network = parser.CreateNetworkFromBinaryFile(path)
    graph = parser.GetSubgraphCount() - 1
    image = parser.GetNetworkInputBindingInfo(graph, parser.GetSubgraphInputTensorNames(graph)[0])
    scores = parser.GetNetworkOutputBindingInfo(graph, parser.GetSubgraphOutputTensorNames(graph)[0])
    pixels = (np.arange(image[1].GetNumElements()) * 37 % 251).astype(np.uint8)
    return {"scores": infer(network, image, scores, pixels), "infos": [str(image[1]), str(scores[1])]}


def info(*shape):
    return ann.TensorInfo(ann.TensorShape(shape), ann.DataType_Float32)


def waves(*shape):
    return np.sin(np.arange(np.prod(shape), dtype=np.float32)).reshape(shape)


def build_and_run():
    depthwise, activation, dense = (
        ann.DepthwiseConvolution2dDescriptor(),
        ann.ActivationDescriptor(),
        ann.FullyConnectedDescriptor(),
    )
    depthwise.m_StrideX = depthwise.m_StrideY = depthwise.m_PadLeft = 1
    depthwise.m_BiasEnabled, depthwise.m_DataLayout = True, ann.DataLayout_NHWC
    activation.m_Function, activation.m_A, activation.m_B = ann.ActivationFunction_BoundedReLu, 1.5, -0.5
    filters, bias, matrix = (ann.ConstTensor(info(*shape), waves(*shape)) for shape in ((2, 3, 2, 2), (6,), (72, 4)))
    network = ann.INetwork()
    chain = [
        (network.AddInputLayer(5), info(1, 4, 4, 3)),
        (network.AddDepthwiseConvolution2dLayer(depthwise, filters, bias, "depthwise"), info(1, 3, 4, 6)),
        (network.AddActivationLayer(activation), info(1, 3, 4, 6)),
        (network.AddPermuteLayer(ann.PermuteDescriptor(ann.PermutationVector((0, 2, 3, 1)))), info(1, 6, 3, 4)),
        (network.AddFullyConnectedLayer(dense, matrix), info(1, 4)),
        (network.AddOutputLayer(9), None),
    ]
    for (layer, output), (reader, _) in zip(chain, chain[1:], strict=False):  # noqa: RUF007
        layer.GetOutputSlot(0).SetTensorInfo(output)
        layer.GetOutputSlot(0).Connect(reader.GetInputSlot(0))
    return infer(network, (5, info(1, 4, 4, 3)), (9, info(1, 4)), waves(1, 4, 4, 3))


def plain(value):
    if isinstance(value, ann.TensorShape):
        return value.GetNumDimensions()
    return value.GetSize() if isinstance(value, ann.PermutationVector) else value


def surface():
    """Every constant, descriptor default and method, with the method's parameters."""
    found, shape = {}, ann.TensorShape((5, 5, 5))
    window = ann.StridedSliceDescriptor([-2, 9, 1], [9, -9, 0], [1, -1, 1])
    window.m_ShrinkAxisMask = window.m_BeginMask = 4
    found["bounds"] = [[window.GetStartForAxis(shape, at), window.GetStopForAxis(shape, at, 0)] for at in range(3)]
    for name in (name for name in dir(ann) if not name.startswith(("_", "ICaffe", "ITfParser", "IOnnx"))):
        member = getattr(ann, name)
        if isinstance(member, int):
            found[name] = member
        elif name.endswith("Descriptor") and isinstance(member, type):
            fields = [field for field in dir(member()) if field.startswith("m_")]
            found.update({f"{name}.{field}": plain(getattr(member(), field)) for field in fields})
        if isinstance(member, type):
            for method in (method for method in dir(member) if method[0].isupper()):
                found[f"{name}.{method}"] = list(inspect.signature(getattr(member, method)).parameters)
    return found


if __name__ == "__main__":
    results = {"package": ann.__file__, "built": build_and_run(), "surface": surface(), **classify(sys.argv[1])}
    Path(sys.argv[2]).write_text(json.dumps(results))
