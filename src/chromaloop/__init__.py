"""Chromatin loops from contact maps and from DNA sequence.

`__init__.pyi` lists the public names. Each is imported on first use, so that the command starts at once.
"""

import os

import lazy_loader

# Unless this is set before ONNX Runtime loads, it stores a device identifier and sends usage events to Microsoft.
# Every command, Python call and worker process runs this file first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__version__ = "0.1.0"

__getattr__, __dir__, _public = lazy_loader.attach_stub(__name__, __file__)
# `from chromaloop import *` must not need PyTorch.
__all__ = sorted(set(_public) - {"LabelledMap", "train_model", "train_yy1"})
