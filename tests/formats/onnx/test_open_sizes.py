"""Each model is planned once, at the first size, and agrees with ONNX Runtime at the others."""

import numpy as np
import pytest

from tests.support.onnx import floats, load, onnx, peer_results

_CONSTANTS = {
    **{name: np.array([value]) for value, name in enumerate(["zero", "one", "two", "three", "four"])},
    "last": np.array([-1]),
    "start": np.array(0),
    "step": np.array(1),
    "third": np.array(2),
    "fourth": np.array(3),
    "doubled": np.float32([1, 1, 2, 2]),
    "tripled": np.float32([1, 1, 3, 3]),
    "halved": np.float32([1, 1, 0.5, 0.5]),
    "more": np.array([0, 0, 3, 5]),
    "pads": np.array([0, 0, 1, 2, 0, 0, 2, 3]),
    "twice_as_high": np.array([1, 1, 2, 1]),
    "nought": np.float32(0),
    "unit": np.float32(1),
    "off_on": np.float32([0, 1]),
    "half": np.float32(0.5),
    "filters": floats(4, 4, 3, 3) / 6,
    "taps": floats(4, 1, 3, 3),
    "byte_filters": np.uint8(np.abs(floats(4, 4, 3, 3)) * 20),
    "gains": floats(4),
    "table": floats(500, 1),
    "frequencies": floats(1, 8),
    "gates": floats(1, 32, 4) / 2,
    "recurrence": floats(1, 32, 8) / 3,
    "as_rows": np.array([0, 0, -1]),
}
_HEIGHT = "s = Shape(x)  h = Gather(s, third)  w = Gather(s, fourth) "
_GROWN = "s = Shape(x)  sizes = Add(s, more) "
_TOKENS = "r = Reshape(x, as_rows)  t = Transpose<perm = [0, 2, 1]>(r) "
_TORCH_NEAREST = 'coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"'
_CORNERS = 'mode = "linear", coordinate_transformation_mode = "align_corners"'

PROGRAMS = {
    "nearest by two": f'y = Resize<{_TORCH_NEAREST}>(x, "", doubled)',
    "nearest by three": 'y = Resize(x, "", tripled)',
    "nearest by half": f'y = Resize<{_TORCH_NEAREST}>(x, "", halved)',
    "nearest to a size": f'{_GROWN} y = Resize<{_TORCH_NEAREST}>(x, "", "", sizes)',
    "linear by two": 'y = Resize<mode = "linear">(x, "", doubled)',
    "linear to a size": f'{_GROWN} y = Resize<mode = "linear">(x, "", "", sizes)',
    "linear by corners": f'{_GROWN} y = Resize<{_CORNERS}>(x, "", "", sizes)',
    **{f"pad {mode}": f'y = Pad<mode = "{mode}">(x, pads)' for mode in ("constant", "reflect", "edge")},
    "convolution": 'y = Conv<auto_pad = "SAME_UPPER", strides = [2, 2]>(x, filters)',
    "padded convolution": 'p = Pad(x, pads)  y = Conv<auto_pad = "SAME_UPPER", strides = [2, 2]>(p, filters)',
    "depthwise": "y = Conv<group = 4, pads = [1, 1, 1, 1]>(x, taps)",
    "integer convolution": "q, s, z = DynamicQuantizeLinear(x) "
    "i = ConvInteger<pads = [1, 1, 1, 1]>(q, byte_filters, z)  y = Cast<to = 1>(i)",
    "transposed convolution": "y = ConvTranspose<strides = [2, 2]>(x, filters)",
    "pooling": "y = AveragePool<kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1]>(x)",
    "pooling up": "y = MaxPool<kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1>(x)",
    "global pooling": "p = GlobalAveragePool(x)  m = GlobalMaxPool(x)  a = Mul(x, p)  y = Add(a, m)",
    "instance norm": "y = InstanceNormalization(x, gains, gains)",
    "group norm": "y = GroupNormalization<num_groups = 2>(x, gains, gains)",
    "moments": "y = MeanVarianceNormalization(x)",
    "norms": "a = ReduceL2(x, three)  b = ReduceLogSumExp(x, two)  y = Add(a, b)",
    "softmax": "a = Softmax<axis = 2>(x)  y = LogSoftmax(a)",
    "largest": "i = ArgMax<axis = 3>(x)  y = GatherElements<axis = 3>(x, i)",
    "top": "y, i = TopK(x, three)",
    "running sum": "y = CumSum(x, third)",
    "split": "a, b = Split<axis = 1, num_outputs = 2>(x)  y = Concat<axis = 3>(a, b)",
    "shift": "a = Slice(x, one, last, three)  y = Tile(a, twice_as_high)",
    "pixel shuffle": "y = DepthToSpace<blocksize = 2>(x)",
    "triangle": "y = Trilu(x)",
    "filled": "s = Shape(x)  z = ConstantOfShape(s)  e = Expand(half, s)  a = Add(z, e)  y = Add(a, x)",
    "position table": "n = Shape<start = 2, end = 3>(x)  p = Slice(table, zero, n)  y = Add(x, p)",
    "mask": f"{_HEIGHT} r = Range(start, h, step)  c = Range(start, w, step)  u = Unsqueeze(r, one) "
    "m = Less(c, u)  y = Where(m, x, half)",
    "grid": f"{_HEIGHT} f = Cast<to = 1>(w)  r = Range(nought, f, unit)  g = Div(r, f)  y = Add(x, g)",
    "angles": f"{_HEIGHT} r = Range(start, h, step)  f = Cast<to = 1>(r)  u = Unsqueeze(f, one) "
    "a = MatMul(u, frequencies)  y = Sin(a)",
    "size as a number": "n = Size(x)  f = Cast<to = 1>(n)  q = Sqrt(f)  y = Div(x, q)",
    "attention": f"{_TOKENS} a = MatMul(t, r)  p = Softmax(a)  y = MatMul(p, t)",
    "einsum": 'y = Einsum<equation = "bchw,bcgw->bhg">(x, x)',
    "flatten": "y = Flatten<axis = 2>(x)",
    "lstm": "r = Reshape(x, as_rows)  t = Transpose<perm = [2, 0, 1]>(r) "
    "y = LSTM<hidden_size = 8>(t, gates, recurrence)",
    "compress": "m = Greater(x, half)  i = NonZero(m)  t = Transpose(i)  y = GatherND(x, t)",
    "grid sample": "g = Slice(x, zero, two, one)  t = Transpose<perm = [0, 2, 3, 1]>(g)  y = GridSample(x, t)",
}
SHAPES = [(2, 4, 36, 44), (3, 4, 41, 37), (2, 4, 97, 40), (5, 4, 38, 131)]


def parsed(body):
    header = '<ir_version: 10, opset_import: ["" : 21]> test (float[n, 4, h, w] x) => (y)'
    proto = onnx.parser.parse_model(f"{header} {{ {body} }}")
    used = {name for node in proto.graph.node for name in node.input}
    proto.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.asarray(_CONSTANTS[name]), name) for name in used & _CONSTANTS.keys()
    )
    return proto


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("threads", [1, 3])
def test_one_trace_serves_every_size(name, threads):
    proto, counts = parsed(PROGRAMS[name]), []
    model = load(proto, threads=threads)
    for shape in SHAPES:
        inputs = {"x": floats(*shape)}
        ((got,), (want,)) = model.run(inputs), peer_results(proto, inputs)
        assert got.shape == want.shape
        np.testing.assert_allclose(got, want, rtol=0, atol=2e-4 * np.abs(want).max())
        counts.append(model._specializer.trace_count)
    assert [step.layers for step in model.profile(inputs) if step.kernel == "planning" and step.layers] == []
    assert counts[-1] == counts[0]


def test_one_trace_of_a_single_filter_serves_every_width():
    """Too few filters to fill a vector make several pixels at once, on any instruction set."""
    proto = parsed(
        "f = Slice(filters, zero, one, zero)  c = Conv<pads = [1, 1, 1, 1]>(x, f)  r = ReduceMax(x, one)  y = Add(c, r)"
    )
    model, counts = load(proto), set()
    for width in range(33, 66):
        inputs = {"x": floats(2, 4, 40, width)}
        np.testing.assert_allclose(model.run(inputs)[0], peer_results(proto, inputs)[0], rtol=0, atol=1e-4)
        counts.add(model._specializer.trace_count)
    assert len(counts) == 1


def test_the_profile_names_a_layer_that_pins_a_size():
    model = load(parsed(f"{_HEIGHT} i = ArgMax<axis = 3>(x)  y = OneHot(i, w, off_on)"))
    for count, width in enumerate((5, 6), model._specializer.trace_count + 1):
        (planning, *_) = model.profile(floats(2, 4, 3, width))
        assert (planning.kernel, planning.layers, model._specializer.trace_count) == ("planning", ("y",), count)
