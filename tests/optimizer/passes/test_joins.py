import pytest

from armnn_py import layers
from armnn_py.graph import Quantization, TensorInfo
from armnn_py.optimizer.passes import joins
from tests.support.rewriting import Graph, apply, assert_untouched, canonicalize, kinds, only


def channels(graph, x, first, count):
    return graph.add(layers.SliceDescriptor((0, first), (-1, count)), x)


@pytest.mark.parametrize("batch", [2, -1])
def test_slices_that_make_up_a_tensor_are_rejoined(batch):
    g = Graph()
    x, other = g.input(batch, 7), g.input(batch, 2)
    first, second = g.add(layers.SplitterDescriptor.along(1, [2, 2], 2), channels(g, x, 3, 4))
    g.returning(g.add(layers.ConcatDescriptor(1), other, channels(g, x, 0, 3), first, second, other))
    apply(g, *joins.RULES)
    assert kinds(g) == ["Concat"]
    assert only(g, "Concat").inputs == [other, x, other]


@pytest.mark.parametrize(("parts", "axis"), [([(3, 3), (0, 3)], 1), ([(0, 3), (3, 2)], 1), ([(0, 3), (3, 3)], 0)])
def test_slices_out_of_order_or_short_of_the_whole_stay(parts, axis):
    g = Graph()
    x = g.input(2, 6)
    assert_untouched(
        g.returning(g.add(layers.ConcatDescriptor(axis), *(channels(g, x, *each) for each in parts))), *joins.RULES
    )


def focus(layout, phases, block=2, size=12, **fields):
    g, layout = Graph(), layers.DataLayout(layout)
    x, parts = g.input(*layout.pack(2, (size, 6), 3)), []

    def every(tensor, letter, first):
        begin, stride = (
            [value if each == letter else rest for each in layout.upper()] for value, rest in ((first, 0), (block, 1))
        )
        return g.add(layers.StridedSliceDescriptor(begin, begin, stride, end_mask=15), tensor)

    for row, column in phases:
        parts.append(every(every(x, "H", row), "W", column))
    return g.returning(g.convolution(g.add(layers.ConcatDescriptor(layout.index("C")), *parts), 5, 2, layout, **fields))


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize(
    "fields", [{}, {"padding": "same_upper", "stride_y": 2, "bias_enabled": True}, {"pad_left": 1}]
)
@pytest.mark.parametrize("block", [2, 3])
def test_a_convolution_of_stacked_phases_reads_the_image(layout, fields, block):
    g = focus(layout, [(y, x) for x in range(block) for y in range(block)], block, **fields)
    apply(g, *joins.RULES)
    assert kinds(g) == ["Convolution2d"]


def test_phases_that_repeat_stay():
    assert_untouched(focus("NCHW", [(0, 0), (0, 1), (1, 0), (1, 0)]), *joins.RULES)


def test_a_concat_requantises_beside_the_convolution():
    g = Graph()
    x, weights = g.dequantized_input(1, 4, 4, 3), g.dequantized_weights(2, 1, 1, 3)
    convolved = g.quantize(g.add(layers.Convolution2dDescriptor(data_layout="NHWC"), x, weights), 0.01)
    info = TensorInfo((1, 32), "int8", Quantization(0.03, 5))
    g.returning(g.add(layers.ConcatDescriptor(1), g.add_input(info), g.reshape(convolved, 1, 32)))
    apply(g, canonicalize, steps=1)
    assert kinds(g) == ["Convolution2d", "Quantize", "Reshape", "Concat"]


def test_a_concat_that_changes_the_type_keeps_its_parts_alike():
    g = Graph()
    x = g.add_input(TensorInfo((1, 4, 4, 3)))
    joined = TensorInfo(None, "int8", Quantization(0.03, 5))
    g.returning(g.add(layers.ConcatDescriptor(3), x, g.convolution(x, 2, 1, "NHWC"), output_info=joined))
    assert_untouched(g, *joins.RULES)
