"""From a PyTorch network to the ONNX graph that runs without it."""

import copy
import io
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

OPSET = 17


def to_onnx(network: nn.Module, example: dict[str, np.ndarray], outputs: Sequence[str]) -> bytes:
    """The graph of `network`, traced on the named inputs in `example`. The first axis may take any length."""
    graph = io.BytesIO()
    with warnings.catch_warnings():
        # The tracing exporter warns that it is deprecated, but it alone writes a GRU as one fast ONNX operator.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            copy.deepcopy(network).cpu().eval(),
            tuple(torch.from_numpy(array) for array in example.values()),
            graph,  # type: ignore[arg-type]
            input_names=list(example),
            output_names=list(outputs),
            dynamic_axes={name: {0: "axis0"} for name in [*example, *outputs]},
            opset_version=OPSET,
            dynamo=False,
        )
    return graph.getvalue()


def quantised(graph: bytes, examples: Sequence[dict[str, np.ndarray]], within: str = "") -> bytes:
    """The graph with 8-bit convolutions, which run twice as fast. `examples` set the range of each layer's values.

    Only the operators whose names start with `within` change.
    """
    import onnx
    from onnxruntime import quantization

    class Examples(quantization.CalibrationDataReader):
        batches = iter(examples)

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self.batches, None)

    with tempfile.TemporaryDirectory() as folder:
        given, folded, result = (Path(folder, f"{name}.onnx") for name in ("given", "folded", "result"))
        given.write_bytes(graph)
        quantization.quant_pre_process(given, folded, skip_symbolic_shape=True)
        # Weights keep to 7 bits, since full ones can overflow on processors without VNNI.
        quantization.quantize_static(
            folded,
            result,
            Examples(),
            op_types_to_quantize=["Conv", "Relu"],
            nodes_to_quantize=[node.name for node in onnx.load(folded).graph.node if node.name.startswith(within)],
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
        )
        return result.read_bytes()
