"""The TFLite file format: the tables and fields that we read."""

from __future__ import annotations

from typing import Final

from armnn_py.formats.flatbuffer.schema import BOOL, F32, I8, I32, I64, STRING, U8, U16, U32, U64, Table, Union, Vector
from armnn_py.limits import limits

IDENTIFIER: Final = b"TFL3"
VERSION: Final = 3

# In the order of their codes.
_OPERATOR_NAMES = """
    ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE EMBEDDING_LOOKUP FLOOR
    FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION LOGISTIC
    LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH
    SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER
    BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE
    BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM
    ARG_MAX MINIMUM LESS NEG PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE
    TILE EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK
    LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV REDUCE_ANY SQUARE ZEROS_LIKE FILL
    FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL
    REVERSE_V2 ADD_N GATHER_ND COS WHERE RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND
    HARD_SWISH IF WHILE NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM
    BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D IMAG REAL COMPLEX_ABS
    HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE
    ASSIGN_VARIABLE BROADCAST_ARGS RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU
    DYNAMIC_UPDATE_SLICE RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2
    UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT STABLEHLO_LOGISTIC STABLEHLO_ADD STABLEHLO_DIVIDE
    STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_RESHAPE STABLEHLO_CLAMP STABLEHLO_CONCATENATE
    STABLEHLO_BROADCAST_IN_DIM STABLEHLO_CONVOLUTION STABLEHLO_SLICE STABLEHLO_CUSTOM_CALL STABLEHLO_REDUCE
    STABLEHLO_ABS STABLEHLO_AND STABLEHLO_COSINE STABLEHLO_EXPONENTIAL STABLEHLO_FLOOR STABLEHLO_LOG
    STABLEHLO_MINIMUM STABLEHLO_NEGATE STABLEHLO_OR STABLEHLO_POWER STABLEHLO_REMAINDER STABLEHLO_RSQRT
    STABLEHLO_SELECT STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_SCATTER STABLEHLO_COMPARE STABLEHLO_CONVERT
    STABLEHLO_DYNAMIC_SLICE STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_PAD STABLEHLO_IOTA STABLEHLO_DOT_GENERAL
    STABLEHLO_REDUCE_WINDOW STABLEHLO_SORT STABLEHLO_WHILE STABLEHLO_GATHER STABLEHLO_TRANSPOSE DILATE
    STABLEHLO_RNG_BIT_GENERATOR REDUCE_WINDOW STABLEHLO_COMPOSITE STABLEHLO_SHIFT_LEFT STABLEHLO_CBRT STABLEHLO_CASE
"""
_TYPE_NAMES = """
    float32 float16 int32 uint8 int64 string bool int16 complex64 int8 float64 complex128 uint64 resource variant
    uint32 uint16 int4 bfloat16 int2 uint4 float8_e4m3fn float8_e5m2
"""
OPERATORS: Final = tuple(_OPERATOR_NAMES.split())
TYPES: Final = tuple(_TYPE_NAMES.split())

SAME, VALID = 0, 1

_INTS = Vector(I32)
_WINDOW = {"padding": I8, "stride_w": I32, "stride_h": I32}
_DILATION = {"dilation_w": I32(1), "dilation_h": I32(1)}
_CELL = {"activation": I8, "cell_clip": F32, "proj_clip": F32}

# A field that is None is left unread on purpose. It repeats what the tensors say (types, counts), or it
# tunes LiteRT's integer arithmetic where we compute the real result (asymmetric_inputs, pot_scale_int16).
OPTIONS: Final = {
    1: Table("Conv2D", **_WINDOW, activation=I8, **_DILATION, bias_type=None),
    2: Table("DepthwiseConv2D", **_WINDOW, depth_multiplier=I32, activation=I8, **_DILATION),
    5: Table("Pool2D", **_WINDOW, filter_w=I32, filter_h=I32, activation=I8),
    6: Table("SVDF", rank=I32, activation=I8, asymmetric_inputs=None),
    7: Table("RNN", activation=I8, asymmetric_inputs=None),
    8: Table(
        "FullyConnected", activation=I8, weights_format=I8, keep_num_dims=BOOL, asymmetric_inputs=None, bias_type=None
    ),
    9: Table("Softmax", beta=F32),
    10: Table("Concatenation", axis=I32, activation=I8),
    11: Table("Add", activation=I8, pot_scale_int16=None),
    12: Table("L2Norm", activation=I8),
    13: Table("LocalResponseNormalization", radius=I32, bias=F32, alpha=F32, beta=F32),
    14: Table("LSTM", **_CELL, kernel_type=I8, asymmetric_inputs=None),
    15: Table("ResizeBilinear", new_height=None, new_width=None, align_corners=BOOL, half_pixel_centers=BOOL),
    17: Table("Reshape", new_shape=_INTS),
    19: Table("SpaceToDepth", block_size=I32),
    21: Table("Mul", activation=I8),
    23: Table("Gather", axis=I32, batch_dims=I32),
    27: Table("Reducer", keep_dims=BOOL),
    28: Table("Sub", activation=I8, pot_scale_int16=None),
    29: Table("Div", activation=I8),
    30: Table("Squeeze", squeeze_dims=_INTS),
    31: Table("SequenceRNN", time_major=BOOL, activation=I8, asymmetric_inputs=None),
    32: Table(
        "StridedSlice",
        begin_mask=I32,
        end_mask=I32,
        ellipsis_mask=I32,
        new_axis_mask=I32,
        shrink_axis_mask=I32,
        offset=BOOL,
    ),
    35: Table("Split", num_splits=I32),
    37: Table("Cast", in_type=None, out_type=None),
    40: Table("ArgMax", output_type=I8),
    49: Table("TransposeConv", **_WINDOW, activation=I8, bias_type=None),
    50: Table("SparseToDense", validate_indices=None),
    55: Table("Shape", output_type=I8),
    57: Table("ArgMin", output_type=I8),
    59: Table("Pack", values_count=I32, axis=I32),
    61: Table("OneHot", axis=I32),
    64: Table("Unpack", num=I32, axis=I32),
    71: Table("SequenceLSTM", **_CELL, time_major=BOOL, asymmetric_inputs=None, diagonal_recurrent_tensors=BOOL),
    74: Table("ResizeNearestNeighbor", align_corners=BOOL, half_pixel_centers=BOOL),
    75: Table("LeakyRelu", alpha=F32),
    77: Table("MirrorPad", mode=I8),
    79: Table("SplitV", num_splits=I32),
    87: Table("ReverseSequence", seq_dim=I32, batch_dim=I32),
    92: Table("If", then_subgraph=I32, else_subgraph=I32),
    93: Table("While", cond_subgraph=I32, body_subgraph=I32),
    94: Table("DepthToSpace", block_size=I32),
    101: Table("BatchMatMul", adj_x=BOOL, adj_y=BOOL, asymmetric_inputs=None),
    102: Table("Cumsum", exclusive=BOOL, reverse=BOOL),
    103: Table("CallOnce", init_subgraph=I32),
    106: Table(
        "Conv3D", padding=I8, stride_d=I32, stride_w=I32, stride_h=I32, activation=I8, dilation_d=I32(1), **_DILATION
    ),
    111: Table("VarHandle", container=STRING, shared_name=STRING),
    116: Table("Gelu", approximate=BOOL),
}
OPTIONS_2: Final = {
    21: Table("Composite", name=STRING, body_subgraph=I32, attributes=None, attributes_format=None, version=None),
}
OPTIONS_BY_NAME: Final = {
    table.name: (field, tag, table)
    for field, tables in (("options", OPTIONS), ("options_2", OPTIONS_2))
    for tag, table in tables.items()
}

# Reading every other tag as a table without fields reveals any field that a newer file sets.
_OTHER_OPTIONS = dict.fromkeys(range(1, 256), Table("Options"))

_INDEX_VECTOR = Union({tag: Table("Indices", values=Vector(kind)) for tag, kind in ((1, I32), (2, U16), (3, U8))})
_DIMENSION = Table("DimensionMetadata", is_sparse=I8, dense_size=I32, segments=_INDEX_VECTOR, indices=_INDEX_VECTOR)
_SHAPE = Vector(I32, check=limits.check_rank)
BLOCKWISE: Final = 2
_DETAILS = Union({BLOCKWISE: Table("Blockwise", scales=I32, zero_points=I32, block_size=I32, block_shape=_INTS)})
_TENSOR = Table(
    "Tensor",
    shape=_SHAPE,
    type=I8,
    buffer=U32,
    name=STRING,
    quantization=Table(
        "Quantization", min=None, max=None, scale=Vector(F32), zero_point=Vector(I64), details=_DETAILS, axis=I32
    ),
    is_variable=BOOL,
    sparsity=Table("Sparsity", traversal_order=_INTS, block_map=_INTS, dimensions=Vector(_DIMENSION)),
    shape_signature=_SHAPE,
    has_rank=BOOL,
    variant_tensors=None,
    external_buffer=U32,
)
_OPERATOR = Table(
    "Operator",
    opcode_index=U32,
    inputs=_INTS,
    outputs=_INTS,
    options=Union(_OTHER_OPTIONS | OPTIONS),
    custom_options=Vector(U8),
    custom_options_format=None,
    mutating_variable_inputs=None,
    intermediates=_INTS,
    large_custom_options_offset=None,
    large_custom_options_size=None,
    options_2=Union(_OTHER_OPTIONS | OPTIONS_2),
)
_SUBGRAPH = Table(
    "SubGraph",
    tensors=Vector(_TENSOR, check=lambda count: limits.check_layers(count // 4)),
    inputs=_INTS,
    outputs=_INTS,
    operators=Vector(_OPERATOR, check=limits.check_layers),
    name=STRING,
)
_TENSOR_MAP = Vector(Table("TensorMap", name=STRING, tensor=U32))

MODEL: Final = Table(
    "Model",
    version=U32,
    operator_codes=Vector(Table("OperatorCode", short_code=I8, custom_code=STRING, version=I32(1), code=I32)),
    subgraphs=Vector(_SUBGRAPH),
    description=STRING,
    buffers=Vector(Table("Buffer", data=Vector(U8, alignment=16), offset=U64, size=U64)),
    metadata_buffer=None,
    metadata=None,
    signatures=Vector(Table("Signature", inputs=_TENSOR_MAP, outputs=_TENSOR_MAP, key=STRING, tag=None, subgraph=U32)),
)
