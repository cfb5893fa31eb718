import inspect

import numpy as np
import pytest

import armnn_py
import pyarmnn as ann
from tests.support import armnn_examples as examples


def info(*shape):
    return ann.TensorInfo(ann.TensorShape(shape), ann.DataType_Float32)


def constant(array):
    return ann.ConstTensor(info(*array.shape), array)


def feed(source, slot, tensor_info):
    source.GetOutputSlot(0).SetTensorInfo(tensor_info)
    source.GetOutputSlot(0).Connect(slot)


def run(network, layer, inputs, shapes, options=None):
    """Binds the layer's first slots to inputs, and each output, declared unless there are options."""
    given = [(index, info(*array.shape)) for index, array in enumerate(inputs)]
    for index, tensor_info in given:
        feed(network.AddInputLayer(index), layer.GetInputSlot(index), tensor_info)
    for index, shape in enumerate(shapes):
        layer.GetOutputSlot(index).Connect(network.AddOutputLayer(index).GetInputSlot(0))
        if options is None:
            layer.GetOutputSlot(index).SetTensorInfo(info(*shape))
    runtime = ann.IRuntime(ann.CreationOptions())
    network_id, _ = runtime.LoadNetwork(ann.Optimize(network, ["CpuAcc"], runtime.GetDeviceSpec(), options)[0])
    outputs = ann.make_output_tensors(
        [(index, runtime.GetOutputTensorInfo(network_id, index)) for index in range(len(shapes))]
    )
    runtime.EnqueueWorkload(network_id, ann.make_input_tensors(given, inputs), outputs)
    return ann.workload_tensors_to_ndarray(outputs)


@pytest.mark.parametrize("method", [name for name in dir(ann.INetwork) if name.startswith("Add")])
def test_every_layer_can_be_added_unchecked_by_keyword(method):
    kind, network = method[3:-5], ann.INetwork()
    arguments = {"name": "mine"}
    for name in list(inspect.signature(getattr(network, method)).parameters)[:-1]:
        if "desc" in name.lower():
            arguments[name] = getattr(ann, f"{kind.replace('LogSoft', 'Soft')}Descriptor")()
        else:
            arguments[name] = {"id": 0, "params": ann.LstmInputParams()}.get(name, ann.ConstTensor())
    layer = getattr(network, method)(**arguments)
    counts = {"Lstm": (3, 4), "QuantizedLstm": (3, 2), "DetectionPostProcess": (2, 4), "BatchNormalization": (1, 1)}
    counts |= {"Constant": (0, 1), "FullyConnected": (1, 1), "Convolution3d": (2, 1), "Concat": (0, 1)}
    assert (layer.GetName(), layer.descriptor.layer_type) == ("mine", kind)
    if kind in counts:
        assert (layer.GetNumInputSlots(), layer.GetNumOutputSlots()) == counts[kind]


def test_slots():
    network = ann.INetwork()
    source, reader = network.AddInputLayer(0), network.AddAdditionLayer()
    output, first, second = source.GetOutputSlot(0), reader.GetInputSlot(0), reader.GetInputSlot(1)
    assert (source.GetName(), first.GetConnection(), output.IsTensorInfoSet()) == ("", None, False)
    feed(source, first, info(2))
    output.Connect(second)
    assert (len(output), output[1], output.GetConnection(0), first.GetConnection()) == (2, second, first, output)
    assert (output.IsTensorInfoSet(), output.GetTensorInfo().GetNumElements()) == (True, 2)
    assert output.GetOwningLayerGuid() == source.GetGuid() != reader.GetGuid()
    assert network.AddSwitchLayer().GetOutputSlot(1).CalculateIndexOnOwner() == 1
    output.Disconnect(first)
    assert (output.GetNumConnections(), first.GetConnection()) == (1, None)
    with pytest.raises(ValueError, match="Invalid index 1 provided"):
        output.GetConnection(1)
    with pytest.raises(RuntimeError, match="already connected"):
        output.Connect(second)


@pytest.mark.parametrize("style", ["old layout", "new layout", "as inputs"])
@pytest.mark.parametrize(("channels", "multiplier"), [(3, 2), (2, 1)])
def test_depthwise_weights_of_every_release(style, channels, multiplier):
    image, weights = examples.weights(1, channels, 4, 4), examples.weights(1, 2, 3, channels * multiplier)
    want = examples.run(examples.one_layer(armnn_py.DepthwiseConvolution2dDescriptor(), image, weights), [])
    network, descriptor = ann.INetwork(), ann.DepthwiseConvolution2dDescriptor()
    if style == "as inputs":
        layer = network.AddDepthwiseConvolution2dLayer(descriptor, "named")
        feed(network.AddConstantLayer(constant(weights)), layer.GetInputSlot(1), info(*weights.shape))
    else:
        old = weights.reshape(2, 3, channels, multiplier).transpose(3, 2, 0, 1)
        layer = network.AddDepthwiseConvolution2dLayer(descriptor, constant(old if style == "old layout" else weights))
    examples.assert_same_outputs(run(network, layer, [image], [want[0].shape]), want)


def test_an_lstm_takes_its_weights_by_name_and_needs_no_projection_bias():
    native = armnn_py.LstmDescriptor(activation_func=4, peephole_enabled=True, projection_enabled=True)
    *operands, bias = examples.lstm_operands(native, examples.f32(2, 5))
    reference = examples.one_layer(*operands, np.zeros_like(bias))
    descriptor, params, network = ann.LstmDescriptor(), ann.LstmInputParams(), ann.INetwork()
    descriptor.m_ActivationFunc, descriptor.m_PeepholeEnabled, descriptor.m_ProjectionEnabled = 4, True, True
    for name, array in zip(native.parameter_names(), operands[4:], strict=False):
        setattr(params, "m_" + name.title().replace("_", ""), constant(array))
    inputs = examples.sample_inputs(reference)
    want = examples.run(reference, inputs)
    got = run(network, network.AddLstmLayer(descriptor, params), inputs, [each.shape for each in want])
    examples.assert_same_outputs(got, want)


def test_concat_and_splitter():
    network, parts = ann.INetwork(), [np.float32([[1], [2]]), np.float32([[3, 4], [5, 6]])]
    concat = ann.CreateDescriptorForConcatenation([ann.TensorShape(part.shape) for part in parts], 1)
    assert run(network, network.AddConcatLayer(concat), parts, [(2, 3)])[0].tolist() == [[1, 3, 4], [2, 5, 6]]
    network, views = ann.INetwork(), ann.SplitterDescriptor(2, 1)
    views.SetViewOriginCoord(1, 0, 1)
    views.SetViewSize(0, 0, 1)
    views.SetViewSize(1, 0, 2)
    got = run(network, network.AddSplitterLayer(views), [np.float32([7, 8, 9])], [(1,), (2,)])
    assert [each.tolist() for each in got] == [[7], [8, 9]]


def test_a_layer_copies_its_descriptor_and_weights():
    network, descriptor, weights = ann.INetwork(), ann.FullyConnectedDescriptor(), np.float32([[1, 2], [3, 4]])
    layer = network.AddFullyConnectedLayer(descriptor, constant(weights))
    descriptor.m_TransposeWeightMatrix, weights[:] = True, 0
    assert run(network, layer, [np.float32([[1, 0]])], [(1, 2)])[0].tolist() == [[1, 2]]


def test_shapes_are_inferred_only_on_request():
    def mean(options):
        network = ann.INetwork()
        return run(network, network.AddMeanLayer(ann.MeanDescriptor()), [np.float32([1, 3])], [None], options)

    assert mean(ann.OptimizerOptions(False, False, False, ann.ShapeInferenceMethod_InferAndValidate))[0].tolist() == [2]
    with pytest.raises(RuntimeError, match="Mean"):
        mean(ann.OptimizerOptions())


def test_optimize_names_what_is_wrong_with_a_network():
    def optimize(network):
        ann.Optimize(network, ["CpuRef"], ann.IRuntime().GetDeviceSpec())

    network = ann.INetwork()
    layer = network.AddFloorLayer("alone")
    with pytest.raises(RuntimeError, match="Input slot 0 of Floor layer 'alone' is not connected"):
        optimize(network)
    feed(layer, layer.GetInputSlot(0), info(1))
    with pytest.raises(RuntimeError, match="'alone' depends on its own output"):
        optimize(network)
    network = ann.INetwork()
    network.AddConstantLayer(ann.ConstTensor(), "empty")
    with pytest.raises(RuntimeError, match="'empty' has no data"):
        optimize(network)
    for wrong in (ann.MeanDescriptor(), None):
        with pytest.raises(TypeError, match="takes a PadDescriptor"):
            network.AddPadLayer(wrong)
