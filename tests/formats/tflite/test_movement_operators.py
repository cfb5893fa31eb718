import math

from tests.support.tflite_case import FLOAT, FLOAT_OR_8_BIT, MOVABLE, differential


def pads(case, largest):
    return [[case.integer(0, most), case.integer(0, most)] for most in largest]


@differential(MOVABLE)
def test_reshape(case):
    x = case.data(shape := case.shape())
    target = case.choice(shape[::-1], [-1, shape[0]], [math.prod(shape)])
    if case.flag():
        case.operator("RESHAPE", [x, case.operand(target)])
    else:
        case.operator("RESHAPE", [x], new_shape=target)


@differential(FLOAT)
def test_squeeze(case):
    shape = case.shape(2, 5, largest=2)
    axes = [axis - case.choice(0, len(shape)) for axis, size in enumerate(shape) if size == 1 and case.flag()]
    case.operator("SQUEEZE", [case.data(shape)], squeeze_dims=axes)


@differential(FLOAT)
def test_expand_dims(case):
    case.operator("EXPAND_DIMS", [case.data(shape := case.shape(0)), case.operand(case.axis(len(shape) + 1))])


@differential(MOVABLE)
def test_transpose(case):
    case.operator(
        "TRANSPOSE", [case.data(shape := case.shape(1, 5)), case.operand(case.random.permutation(len(shape)))]
    )


@differential(FLOAT, "SHAPE", "RANK")
def test_shape(case, name):
    options = {"output_type": 2} if name == "SHAPE" else {}
    case.operator(name, [case.data(case.shape())], case.result(dtype="int32"), **options)


@differential(MOVABLE)
def test_concatenation(case):
    first = case.data(shape := case.shape())
    axis, inputs = case.axis(len(shape)), [first]
    for _ in range(case.integer(0, 3)):
        shape[axis] = case.integer(1, 4)
        inputs.append(case.data(shape, like=None if case.dtype == "uint8" else first))  # only uint8 is rescaled
    case.operator("CONCATENATION", inputs, axis=axis)


@differential(MOVABLE)
def test_pack(case):
    first = case.data(shape := case.shape(0, 3))
    inputs = [first] + [case.data(shape, like=first) for _ in range(case.integer(0, 3))]
    case.operator("PACK", inputs, axis=case.axis(len(shape) + 1), values_count=len(inputs))


@differential(MOVABLE[:4])
def test_unpack(case):
    x = case.data(shape := case.shape(2))
    axis = case.axis(len(shape))
    case.operator("UNPACK", [x], case.like(x, shape[axis]), axis=axis, num=shape[axis])


@differential(MOVABLE, "PAD", "PADV2")
def test_pad(case, name):
    x = case.data(shape := case.shape())
    value = [case.data([], like=x)] if name == "PADV2" else []
    case.operator(name, [x, case.operand(pads(case, [2] * len(shape))), *value])


@differential(FLOAT_OR_8_BIT)
def test_mirror_pad(case):
    x, mode = case.data(shape := case.shape()), case.integer(0, 1)
    case.operator("MIRROR_PAD", [x, case.operand(pads(case, [size - 1 + mode for size in shape]))], mode=mode)


@differential(MOVABLE)
def test_slice(case):
    x = case.data(shape := case.shape())
    begin = [case.integer(0, size - 1) for size in shape]
    sizes = [case.choice(-1, case.integer(1, size - start)) for size, start in zip(shape, begin, strict=True)]
    case.operator("SLICE", [x, case.operand(begin), case.operand(sizes)])


@differential(MOVABLE)
def test_strided_slice(case):
    x = case.data(shape := case.shape(largest=7))
    shrink = [case.integer(0, 3) == 0 for _ in shape]
    begin, end = [case.axis(size) for size in shape], [case.integer(-8, 8) for _ in shape]
    stride = [1 if dropped else case.choice(1, 1, 2, -1, -3) for dropped in shrink]
    masks = {"begin_mask": case.integer(0, 15), "end_mask": case.integer(0, 15)}
    masks["shrink_axis_mask"] = sum(dropped << axis for axis, dropped in enumerate(shrink))
    case.operator("STRIDED_SLICE", [x, *map(case.operand, (begin, end, stride))], **masks)


@differential(FLOAT)
def test_strided_slice_with_ellipsis_and_new_axis(case):
    operands = map(case.constant, ([0, 0, 1], [0, 0, 3], [1, 1, 1]))
    masks = case.choice({"ellipsis_mask": 1, "new_axis_mask": 2}, {"ellipsis_mask": 2, "new_axis_mask": 1})
    case.operator("STRIDED_SLICE", [case.data([2, 3, 5]), *operands], **masks)


@differential(FLOAT)
def test_strided_slice_by_lengths(case):
    operands = map(case.constant, ([1, case.integer(0, 3)], [2, case.integer(1, 3)], [1, 1]))
    case.operator("STRIDED_SLICE", [case.data([4, 6]), *operands], offset=True)


@differential(MOVABLE[:4], "SPLIT", "SPLIT_V")
def test_split(case, name):
    shape, count = case.shape(), case.integer(1, 3)
    axis, sizes = case.axis(len(shape)), [2 if name == "SPLIT" else case.integer(1, 3) for _ in range(count)]
    shape[axis] = sum(sizes)
    x, sizes[0] = case.data(shape), case.choice(-1, sizes[0])
    inputs = [case.operand(axis), x] if name == "SPLIT" else [x, case.operand(sizes), case.operand(axis)]
    case.operator(name, inputs, case.like(x, count), num_splits=count)


@differential(FLOAT_OR_8_BIT, "SPACE_TO_DEPTH", "DEPTH_TO_SPACE")
def test_depth_blocks(case, name):
    block = case.integer(1, 3)
    case.operator(name, [case.data([2, block, 2 * block, block * block * case.integer(1, 3)])], block_size=block)


@differential(FLOAT_OR_8_BIT, "SPACE_TO_BATCH_ND", "BATCH_TO_SPACE_ND")
def test_batch_blocks(case, name):
    block = case.shape(1, 2, largest=3)
    margins = pads(case, [1] * len(block))
    spatial = [3 * size - sum(margin) for size, margin in zip(block, margins, strict=True)]
    x = case.data([2 * math.prod(block), *(spatial if name == "SPACE_TO_BATCH_ND" else [3] * len(block)), 2])
    case.operator(name, [x, case.operand(block), case.operand(margins)])


@differential(FLOAT_OR_8_BIT, "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR")
def test_resize(case, name):
    options = case.choice({}, {"align_corners": True}, {"half_pixel_centers": True})
    case.steps *= 2  # LiteRT's int8 weights have 10 bits
    case.operator(name, [case.data(case.shape(4, 4, 7)), case.operand(case.shape(2, 2, 12))], **options)
