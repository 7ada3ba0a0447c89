"""The settings of a YY1 training run, and the learning schedule that follows from them."""

from dataclasses import dataclass

from chromaloop.errors import ChromaloopError, listing
from chromaloop.training.loop import Schedule

ANCHOR_NET = "anchor-cnn"
CAPSNETS = ("capsnet", "capsnet-no-bigru", "capsnet-no-multi-scale")
ARCHITECTURES = (ANCHOR_NET, *CAPSNETS)
BATCH = 64
VALIDATION_SHARE = 0.1
PATIENCE = 10


@dataclass(frozen=True)
class Recipe:
    """How to train.

    `as_published` gives a capsule network random first weights and the paper's constant learning rate, for up to 200
    epochs. `bfloat16` halves the time of the convolutions on processors that have it, and is very slow on others.
    """

    architecture: str = ANCHOR_NET
    epochs: int | None = None
    seed: int = 0
    as_published: bool = False
    bfloat16: bool = False

    def __post_init__(self) -> None:
        if self.architecture not in ARCHITECTURES:
            raise ChromaloopError(
                f"there is no architecture {self.architecture!r}; choose from {listing(ARCHITECTURES)}"
            )
        if self.as_published and self.architecture not in CAPSNETS:
            raise ChromaloopError('only the capsule network was published; add `architecture="capsnet"`')
        if self.epochs is not None and self.epochs < 1:
            raise ChromaloopError(f"cannot train for {self.epochs} epochs; give 1 or more")

    @property
    def schedule(self) -> Schedule:
        if self.as_published:
            return Schedule(self.epochs or 200, 0.0005, "constant", patience=PATIENCE)
        if self.architecture == ANCHOR_NET:
            return Schedule(self.epochs or 20, 0.003, "one-cycle", weight_decay=0.05, patience=PATIENCE)
        return Schedule(self.epochs or 20, 0.001, "one-cycle", patience=PATIENCE)
