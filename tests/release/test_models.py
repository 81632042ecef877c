"""Model files of format 1 open whole, and are left as they are. When one of these fails, mend csi."""

import hashlib
import json
from pathlib import Path

import pytest
import safetensors.torch
import torch

import csi
from csi.models.files import identity, read_model, save_model
from csi.models.headers import model_file, read_header, read_run
from csi.models.model import Model
from csi.settings import Run, Training

# The metadata of starter-v1.safetensors as every release of format 1 shipped it, and that file's digest.
METADATA = json.loads((Path(__file__).parent / "starter-v1-metadata.json").read_text())
DIGEST = "4a0d00b51a0369a31e4ff5cc0ea4a42c1deac47e9dfe8ae645d9fba23b18b4a1"
DESCRIBED = json.loads(METADATA["settings"])


@pytest.fixture(scope="module")
def starter():
    return read_model("starter")


@pytest.fixture(scope="module")
def bare():
    """The arrays of that file: it had no aligner."""
    arrays = safetensors.torch.load_file(model_file("starter"))
    names = {"whitening.matrix": "whitening.whitening"}
    kept = {names.get(name, name): array for name, array in arrays.items() if not name.startswith("aligner.")}
    return {name.replace("whitening.", "commonplace.", 1): array for name, array in kept.items()}


def released(path, arrays, **run):
    """A file as format 1 was written."""
    text = json.dumps(DESCRIBED | {"run": DESCRIBED["run"] | run}, sort_keys=True)
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(name.encode() + array.numpy().tobytes())
    metadata = {"format": 1, "settings": text, "checksum": digest.hexdigest()[:32]}
    path.write_bytes(safetensors.torch.save(arrays, {"csi": json.dumps(metadata)}))
    return path


def test_a_bare_copy_of_starter_is_the_whole_model(tmp_path, bare, starter):
    copy = released(tmp_path / "model.safetensors", bare)
    model = csi.load_model(copy)
    assert hashlib.sha256(copy.read_bytes()).hexdigest() == DIGEST
    assert (model.name, model.matching, identity(model)) == ("starter-v1", "aligned", identity(starter))
    assert read_header(copy).checksum == METADATA["checksum"]  # which a library holds


def test_a_run_that_copied_starter_under_that_name_can_be_fine_tuned(tmp_path, bare):
    run = read_run(released(tmp_path / "model.safetensors", bare, encoder="starter", objective="classification"))
    assert (run.encoder, run.objective, run.model_name) == ("ringnet", "contrastive", "starter-v1")


@pytest.mark.parametrize("normalisation", ["none", "layer", "centred", "standard", "projected"])
def test_a_model_keeps_its_normalisation_through_both_formats(tmp_path, normalisation):
    model, cqt = Model(Run("ringnet", training=Training(width=1 / 32)), normalisation), torch.rand(1, 84, 30)
    arrays = {name: array.contiguous() for name, array in model.state_dict().items()}
    training = DESCRIBED["run"]["training"] | {"width": 1 / 32}
    migrated = read_model(released(tmp_path / "old.safetensors", arrays, release=None, training=training))
    save_model(migrated, tmp_path / "new.safetensors")
    for each in migrated, read_model(tmp_path / "new.safetensors"):
        assert (each.normalisation, each.matching) == (normalisation, "segments")
        assert torch.equal(each(cqt), model(cqt))
