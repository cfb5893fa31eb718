import json

import numpy as np
import pytest

import armnn_py
import pyarmnn as ann
from scripts.tflite_builder import ModelBuilder
from tests.support.tflite import mobilenet

PIXELS = (np.arange(32 * 32 * 3) * 37 % 251).astype(np.uint8)


@pytest.fixture(scope="module")
def model_path(tmp_path_factory):
    path = tmp_path_factory.mktemp("pyarmnn") / "model.tflite"
    path.write_bytes(mobilenet("uint8", batch=-1))
    return path


class Program:
    def __init__(self, network, image, scores, backends=("CpuAcc", "CpuRef"), options=None, properties=None):
        self.runtime, self.image, self.scores = ann.IRuntime(ann.CreationOptions()), image, scores
        preferred = [ann.BackendId(name) for name in backends]
        self.optimized, self.messages = ann.Optimize(network, preferred, self.runtime.GetDeviceSpec(), options)
        self.id, self.text = self.runtime.LoadNetwork(self.optimized, properties)
        self.outputs = ann.make_output_tensors([scores])

    def run(self, data=PIXELS):
        assert self.runtime.EnqueueWorkload(self.id, ann.make_input_tensors([self.image], [data]), self.outputs) is None
        return ann.workload_tensors_to_ndarray(self.outputs)[0].copy()


def parse(path):
    parser = ann.ITfLiteParser(ann.TfLiteParserOptions())
    network = parser.CreateNetworkFromBinaryFile(graphFile=path)
    [image], [scores] = parser.GetSubgraphInputTensorNames(0), parser.GetSubgraphOutputTensorNames(0)
    return network, parser.GetNetworkInputBindingInfo(0, image), parser.GetNetworkOutputBindingInfo(0, scores)


@pytest.mark.parametrize("backends", [["CpuRef"], ["CpuAcc"], ["GpuAcc", "CpuAcc", "CpuRef"]])
def test_flat_and_batchless_arrays_give_the_models_result(model_path, backends):
    program = Program(*parse(str(model_path)), backends)
    want = armnn_py.load(model_path, backends=[*backends[-2:], "CpuRef"][:2]).run(PIXELS.reshape(1, 32, 32, 3))[0]
    assert (program.messages, program.id, program.text) == ((), 0, "")
    for data in (PIXELS, PIXELS.reshape(32, 32, 3), np.asfortranarray(PIXELS.reshape(1, 32, 32, 3))):
        np.testing.assert_array_equal(program.run(data), want)
        assert data.flags.writeable


def test_the_tflite_parser(model_path, tmp_path):
    parser = ann.ITfLiteParser()
    parser.CreateNetworkFromBinaryFile(model_path)
    assert (parser.GetSubgraphCount(), parser.GetSubgraphInputTensorNames(0)) == (1, ("image",))
    parser.GetNetworkInputBindingInfo(0, "image")[1].SetDataType(99)
    info = parser.GetNetworkInputBindingInfo(subgraphId=0, name="image")[1]
    assert (list(info.GetShape()), info.GetDataType()) == ([1, 32, 32, 3], ann.DataType_QAsymmU8)
    for call, message in [
        (lambda: parser.GetNetworkInputBindingInfo(0, "x"), "No input binding found.*'image'"),
        (lambda: parser.GetNetworkOutputBindingInfo(0, "x"), "No output binding found"),
        (lambda: parser.GetSubgraphOutputTensorNames(1), "invalid subgraph index"),
        (lambda: parser.CreateNetworkFromBinaryFile(tmp_path / "missing"), "Cannot find the file"),
        (lambda: parser.GetSubgraphInputTensorNames(0), "has not read a model"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            call()


def test_an_unknown_operator_is_refused_or_stood_in_for(tmp_path):
    builder = ModelBuilder()
    x, y = builder.input([2]), builder.tensor([2])
    builder.operator("Mystery", [x], [y])
    (tmp_path / "custom.tflite").write_bytes(builder.finish(y))
    options = ann.TfLiteParserOptions()
    assert (options.m_InferAndValidate, options.m_StandInLayerForUnsupported) == (False, False)
    with pytest.raises(RuntimeError, match=r"(?s)Operator not supported.*Mystery"):
        ann.ITfLiteParser(options).CreateNetworkFromBinaryFile(tmp_path / "custom.tflite")
    options.m_StandInLayerForUnsupported = True
    network = ann.ITfLiteParser(options).CreateNetworkFromBinaryFile(tmp_path / "custom.tflite")
    with pytest.raises(RuntimeError, match="StandIn"):
        ann.Optimize(network, ["CpuRef"], ann.IRuntime().GetDeviceSpec())


def test_the_deserializer(model_path, tmp_path):
    original, parser = armnn_py.read_network(model_path), ann.IDeserializer()
    armnn_py.write_network(original, tmp_path / "model.armnn")
    network = parser.CreateNetworkFromBinary(str(tmp_path / "model.armnn"))
    image = parser.GetNetworkInputBindingInfo(77, "image")
    scores = parser.GetNetworkOutputBindingInfo(77, original.outputs[0].name)
    np.testing.assert_allclose(Program(network, image, scores).run(), Program(*parse(model_path)).run(), atol=1)
    with pytest.raises(RuntimeError, match="Cannot read the file"):
        parser.CreateNetworkFromBinary("missing")


def test_the_onnx_parser(tmp_path):
    helper = pytest.importorskip("onnx").helper
    x, y = (helper.make_tensor_value_info(name, 1, ["batch", 3, 2, 1]) for name in "xy")
    model = helper.make_model(helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "graph", [x], [y]))
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    parser = ann.IOnnxParser()
    network = parser.CreateNetworkFromBinaryFile(str(tmp_path / "model.onnx"))
    image, scores = parser.GetNetworkInputBindingInfo("x"), parser.GetNetworkOutputBindingInfo("y")
    assert (tuple(scores[1].GetShape()), image[1].GetQuantizationScale(), image[1].GetQuantizationOffset()) == (
        (1, 3, 2, 1),
        0,
        0,
    )
    assert Program(network, image, scores).run(np.arange(-3, 3, dtype=np.float32)).ravel().tolist() == [
        0,
        0,
        0,
        0,
        1,
        2,
    ]
    with pytest.raises(RuntimeError, match=r"Invalid \(null\) filename"):
        parser.CreateNetworkFromBinaryFile("missing")


def test_backends(model_path):
    spec, network = ann.IRuntime(ann.CreationOptions()).GetDeviceSpec(), parse(model_path)[0]
    names = [backend.Get() for backend in spec.GetSupportedBackends()]
    assert {"CpuAcc", "CpuRef"} <= set(names)
    assert str(spec) == f"IDeviceSpec {{ supportedBackends: [{', '.join(names)}]}}"
    assert (str(ann.BackendId("CpuRef")), ann.BackendId("CpuRef").IsCpuRef(), ann.BackendId("A").IsCpuRef()) == (
        "CpuRef",
        True,
        False,
    )
    with pytest.raises(RuntimeError, match=r"None of the preferred backends \[A B \] are supported\."):
        ann.Optimize(network, [ann.BackendId("A"), "B"], spec)
    with pytest.raises(RuntimeError, match="Invoked Optimize with no backends specified"):
        ann.Optimize(network, [], spec)


def test_networks_come_and_go(model_path):
    network, image, scores = parse(model_path)
    program = Program(network, image, scores)
    runtime, first = program.runtime, program.run()
    inputs = ann.make_input_tensors([image], [PIXELS])
    assert runtime.LoadNetwork(ann.Optimize(network, ["CpuAcc"], runtime.GetDeviceSpec())[0]) == (1, "")
    assert str(runtime.GetInputTensorInfo(0, image[0])) == str(image[1])
    assert str(runtime.GetOutputTensorInfo(networkId=1, layerId=scores[0])) == str(scores[1])
    assert runtime.UnloadNetwork(0) is None
    for call, message in [
        (lambda: runtime.EnqueueWorkload(1, [], program.outputs), "Number of inputs provided does not match network."),
        (lambda: runtime.EnqueueWorkload(1, [(9, inputs[0][1])], program.outputs), "No tensor supplied for input"),
        (lambda: runtime.EnqueueWorkload(1, inputs, []), "No tensor supplied for output"),
        (lambda: runtime.EnqueueWorkload(0, inputs, program.outputs), "no network with the id 0"),
        (lambda: runtime.GetInputTensorInfo(1, 9), "No input layer"),
        (lambda: runtime.UnloadNetwork(0), "Failed to unload network."),
    ]:
        with pytest.raises(RuntimeError, match=message):
            call()
    program.id = 1
    np.testing.assert_array_equal(program.run(), first)


def test_dot(model_path, tmp_path):
    optimized = Program(*parse(model_path), ["CpuRef"]).optimized
    optimized.SerializeToDot(str(tmp_path / "graph.dot"))
    assert " [label=< [1,32,32,3] >];" in (tmp_path / "graph.dot").read_text()
    with pytest.raises(RuntimeError, match="Failed to open dot file"):
        optimized.SerializeToDot(tmp_path / "no" / "graph.dot")


@pytest.mark.parametrize("backend", ["CpuRef", "CpuAcc"])
def test_the_profiler(model_path, backend):
    program = Program(*parse(model_path), [backend])
    profiler = program.runtime.GetProfiler(program.id)
    assert profiler.IsProfilingEnabled() is False
    want = program.run()
    profiler.EnableProfiling(True)
    np.testing.assert_array_equal([program.run(), program.run()], [want, want])
    assert profiler.event_log().startswith("Event Sequence - Name | Duration (ms) | Start (ms) | Stop (ms) | Device")
    assert '"ArmNN": {' in profiler.as_json()
    execute = json.loads(profiler.as_json())["ArmNN"]["inference_measurements_#1"]["Execute_#2"]
    assert (execute["type"], execute["Wall clock time_#2"]["type"]) == ("Event", "Measurement")
    inference, workloads = ann.get_profiling_data(profiler)
    assert (inference["time_unit"], len(inference["execution_time"])) == ("us", 2)
    assert backend in {each["backend"] for each in workloads.values()} <= {backend, "CpuRef"}
    assert all(len(each["execution_time"]) == 2 for each in workloads.values())


def test_profiling_data_needs_only_json():
    def event(number, **children):
        return {"type": "Event", f"Wall clock time_#{number}": {"raw": [number], "unit": "us"}, **children}

    names = {"RefFloor_#3": "CpuRef", "NeonClip_#4": "CpuAcc", "ClAdd_#5": "GpuAcc", "EthosNAll_#6": "EthosNAcc"}
    execute = event(2, **{name: event(3) for name in names})
    text = json.dumps({"ArmNN": {"inference_measurements_#1": event(1, **{"Execute_#2": execute})}})
    assert ann.get_profiling_data(type("Profiler", (), {"as_json": lambda self: text})()) == ann.ProfilerData(
        {"time_unit": "us", "execution_time": [1]},
        {name: {"time_unit": "us", "execution_time": [3], "backend": backend} for name, backend in names.items()},
    )


def test_optimizer_options_of_every_release_take_effect(model_path, capsys):
    old, plain = ann.OptimizerOptions(True, False, False, True), ann.OptimizerOptions()
    assert (old.m_ReduceFp32ToFp16, old.m_ImportEnabled, old.m_shapeInferenceMethod) == (True, True, 0)
    assert not any((plain.m_ReduceFp32ToFp16, plain.m_Debug, plain.m_ReduceFp32ToBf16, plain.m_ImportEnabled))
    settings = ann.BackendOptions(ann.BackendId("CpuAcc"))
    for name, value in {"NumberOfThreads": 3, "FastMathEnabled": True, "Unknown": "ignored"}.items():
        settings.AddOption(ann.BackendOption(name, value))
    copy = ann.BackendOptions(settings)
    assert (len(copy), copy.GetOptionCount(), copy.GetBackendId().Get()) == (3, 3, "CpuAcc")
    assert [option.GetName() for option in copy][:2] == [copy[0].GetName(), copy.GetOption(1).GetName()]
    later = ann.OptimizerOptions(False, True, False, 1, False, [settings, ann.BackendOptions("GpuAcc")], True)
    assert (later.m_shapeInferenceMethod, later.m_ImportEnabled, later.m_ExportEnabled) == (1, False, True)
    program = Program(*parse(model_path), options=later)
    program.run()
    assert '"layerName"' in capsys.readouterr().out
    assert program.optimized.take_model().threads == 3


def test_runtime_options_and_network_properties(model_path):
    options = ann.CreationOptions()
    profiling = options.m_ProfilingOptions
    assert (options.m_DynamicBackendsPath, options.m_EnableGpuProfiling, options.m_GpuAccTunedParameters) == (
        "",
        False,
        None,
    )
    assert list(vars(profiling).values()) == [False, False, False, "", "", 10000, "binary"]
    profiling.m_TimelineEnabled = True
    with pytest.raises(RuntimeError, match="not possible to enable timeline reporting without profiling being enabled"):
        ann.IRuntime(options)
    old = ann.INetworkProperties(True, exportEnabled=False)
    later = ann.INetworkProperties(True, ann.MemorySource_Undefined, ann.MemorySource_Malloc, True, 2)
    assert (old.m_ImportEnabled, old.m_ExportEnabled, ann.INetworkProperties().m_ImportEnabled) == (True, False, False)
    assert (later.m_AsyncEnabled, later.m_InputSource, later.m_OutputSource, later.m_OutputNetworkDetailsMethod) == (
        True,
        0,
        1,
        2,
    )
    assert Program(*parse(model_path), properties=later).runtime.GetProfiler(0).IsProfilingEnabled()


def test_versions():
    assert {ann.GetVersion(), ann.ARMNN_VERSION, ann.__version__, ann.__arm_ml_version__} == {"22.0.0"}
    assert (ann.GetMajorVersion(), ann.GetMinorVersion()) == ("22", "0")
