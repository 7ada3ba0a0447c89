"""The false discovery rate that a user asks for."""

from chromaloop.errors import ChromaloopError

FDR = 0.05


def check_fdr(fdr: float) -> None:
    if not 0 < fdr < 1:
        raise ChromaloopError(f"`fdr` must lie between 0 and 1, not {fdr:g}")
