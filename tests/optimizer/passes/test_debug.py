import json

from armnn_py import layers
from armnn_py.optimizer.passes import insert_debug_layers
from tests.support.rewriting import Graph, evaluate, kinds, only, random_inputs


def network():
    g = Graph()
    x = g.convolution(g.input(1, 2, 2, 2), name="conv")
    return g.returning(*g.add(layers.SplitterDescriptor.along(1, (1, 3), 4), x, name="split"))


def test_every_computed_tensor_is_reported_once_and_weights_stay_constants(capsys):
    g = network()
    assert insert_debug_layers(g, None) == {"insert_debug_layer": 4}
    assert not insert_debug_layers(g, None)
    assert kinds(g).count("Debug") == 4
    assert only(g, "Convolution2d").inputs[1].value is not None
    results = evaluate(g, random_inputs(g))
    reports = {(r["layerName"], r["outputSlot"]): r for r in map(json.loads, capsys.readouterr().out.splitlines())}
    assert set(reports) == {("", 0), ("conv", 0), ("split", 0), ("split", 1)}
    assert reports["split", 1]["shape"] == list(results[1].shape)


def test_a_folder_gets_a_file_per_tensor(tmp_path, capsys):
    g = network()
    insert_debug_layers(g, str(tmp_path))
    evaluate(g, random_inputs(g))
    assert len(list(tmp_path.iterdir())) == 4
    assert not capsys.readouterr().out
