"""The sentences on the YY1 models that a report's methods begin with."""

from collections.abc import Iterable

from chromaloop import __version__

_CAPSULES = "an implementation of CapsNetYY1 (Zhang et al., BMC Genomics 2023), trained on {} pairs"
_BUNDLED = {
    "yy1": "a convolutional network that reads both strands of the 506 bp around each anchor's best match to the YY1 "
    "motif, trained on HCT116 and K562 pairs",
    "capsnet-hct116": _CAPSULES.format("HCT116"),
    "capsnet-k562": _CAPSULES.format("K562"),
}


def describe_scoring(what: str, models: Iterable[str]) -> str:
    """Say which version and models scored `what`, and where the bundled models come from."""
    names = list(dict.fromkeys(models))
    listed = ", ".join(f"“{name}”" for name in names)
    text = f"{what} scored with chromaloop {__version__} and the model{'s' * (len(names) > 1)} {listed}."
    for name in filter(_BUNDLED.__contains__, names):
        text += f" “{name}” is {_BUNDLED[name]}."
    if _BUNDLED.keys() & names:
        text += " The training pairs are DeepYY1's (Dao et al. 2021), from YY1 HiChIP (Weintraub et al. 2017)."
    return text
