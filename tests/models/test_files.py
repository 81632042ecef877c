import numpy as np
import pytest
import torch
from toys import toy_shards

from csi.channels.vectors import embed_cqts, embed_shards
from csi.errors import CsiError, Damaged
from csi.features.inputs import StoredInputs
from csi.models import headers
from csi.models.files import read_model, save_model
from csi.models.model import Model
from csi.settings import Recipe, Run, Training
from csi.training.finishing import finish

RUN = Run("cqtnet", "discover", "a", "seen", 3, Training(width=0.05), {"gadm": False}, Recipe("librosa"))


@pytest.fixture
def saved(tmp_path):
    model = Model(RUN, "centred")
    save_model(model, tmp_path / "model.safetensors")
    return model, tmp_path / "model.safetensors"


def test_a_model_carries_its_settings_and_recipe(saved):
    model, path = saved
    loaded, cqt = read_model(path.parent), torch.rand(1, 84, 200)
    assert loaded.run == RUN
    assert torch.equal(loaded(cqt), model(cqt))


@pytest.mark.parametrize(
    "harm",
    [lambda b: b[:-9], lambda b: b[:-9] + bytes([b[-9] ^ 1]) + b[-8:], lambda b: b.replace(b"librosa", b"nnaudio")],
)
def test_damage_is_refused(saved, harm):
    _, path = saved
    path.write_bytes(harm(path.read_bytes()))
    with pytest.raises(Damaged, match=r"model\.safetensors"):
        read_model(path)


def test_a_newer_format_and_missing_models_are_explained(saved, monkeypatch):
    monkeypatch.setattr(headers, "FORMAT", 0)
    for source, message in ((saved[1], "Upgrade"), ("cqtnet", "has to be trained"), ("nowhere", "no model at")):
        with pytest.raises(CsiError, match=message):
            read_model(source)


def test_embeddings_keep_their_order_and_short_tracks_are_padded(tmp_path, saved):
    keys = [entry.key for entry in toy_shards(tmp_path, works=4, versions=2)]
    store = StoredInputs(tmp_path / "features", Recipe())
    for model in (saved[0], Model(Run("toys:Tiny"))):
        singly = np.concatenate([embed_cqts(model, [store.read(key)], "track")[0].vectors for key in keys])
        np.testing.assert_array_equal(
            np.concatenate([each.vectors for each in embed_shards(model, store, keys, "track")]), singly
        )
        np.testing.assert_allclose(np.linalg.norm(singly, axis=1), 1, atol=1e-6)


def test_a_calibrated_copy_of_starter_is_named_for_it(tmp_path):
    model = read_model("starter")
    for _ in range(2):
        finish(model, [], [], None)
    save_model(model, tmp_path / "mine.safetensors")
    assert headers.read_run(tmp_path / "mine.safetensors").model_name == "starter-v1-calibrated"
