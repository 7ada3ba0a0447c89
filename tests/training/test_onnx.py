"""A model's ONNX graphs, which users run, agree with PyTorch on its weights, from which fine-tuning starts."""

from pathlib import Path

import numpy as np
import pytest
from planted import planted_map
from yy1.dna import labelled_pairs

from chromaloop import call_loops, predict_pairs
from chromaloop.models.engine import Network
from chromaloop.models.file import bundled_names, load_model

torch = pytest.importorskip("torch")

from chromaloop.training.loop import load_weights, weights_of  # noqa: E402
from chromaloop.training.maps.cgloop import BothWays  # noqa: E402
from chromaloop.training.maps.learners import BlockLearner, WindowLearner  # noqa: E402
from chromaloop.training.yy1.anchornet import AnchorNet  # noqa: E402
from chromaloop.training.yy1.capsnet import CapsNet  # noqa: E402
from chromaloop.training.yy1.initial_weights import GAINS  # noqa: E402

RELEASED = Path(__file__).parents[1] / "released/released.model"


def pytorch_networks(model):
    """The network behind each of the model's graphs, by the graph's name."""
    network = {
        "blocks": BlockLearner,
        "cgloop": lambda: WindowLearner(model.card.settings["window"]),
        "anchor-cnn": AnchorNet,
        "capsnet": lambda: CapsNet(gains=GAINS),
    }[model.card.architecture]().eval()
    load_weights(network, weights_of(network) | model.weights)
    if isinstance(network, BlockLearner):
        return {name: getattr(network, name) for name in model.graphs}
    if isinstance(network, WindowLearner):
        return {"score": BothWays(network.score)}
    return dict.fromkeys(model.graphs, network)


@pytest.mark.parametrize("source", [*bundled_names(), pytest.param(RELEASED, id="released")])
def test_every_graph_gives_pytorchs_outputs_on_the_inputs_of_a_real_run(source, tmp_path, monkeypatch):
    model, runs = load_model(source), {}
    start, run = Network.__init__, Network.__call__

    def remember_name(self, model, graph, *rest, **options):
        start(self, model, graph, *rest, **options)
        self.graph = graph

    def remember_run(self, *inputs):
        outputs = run(self, *inputs)
        runs.setdefault(self.graph, ([array.copy() for array in inputs], outputs[0].copy()))
        return outputs

    monkeypatch.setattr(Network, "__init__", remember_name)
    monkeypatch.setattr(Network, "__call__", remember_run)
    if model.card.task == "map":
        planted_map(tmp_path / "map.cool", bins=200)
        call_loops(tmp_path / "map.cool", model=model, threads=1)
    else:
        predict_pairs(labelled_pairs(6), model=model)

    networks = pytorch_networks(model)
    assert runs.keys() == networks.keys() == model.graphs.keys()
    for graph, (inputs, output) in runs.items():
        assert np.ptp(output) > 0.1
        with torch.no_grad():
            expected = networks[graph](*map(torch.from_numpy, inputs))
        # Layers in 8 bits move the log-odds. Far below any threshold they may saturate.
        in_8_bits = (source, graph) == ("default", "score") or source == "yy1"
        floor = -7 if in_8_bits and source == "default" else -np.inf
        np.testing.assert_allclose(
            output.clip(floor), expected.numpy().clip(floor), rtol=1e-4, atol=0.15 if in_8_bits else 1e-4
        )
