"""A model file holds its weights and nothing else, whichever NumPy wrote it."""

import io
import zipfile

import numpy as np

from chromaloop.models.file import load_model, save_model


def test_a_saved_model_has_exactly_its_weights(tmp_path):
    model = load_model("default")
    save_model(model, tmp_path / "copy.model")
    with zipfile.ZipFile(tmp_path / "copy.model") as archive:
        assert list(np.load(io.BytesIO(archive.read("weights.npz")))) == list(model.weights)


def test_a_model_saved_under_numpy_2_0_loses_its_stray_array(tmp_path):
    model, stray = load_model("default"), io.BytesIO()
    save_model(model, tmp_path / "copy.model")
    with zipfile.ZipFile(tmp_path / "copy.model") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    stray.write(members["weights.npz"])
    with zipfile.ZipFile(stray, "a") as weights, weights.open("allow_pickle.npy", "w") as member:
        np.save(member, False)
    with zipfile.ZipFile(tmp_path / "old.model", "w") as archive:
        for name, content in (members | {"weights.npz": stray.getvalue()}).items():
            archive.writestr(name, content)
    assert list(load_model(tmp_path / "old.model").weights) == list(model.weights)
