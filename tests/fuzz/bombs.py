"""Small files that stand for far more memory or work than the limits allow."""

import gzip

import numpy as np

from tests.formats.tflite.test_control_flow import loop
from tests.support.onnx import Fed, graph, helper, ints, model, node, onnx
from tests.support.tflite import ModelBuilder

_X = {"x": Fed(np.float32([1]))}
_SIDE = 20_000  # a square of floats this wide is just within the limit on one tensor


def _onnx(nodes, operands=_X, **options):
    return model(nodes, operands, **options).SerializeToString()


def huge_tensor():
    return _onnx([node("Expand", "x shape", "y")], _X | {"shape": ints(2**20, 2**20)})


def many_live_tensors():
    nodes = [node("Expand", "x shape", "t0"), *[node("Sin", f"t{at}", f"t{at + 1}") for at in range(8)]]
    return _onnx([*nodes, node("Sum", "t8 t7 t6 t5 t4 t3 t2 t1", "y")], _X | {"shape": ints(_SIDE, _SIDE)})


def many_generated_weights():
    nodes = [node("Expand", "x row", "t0")]
    for at in range(8):
        value = onnx.numpy_helper.from_array(np.float32([at + 1]))
        nodes += [node("ConstantOfShape", "shape", f"w{at}", value=value), node("MatMul", f"t{at} w{at}", f"t{at + 1}")]
    return _onnx(nodes, _X | {"shape": ints(_SIDE, _SIDE), "row": ints(1, _SIDE)}, outputs="t8")


def many_ranges():
    nodes = [node("Range", f"start{at} stop step", f"t{at}") for at in range(24)]
    operands = {f"start{at}": np.int64(at) for at in range(24)} | {"stop": np.int64(2**28), "step": np.int64(1)}
    return _onnx(nodes, operands, outputs=" ".join(f"t{at}" for at in range(24)))


def many_sparse_constants():
    proto = model([node("Sum", "x w0 w1 w2 w3 w4 w5 w6 w7", "y")], _X)
    for at in range(8):
        parts = onnx.numpy_helper.from_array(np.float32([1]), f"w{at}"), onnx.numpy_helper.from_array(ints(at))
        proto.graph.sparse_initializer.append(helper.make_sparse_tensor(*parts, (_SIDE, _SIDE)))
    return proto.SerializeToString()


def doubling_constant():
    nodes = [node("Concat", f"t{at} t{at}", f"t{at + 1}", axis=0) for at in range(40)]
    return _onnx([*nodes, node("Add", "x t40", "y")], _X | {"t0": np.float32([1])})


def many_small_constants():
    nodes = [node("Expand", "one shape", "t0"), *[node("Add", f"t{at} one", f"t{at + 1}") for at in range(9000)]]
    operands = {"one": np.float32([1]), "shape": ints(2**18)}
    return _onnx(nodes, operands, outputs=" ".join(f"t{at}" for at in range(9000)))


def too_many_nodes():
    # Joined messages merge, which is far quicker than building them.
    more = onnx.ModelProto(graph=onnx.GraphProto(node=[node("Relu", "x", "y")] * 1000)).graph.SerializeToString()
    content = more * 250
    size = bytes([len(content) >> shift & 127 | 128 for shift in (0, 7, 14)] + [len(content) >> 21])
    return _onnx([]) + b"\x3a" + size + content


def functions_that_multiply():
    opsets, functions = [helper.make_opsetid("", 21), helper.make_opsetid("local", 1)], []
    for at in range(30):
        callee = f"local.F{at - 1}" if at else "Relu"
        body = [node(callee, "x", "t"), node(callee, "t", "y")]
        functions.append(helper.make_function("local", f"F{at}", ["x"], ["y"], body, opsets))
    return _onnx([node("local.F29", "x", "y")], functions=functions)


def nested_branches():
    inner = graph([node("Relu", "x", "y")], {}, "y")
    leaf = graph([node("Neg", "x", "y")], {}, "y")
    for _ in range(32):
        outer = graph([node("If", "flag", "y", else_branch=leaf, then_branch=leaf)], {}, "y")
        outer.node[0].attribute[1].g.CopyFrom(inner)
        inner = outer
    proto = model([], _X | {"flag": np.bool_(True)})
    proto.graph.node.add().CopyFrom(inner.node[0])
    return proto.SerializeToString()


def long_scan():
    body = graph([node("Relu", "item", "out")], {"item": Fed(np.float32(0))}, "out")
    nodes = [node("Expand", "x shape", "t"), node("Scan", "t", "y", body=body, num_scan_inputs=1)]
    return _onnx(nodes, _X | {"shape": ints(2**24)})


def subgraphs_that_multiply():
    builder = ModelBuilder()
    for at in range(25):
        x = builder.input([2])
        for _ in range(2):
            x = builder.operator("STABLEHLO_COMPOSITE", [x], [builder.tensor([2])], body_subgraph=at + 1)
        builder.outputs(x)
        builder.begin_subgraph()
    return builder.finish(builder.operator("NEG", [builder.input([2])]))


def endless_loop():
    return loop(np.inf, counted=True)


def zeros_in_gzip():
    return gzip.compress(bytes(1 << 26), 1)
