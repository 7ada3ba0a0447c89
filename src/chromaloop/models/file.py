"""Reading and writing model files.

A model file is a zip archive. It holds `card.json`, one ONNX graph for each network, and `weights.npz`, from which
fine-tuning starts.
"""

import io
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from chromaloop.errors import ChromaloopError, listing
from chromaloop.io.output import StrPath, whole_file

FORMAT_VERSION = 3
MAX_UNPACKED_BYTES = 500_000_000
BUNDLED = Path(__file__).with_name("bundled")

Task = Literal["map", "yy1"]
_USED_FOR = {"map": "contact maps", "yy1": "YY1 sequence pairs"}


@dataclass(frozen=True)
class Card:
    """A model's description: how it was made and how well it did. `settings` holds the values needed to run it."""

    name: str
    task: Task
    architecture: str
    summary: str
    data: list[str]
    recipe: dict[str, Any]
    seed: int
    figures: dict[str, Any] = field(default_factory=dict)
    resolutions: list[int] = field(default_factory=list)
    limits: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Model:
    card: Card
    graphs: dict[str, bytes] = field(repr=False)
    weights: dict[str, np.ndarray] = field(repr=False)


def bundled_names() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.model"))


def load_model(source: StrPath | Model, task: Task | None = None) -> Model:
    """Open a model, to read its `card` or to use it in many calls.

    Parameters
    ----------
    source : str, path or Model
        A bundled model's name, or a model file.
    task : {"map", "yy1"}, optional
        If given, a model for the other task is refused.

    Returns
    -------
    Model

    Examples
    --------
    >>> chromaloop.load_model("default").card.task
    'map'
    """
    model = source if isinstance(source, Model) else _read(_locate(source))
    if task and model.card.task != task:
        raise ChromaloopError(
            f"model {model.card.name!r} is not for {_USED_FOR[task]}; `chromaloop models` lists those that are"
        )
    return model


def save_model(model: Model, path: StrPath) -> None:
    """Write a model. Saving the same model twice gives identical files."""
    weights = io.BytesIO()
    np.savez(weights, allow_pickle=False, **model.weights)
    members = {
        "card.json": json.dumps({"format_version": FORMAT_VERSION, **asdict(model.card)}, indent=1).encode(),
        "weights.npz": weights.getvalue(),
        **{f"{name}.onnx": graph for name, graph in model.graphs.items()},
    }
    with whole_file(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def _locate(source: StrPath) -> Path:
    if str(source).lower() in bundled_names():
        return BUNDLED / f"{str(source).lower()}.model"
    if not Path(source).is_file():
        raise ChromaloopError(
            f"there is no model {str(source)!r}; give a model file or one of {listing(bundled_names())}"
        )
    return Path(source)


def _read(path: Path) -> Model:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ChromaloopError(f"{path} unpacks to over {MAX_UNPACKED_BYTES // 10**6} MB; it is not a model")
            card = dict(json.loads(archive.read("card.json")))
            if (version := card.pop("format_version")) > FORMAT_VERSION:
                raise ChromaloopError(f"{path} was written by a newer chromaloop; upgrade to use it")
            if card["task"] == "map":
                for migrate in (_from_format_1, _from_format_2)[version - 1 :]:
                    card["settings"] = migrate(card["settings"])
            graphs = {name[:-5]: archive.read(name) for name in archive.namelist() if name.endswith(".onnx")}
            weights = dict(np.load(io.BytesIO(archive.read("weights.npz")), allow_pickle=False))
            # NumPy before 2.2 did not know this option of `savez`, and stored it as an array.
            weights.pop("allow_pickle", None)
            return Model(Card(**card), graphs, weights)
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ChromaloopError(f"{path} is damaged or is not a chromaloop model; copy or train it again") from error


def _from_format_1(settings: dict[str, Any]) -> dict[str, Any]:
    """Convert a map model's settings from format 1 to format 2.

    Format 1 did not store the values that are added here, which were the same for all its models.
    """
    names = {"least_promise": "screen_zscore", "least_gate": "gate_logit"}
    limits = {"deepest": 200.0, "finest": 5_000, "coarsest": 25_000}
    return {names.get(name, name): value for name, value in settings.items()} | {
        "screen_by_depth": [0.65, -1.5],
        "gate_lenience": 2.0,
        "limits": limits,
        "scale": {},
    }


def _from_format_2(settings: dict[str, Any]) -> dict[str, Any]:
    """Convert a map model's settings from format 2 to format 3.

    Format 2 added terms from the dot test to the network's logit, with the weights in `ranking` and `scale`. Only the
    term for coarse bins remains. The network's own score was calibrated too, so the model's threshold still holds.
    """
    kept = {name: value for name, value in settings.items() if name not in ("ranking", "scale")}
    return kept | {"coarseness": settings["scale"].get("coarseness", 0.0)}
