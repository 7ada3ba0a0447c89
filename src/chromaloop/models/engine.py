"""Running a model's networks with ONNX Runtime."""

import numpy as np
import onnxruntime

from chromaloop.errors import ChromaloopError
from chromaloop.models.file import Model

# The package turns telemetry off as it is imported. That is too late if the user's program loaded ONNX Runtime first,
# and then this call at least keeps our models' runs from being reported.
onnxruntime.disable_telemetry_events()

_CUDA = "CUDAExecutionProvider"


class Network:
    """One of a model's networks. A call runs only on the calling thread, so results do not depend on `threads`."""

    def __init__(self, model: Model, graph: str, device: str = "cpu") -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        providers = _providers(device)
        try:
            self._session = onnxruntime.InferenceSession(model.graphs[graph], options, providers, enable_fallback=0)
        except Exception as error:  # ONNX Runtime's errors share no narrower base class.
            cause = (
                "cannot start on this GPU; use `device='cpu'`" if _CUDA in providers else "is damaged; copy it again"
            )
            raise ChromaloopError(f"model {model.card.name!r} {cause}") from error
        if providers[0] not in self._session.get_providers():
            raise ChromaloopError("CUDA did not start: no GPU, or its libraries are missing; use `device='cpu'`")
        self._inputs = [entry.name for entry in self._session.get_inputs()]

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        """Run the network. The inputs must be in the order in which its graph declares them."""
        return list(self._session.run(None, dict(zip(self._inputs, inputs, strict=True))))


def _providers(device: str) -> list[str]:
    if device.lower() == "cpu":
        return ["CPUExecutionProvider"]
    if device.lower() != "cuda":
        raise ChromaloopError(f"there is no device {device!r}; choose cpu or cuda")
    if _CUDA not in onnxruntime.get_available_providers():
        raise ChromaloopError(
            "this ONNX Runtime has no CUDA support; run `pip uninstall onnxruntime && pip install onnxruntime-gpu`, "
            "or use `device='cpu'`"
        )
    return [_CUDA, "CPUExecutionProvider"]
