"""How well scores separate loops from other pairs. scikit-learn is imported on use, since it is an extra."""

import numpy as np

THRESHOLD = 0.5
MEASURES = ("accuracy", "precision", "recall", "f1", "auc", "aupr")


def classification_metrics(
    labels: np.ndarray, scores: np.ndarray, called: np.ndarray | None = None
) -> dict[str, float]:
    """MEASURES, the number of `pairs`, and the share that is `unscored`. A NaN score counts as 0.

    `called` marks the pairs predicted to loop; by default, those that score over THRESHOLD.
    """
    from sklearn import metrics

    filled = np.nan_to_num(scores)
    called = filled > THRESHOLD if called is None else called
    return {
        "pairs": len(labels),
        "unscored": float(np.isnan(scores).mean()),
        "accuracy": float(metrics.accuracy_score(labels, called)),
        "precision": float(metrics.precision_score(labels, called, zero_division=0)),
        "recall": float(metrics.recall_score(labels, called, zero_division=0)),
        "f1": float(metrics.f1_score(labels, called, zero_division=0)),
        "auc": auc(labels, scores),
        "aupr": float(metrics.average_precision_score(labels, filled)),
    }


def auc(labels: np.ndarray, scores: np.ndarray) -> float:
    """The area under the ROC curve, with no score as 0. NaN unless both labels occur."""
    from sklearn.metrics import roc_auc_score

    return float(roc_auc_score(labels, np.nan_to_num(scores))) if len(set(labels)) == 2 else np.nan
