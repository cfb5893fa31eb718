"""Tree ensembles, against ONNX Runtime."""

import numpy as np
import pytest

import armnn_py as ann
from tests.support.onnx import BACKEND_CHOICES, Fed, assert_agrees, check, load, onnx, single

MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
REGRESSOR, CLASSIFIER = "ai.onnx.ml.TreeEnsembleRegressor", "ai.onnx.ml.TreeEnsembleClassifier"
# Rows and thresholds share a few values, so that ties are common.
VALUES = np.float32([-np.inf, -2, -1e-42, -0.0, 0, 1e-42, 0.1, 1, 3, np.inf])


def rows(dtype=np.float32, count=150):
    return Fed(np.random.default_rng(0).choice([*VALUES, np.nan], (count, 4)).astype(dtype), (0,))


def forest(prefix, targets, modes=MODES, trees=11, lowest=-1.0, seed=0):
    """Random trees with scattered ids. `targets(tree)` are those that a leaf votes for."""
    rng, nodes, votes = np.random.default_rng(seed), [], []

    def grow(tree, own, depth):
        if depth == 0 or rng.random() < 0.15:
            nodes.append((3 * tree, own, "LEAF", 0, 0.0, 0, 0, 0))
            votes.extend((3 * tree, own, target, rng.uniform(lowest, 1) / trees) for target in targets(tree))
            return
        test = str(rng.choice(modes)), int(rng.integers(4)), float(rng.choice(VALUES))
        nodes.append((3 * tree, own, *test, 2 * own + 2, 2 * own + 1, int(rng.integers(2))))
        for child in (2 * own + 1, 2 * own + 2):
            grow(tree, child, depth - 1)

    for tree in range(trees):
        grow(tree, 0, 5)
    names = "treeids nodeids modes featureids values truenodeids falsenodeids missing_value_tracks_true"
    return {f"nodes_{name}": each for name, *each in zip(names.split(), *nodes, strict=True)} | {
        f"{prefix}_{name}": each for name, *each in zip(("treeids", "nodeids", "ids", "weights"), *votes, strict=True)
    }


def stump(**changes):
    nodes = {"treeids": [0] * 3, "nodeids": [0, 1, 2], "modes": ["BRANCH_LEQ", "LEAF", "LEAF"], "values": [0.0] * 3}
    nodes |= {"featureids": [0] * 3, "truenodeids": [1, 0, 0], "falsenodeids": [2, 0, 0]}
    return {f"nodes_{name}": values for name, values in nodes.items()} | changes


@pytest.mark.parametrize("modes", [[mode] for mode in MODES] + [MODES], ids=[*MODES, "mixed"])
def test_every_mode_with_ties_and_missing_values(modes):
    check(REGRESSOR, rows(), **forest("target", lambda tree: [0], modes), n_targets=1, base_values=[0.5])


@pytest.mark.parametrize("aggregate", ["SUM", "AVERAGE", "MIN", "MAX"])
def test_aggregates_over_some_of_the_targets(aggregate):
    trees = forest("target", lambda tree: [tree % 2, 3])
    check(REGRESSOR, rows(), **trees, n_targets=4, aggregate_function=aggregate, base_values=[1.0, 2.0, 0.0, 4.0])


@pytest.mark.parametrize("dtype", [np.float64, np.int64, np.int32])
def test_other_types_of_input(dtype):
    x = Fed(np.random.default_rng(0).choice([-2, 0, 0.1, 0.1 + 2e-9, 1, 3], (99, 4)).astype(dtype))
    check(CLASSIFIER, x, outputs="y z", **forest("class", lambda tree: range(3)), classlabels_int64s=[0, 1, 2])


@pytest.mark.parametrize("transform", ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"])
@pytest.mark.parametrize("targets", [lambda tree: range(3), lambda tree: [tree % 3]], ids=["forest", "boosted"])
def test_classifiers_of_many_classes(targets, transform):
    trees = forest("class", targets, lowest=0.1, trees=24) | {"post_transform": transform}
    tolerance = 2e-3 if transform == "PROBIT" else 1e-4  # ONNX Runtime's cancels near one half
    check(CLASSIFIER, rows(), outputs="y z", **trees, classlabels_int64s=[7, -3, 2**40], tolerance=tolerance)


@pytest.mark.parametrize(
    ("lowest", "transform", "base"), [(0, "NONE", None), (-1, "NONE", None), (-1, "LOGISTIC", [0.1])]
)
def test_classifiers_that_score_one_of_two_classes(lowest, transform, base):
    trees = forest("class", lambda tree: [0], lowest=lowest) | {"post_transform": transform, "base_values": base}
    check(CLASSIFIER, rows(), outputs="y z", **trees, classlabels_int64s=[4, 9])


@pytest.mark.parametrize(
    ("ids", "weights", "transform"), [([0, 0], [0.1, 0.4], "LOGISTIC"), ([0, 1, 0, 1], [0.8, 0.2, 0.3, 0.7], "NONE")]
)
def test_the_label_is_that_of_the_best_score(ids, weights, transform):
    """ONNX Runtime's is not, in these two cases."""
    votes = {"class_ids": ids, "class_weights": weights, "class_treeids": [0] * len(ids)}
    trees = stump(**votes, class_nodeids=sorted([1, 2] * (len(ids) // 2)), classlabels_int64s=[5, 7])
    proto, inputs = single(CLASSIFIER, Fed(np.float32([[-1], [1]])), outputs="y z", **trees, post_transform=transform)
    labels, scores = load(proto).run(inputs)
    assert labels.tolist() == [[5, 7][best] for best in scores.argmax(1)]


def test_one_model_takes_any_number_of_rows_on_kernels_alone():
    proto, _ = single(CLASSIFIER, rows(), outputs="y z", **forest("class", lambda _: [0]), classlabels_int64s=[1, 2])
    assert_agrees(proto, *({"x0": rows(count=count).array} for count in (1, 600)))
    model = load(proto)
    assert "CpuRef" not in {step.backend for step in model.profile(rows().array)}
    assert [each.shape for each in model.run(rows(count=0).array)] == [(0,), (0, 2)]


@pytest.mark.usefixtures("fp16_on_any_cpu")
def test_half_precision_leaves_the_trees_alone():
    votes = {"target_treeids": [0, 0], "target_nodeids": [1, 2], "target_ids": [0, 0], "target_weights": [1.0, 2.0]}
    proto, inputs = single(REGRESSOR, Fed(np.float32([[1], [1.0001]])), **stump(**votes, nodes_values=[1.0] * 3))
    model = load(proto, options=ann.OptimizerOptions(reduce_fp32_to_fp16=True))
    assert model.run(inputs)[0].tolist() == [[1], [2]]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_version_5_with_sets_and_shared_nodes(dtype):
    def tensor(values, kind=dtype):
        return onnx.numpy_helper.from_array(np.array(values, kind))

    check(
        "ai.onnx.ml.TreeEnsemble",
        rows(dtype),
        n_targets=2,
        tree_roots=[0, 3],
        nodes_modes=tensor([6, 1, 6, 2, 6], np.uint8),
        nodes_featureids=[0, 1, 2, 3, 0],
        nodes_splits=tensor([0, 1, 0, 0, 0]),
        membership_values=tensor([3, -2, 1, np.nan, 1, np.nan, 3, 1, np.nan]),
        nodes_truenodeids=[1, 0, 2, 4, 5],
        nodes_trueleafs=[0, 1, 1, 0, 1],
        nodes_falsenodeids=[2, 1, 3, 4, 0],
        nodes_falseleafs=[0, 1, 1, 1, 1],
        nodes_missing_value_tracks_true=[0, 1, 0, 1, 0],
        leaf_targetids=[0, 1, 0, 1, 1, 0],
        leaf_weights=tensor([1, 2, 4, 8, 16, 32]),
    )


@pytest.mark.parametrize("backends", BACKEND_CHOICES)
@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        ({"nodes_truenodeids": [5, 0, 0]}, "tree 0 has no node 5"),
        ({"nodes_truenodeids": [0, 0, 0]}, "leads back to itself"),
        ({"nodes_nodeids": [0, 1, 1]}, "an id of its own"),
        ({"nodes_featureids": [4, 0, 0]}, "feature 4"),
        ({"nodes_values": [0.0]}, "'nodes_values' must hold 3 values"),
        ({"nodes_modes": ["BRANCH_ODD", "LEAF", "LEAF"]}, "BRANCH_ODD"),
        ({"target_ids": [0, 1]}, r"outside \[0, 1\)"),
    ],
)
def test_a_damaged_tree_is_named(damage, problem, backends):
    votes = {"target_treeids": [0, 0], "target_nodeids": [1, 2], "target_ids": [0, 0], "target_weights": [1.0, 2.0]}
    proto, inputs = single(REGRESSOR, Fed(rows().array, (0, 1)), **stump(**votes) | damage)
    with pytest.raises(ann.ArmnnError, match=problem):
        load(proto, backends=backends).run(inputs)
