"""Chromatin loops from contact maps and from DNA sequence.

The public names are imported on first use, so that the command starts at once and only training needs PyTorch.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_PUBLIC = {
    "contacts.summary": ["map_info"],
    "calling.call": ["call_loops"],
    "loops.table": ["read_loops", "write_loops"],
    "io.tracks": ["read_bed", "read_track", "read_genes"],
    "evaluation.evaluate": ["evaluate"],
    "evaluation.annotate": ["annotate"],
    "evaluation.plot": ["plot"],
    "evaluation.support": ["support_by_rank", "recovery_efficiency"],
    "evaluation.pile_up": ["pile_up"],
    "evaluation.overlap": ["overlap_counts", "overlap_by_rank"],
    "evaluation.anchors": ["loop_classes", "motif_orientation", "convergence"],
    "evaluation.profile": ["anchor_profile"],
    "evaluation.spans": ["span_classes", "span_distribution"],
    "calling.score": ["score_loops"],
    "differential.compare": ["compare_maps"],
    "loops.lists": ["merge_loops", "find_hubs", "export_loops"],
    "study.run": ["run_study"],
    "yy1.predict": ["predict_pairs"],
    "yy1.annotate": ["annotate_yy1"],
    "yy1.dataset": ["make_dataset"],
    "yy1.reports": ["explain_yy1", "evaluate_yy1"],
    "models.file": ["load_model"],
    "errors": ["ChromaloopError"],
    "training.maps.sources": ["LabelledMap"],
    "training.maps.train": ["train_model"],
    "training.yy1.run": ["train_yy1"],
}
_MODULE_OF = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = [name for name, module in _MODULE_OF.items() if not module.startswith("training.")]


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'chromaloop' has no attribute {name!r}")
    return getattr(import_module(f"chromaloop.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
