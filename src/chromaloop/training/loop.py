"""The training loop that every model shares."""

import json
import math
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from chromaloop.errors import ChromaloopError
from chromaloop.io.output import whole_file
from chromaloop.parallel import Progress, no_progress

Batch = tuple[np.ndarray, ...]
WARM_UP = 0.15
FLAT_EPOCHS = 3


@dataclass(frozen=True)
class Schedule:
    """`plateau` halves the rate after three epochs without a better validation loss; `patience` such epochs end it."""

    epochs: int
    learning_rate: float
    shape: Literal["constant", "plateau", "one-cycle"] = "constant"
    weight_decay: float = 0.0
    patience: int | None = None


@dataclass
class History:
    """Mean training loss and validation loss, by epoch."""

    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)

    @property
    def best_epoch(self) -> int:
        return int(np.argmin(self.validation))


@dataclass(frozen=True)
class Checkpoint:
    """Where a run saves itself after each epoch. It resumes only if `run`, a digest of its data, is the same."""

    path: Path
    run: str


def training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def tensors(batch: Batch) -> list[Tensor]:
    return [torch.from_numpy(np.ascontiguousarray(array)).to(training_device()) for array in batch]


def fit(
    network: nn.Module,
    batches: Callable[[np.random.Generator], Sequence[Batch]],
    loss: Callable[..., Tensor],
    validate: Callable[[], float] | None,
    schedule: Schedule,
    *,
    seed: int,
    checkpoint: Checkpoint | None = None,
    progress: Progress = no_progress,
) -> History:
    """Train `network`, and leave it in evaluation mode with the weights of its best epoch.

    `batches` draws one epoch, `loss` takes one batch's tensors, and `validate` returns a figure to minimise. Without
    `validate`, the last epoch counts as the best. Each epoch is seeded on its own, so a resumed run ends with the same
    weights as an uninterrupted one.
    """
    network.to(training_device())
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=schedule.weight_decay)
    run = json.dumps([checkpoint.run if checkpoint else "", asdict(schedule), seed])
    history, best = History(), weights_of(network)
    if checkpoint and checkpoint.path.exists():
        history, best = _resume(checkpoint.path, run, network, optimiser)
    for epoch in range(len(history.training), schedule.epochs):
        if epoch and schedule.patience and epoch - 1 - history.best_epoch >= schedule.patience:
            break
        rng = np.random.default_rng([seed, epoch])
        torch.manual_seed(int(rng.integers(2**63)))
        drawn, total = batches(rng), 0.0
        network.train()
        for step, batch in enumerate(drawn):
            share = (epoch + (step + 1) / len(drawn)) / schedule.epochs
            optimiser.param_groups[0]["lr"] = _learning_rate(schedule, share, history)
            optimiser.zero_grad()
            value = loss(*tensors(batch))
            value.backward()
            optimiser.step()
            total += value.item()
            progress(f"epoch {epoch + 1}", share)
        network.eval()
        with torch.no_grad():
            history.validation.append(float(validate()) if validate else -epoch)
        history.training.append(total / len(drawn))
        if not math.isfinite(total):
            raise ChromaloopError(f"training diverged in epoch {epoch + 1}; try another `seed`")
        if history.best_epoch == epoch:
            best = weights_of(network)
        if checkpoint:
            _save(checkpoint.path, run, network, optimiser, history, best)
    load_weights(network, best)
    network.eval()
    return history


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: value.detach().cpu().numpy().copy() for name, value in network.state_dict().items()}


def load_weights(network: nn.Module, weights: dict[str, np.ndarray]) -> None:
    network.load_state_dict({name: torch.from_numpy(value) for name, value in weights.items()})


def _learning_rate(schedule: Schedule, share: float, history: History) -> float:
    if schedule.shape == "one-cycle":
        falling = (1 + math.cos(math.pi * (share - WARM_UP) / (1 - WARM_UP))) / 2
        return schedule.learning_rate * (share / WARM_UP if share < WARM_UP else falling)
    rate, lowest, flat = schedule.learning_rate, math.inf, 0
    if schedule.shape == "plateau":
        for value in history.validation:
            lowest, flat = (value, 0) if value < lowest else (lowest, flat + 1)
            if flat == FLAT_EPOCHS:
                rate, flat = rate / 2, 0
    return rate


def _save(
    path: Path,
    run: str,
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    history: History,
    best: dict[str, np.ndarray],
) -> None:
    arrays = {"run": np.array(run), "history": np.array(json.dumps(asdict(history)))}
    arrays |= {f"now/{name}": value for name, value in weights_of(network).items()}
    arrays |= {f"best/{name}": value for name, value in best.items()}
    for index, state in optimiser.state_dict()["state"].items():
        arrays |= {f"optimiser/{index}/{name}": value.cpu().numpy() for name, value in state.items()}
    with whole_file(path) as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def _resume(
    path: Path, run: str, network: nn.Module, optimiser: torch.optim.Optimizer
) -> tuple[History, dict[str, np.ndarray]]:
    try:
        with np.load(path, allow_pickle=False) as file:
            arrays = dict(file)
        saved_run = str(arrays["run"])
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError) as error:
        raise ChromaloopError(f"the checkpoint {path} is damaged; delete it to start again") from error
    if saved_run != run:
        raise ChromaloopError(f"the checkpoint {path} is from other data or settings; delete it to start again")

    def under(prefix: str) -> dict[str, np.ndarray]:
        return {name.removeprefix(prefix): value for name, value in arrays.items() if name.startswith(prefix)}

    load_weights(network, under("now/"))
    state = optimiser.state_dict()
    for name, value in under("optimiser/").items():
        index, key = name.split("/")
        state["state"].setdefault(int(index), {})[key] = torch.from_numpy(value)
    optimiser.load_state_dict(state)
    return History(**json.loads(str(arrays["history"]))), under("best/")
