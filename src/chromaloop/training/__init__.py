"""PyTorch networks, their samples and the training loop. The only importer of torch."""

from importlib.util import find_spec

from chromaloop.errors import ChromaloopError

if not all(map(find_spec, ["torch", "onnx", "sklearn"])):
    raise ChromaloopError("training needs PyTorch; run `pip install '.[train]'` in chromaloop's source folder")
