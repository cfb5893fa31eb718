"""Linear models, support vector machines, the preparation of features and class labels, against ONNX Runtime."""

import pickle

import numpy as np
import pytest

import armnn_py as ann
from tests.support.onnx import Fed, check, floats, helper, ints, load, model, node, onnx, peer_results, single

ML = "ai.onnx.ml."
X = Fed(floats(40, 3), (0,))
NAMES = ("zebra", "émeu", "ant")


def listed(*shape, seed=0):
    return floats(*shape, seed=seed).ravel().tolist()


@pytest.mark.parametrize("transform", ["NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO"])
@pytest.mark.parametrize(
    "x", [X, Fed(floats(3)), Fed(ints(1, -2, 3, 0, 2, 1).reshape(2, 3))], ids=["table", "row", "ints"]
)
def test_linear_classifier(x, transform):
    weights = {"coefficients": listed(4, 3), "intercepts": listed(4), "post_transform": transform}
    check(ML + "LinearClassifier", x, outputs="y z", **weights, classlabels_ints=[3, 1, 4, 15])


@pytest.mark.parametrize("transform", ["NONE", "LOGISTIC"])
def test_linear_classifier_with_one_score_for_two_classes(transform):
    weights = {"coefficients": listed(3), "intercepts": [0.1], "post_transform": transform}
    check(ML + "LinearClassifier", X, outputs="y z", **weights, classlabels_ints=[3, 8])


@pytest.mark.parametrize(("targets", "intercepts"), [(1, None), (2, [1.0, -1.0])])
def test_linear_regressor(targets, intercepts):
    check(ML + "LinearRegressor", X, coefficients=listed(targets, 3), intercepts=intercepts, targets=targets)


def machine(kernel, count):
    return {"kernel_type": kernel, "kernel_params": [0.4, 0.5, 3.0], "support_vectors": listed(count, 3, seed=1)}


@pytest.mark.parametrize("kernel", ["LINEAR", "POLY", "RBF", "SIGMOID"])
@pytest.mark.parametrize("one_class", [0, 1])
def test_svm_regressor(kernel, one_class):
    weights = {"coefficients": listed(7), "rho": [0.2], "n_supports": 7, "one_class": one_class}
    check(ML + "SVMRegressor", X, **machine(kernel, 7), **weights)


def test_a_radial_kernel_keeps_its_precision_among_distant_vectors():
    vectors = 1000 * floats(5, 3) + 5000
    given = machine("RBF", 5) | {"support_vectors": vectors.ravel().tolist(), "n_supports": 5}
    check(ML + "SVMRegressor", Fed(vectors + floats(5, 3, seed=2)), **given, coefficients=listed(5), rho=[0.0])


@pytest.mark.parametrize("counts", [[3, 4], [2, 1, 3, 2]])
@pytest.mark.parametrize("has_probabilities", [False, True])
def test_svm_classifier(counts, has_probabilities):
    classes, pairs = len(counts), len(counts) * (len(counts) - 1) // 2
    given = machine("RBF", sum(counts)) | {
        "coefficients": listed(classes - 1, sum(counts)),
        "vectors_per_class": counts,
    }
    if has_probabilities:
        given |= {"prob_a": listed(pairs, seed=3), "prob_b": listed(pairs, seed=4)}
    check(ML + "SVMClassifier", X, outputs="y z", **given, rho=[0.05] * pairs, classlabels_ints=[9, 7, 5, 3][:classes])


GAPPY = Fed(np.float32([[1, np.nan, 0], [np.nan, 2.7, -1], [0, 0, 0]]), (0,))
CODES = Fed(ints(3, -7, 1000, 4, 5, 2**40).reshape(2, 3), (0,))


@pytest.mark.parametrize(
    ("operator", "operands", "attributes"),
    [
        ("Scaler", [X], {"offset": listed(3), "scale": listed(3, seed=1)}),
        ("Scaler", [CODES], {"offset": [1.0], "scale": [0.5]}),
        *(
            ("Normalizer", [Fed(np.float32([[-3, 1], [0, 0], [-1, -2]]))], {"norm": norm})
            for norm in ("MAX", "L1", "L2")
        ),
        ("Binarizer", [X], {"threshold": 0.3}),
        ("Imputer", [GAPPY], {"imputed_value_floats": [4.0, 5.0, 6.0], "replaced_value_float": np.nan}),
        ("Imputer", [CODES], {"imputed_value_int64s": [9], "replaced_value_int64": 4}),
        ("ArrayFeatureExtractor", [X, ints(2, 0)], {}),
        ("ArrayFeatureExtractor", [ints(10, 20, 30), Fed(ints(2, 0, 0, 1).reshape(4, 1), (0,))], {}),
        ("FeatureVectorizer", [X, X, X], {"inputdimensions": [3, 2, 5]}),
        ("OneHotEncoder", [CODES], {"cats_int64s": [5, 3, -7]}),
        ("OneHotEncoder", [GAPPY], {"cats_int64s": [0, 1, 2]}),
        ("OneHotEncoder", [Fed(ints(2, 1, 2))], {"cats_int64s": [1, 2], "zeros": 0}),
        ("LabelEncoder", [CODES], {"keys_int64s": [5, 3, -7], "values_floats": [0.5, 1.5, 2.5], "default_float": 9.0}),
        ("LabelEncoder", [CODES], {"keys_int64s": [2**40, 3], "values_int64s": [8, 9]}),
        ("LabelEncoder", [GAPPY], {"keys_floats": [np.nan, 2.7, 0.0], "values_int64s": [1, 2, 3]}),
    ],
)
def test_preparing_features(operator, operands, attributes):
    check(ML + operator, *operands, **attributes)


def test_an_unknown_category_fails_the_call_if_the_model_says_so():
    proto, inputs = single(ML + "OneHotEncoder", CODES, cats_int64s=[3, 4], zeros=0)
    with pytest.raises(ann.InvalidArgumentError, match="not one of the categories"):
        load(proto).run(inputs)


def classifier(*after, outputs="label scores", classes=NAMES):
    labels = {"classlabels_strings" if isinstance(classes[0], str) else "classlabels_ints": classes}
    weights = {"coefficients": listed(3, 3), "intercepts": listed(3)}
    proto = model([node(ML + "LinearClassifier", "x", "best raw", **weights, **labels), *after], {"x": X}, outputs)
    proto.graph.initializer.append(helper.make_tensor("names", onnx.TensorProto.STRING, [3], NAMES[::-1]))
    return proto


@pytest.mark.parametrize("keys", [NAMES, (7, 8, 2**40)])
def test_a_zipmap_gives_an_array_and_notes_its_keys(keys):
    attribute = {"classlabels_strings" if keys is NAMES else "classlabels_int64s": keys}
    proto = classifier(node(ML + "ZipMap", "raw", "maps", **attribute), outputs="maps")
    key_type = onnx.TensorProto.STRING if keys is NAMES else onnx.TensorProto.INT64
    row = helper.make_map_type_proto(key_type, helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, []))
    proto.graph.output[0].type.CopyFrom(helper.make_sequence_type_proto(row))
    ours = pickle.loads(pickle.dumps(load(proto)))
    assert ours.metadata["zipmaps"] == {"maps": keys}
    (maps,) = peer_results(proto, {"x": X.array})
    np.testing.assert_allclose(ours.run(X.array)[0], [[each[key] for key in keys] for each in maps], atol=1e-5)


@pytest.mark.parametrize(
    ("classes", "nodes"),
    [
        (NAMES, [node("Cast", "best", "label", to=onnx.TensorProto.STRING)]),
        ((0, 1, 2), [node(ML + "ArrayFeatureExtractor", "names best", "row"), node("Identity", "row", "label")]),
        ((0, 1, 2), [node(ML + "LabelEncoder", "best", "label", keys_int64s=[0, 2], values_strings=["a", "b"])]),
        (NAMES, [node("Concat", "best names", "label", axis=0)]),
    ],
)
def test_string_labels_are_numbers_in_a_table(classes, nodes):
    proto = classifier(*nodes, outputs="label raw", classes=classes)
    proto.graph.output[0].type.CopyFrom(helper.make_tensor_type_proto(onnx.TensorProto.STRING, None))
    ours = load(proto)
    table, expected = ours.metadata["string_outputs"]["label"], peer_results(proto, {"x": X.array})[0]
    assert np.array(table)[ours.run(X.array)[0]].tolist() == expected.tolist()


def test_a_label_is_the_column_of_its_score():
    ours = load(classifier(outputs="best raw"))
    best, scores = ours.run(X.array)
    assert ours.metadata["labels"] == NAMES
    assert best.tolist() == scores.argmax(1).tolist()


def test_strings_that_are_read_as_numbers_are_refused():
    proto = classifier(node("Cast", "best", "y", to=onnx.TensorProto.INT64), outputs="y", classes=("10", "20", "30"))
    with pytest.raises(ann.UnsupportedError, match="classlabels_strings"):
        load(proto)
