"""The shipped models: their files, their names, and the settings that their configs give."""

import hashlib
import json
import subprocess
import sys
from dataclasses import replace

import pytest
from projects import ROOT
from safetensors import safe_open

import csi
from csi.errors import CsiError
from csi.models.contour import load_encoder
from csi.models.headers import FORMAT, model_file, read_file
from csi.models.shipped import RELEASES, WEIGHTS
from csi.planning.plan import load_plan
from csi.settings import from_plain

# Of the arrays' bytes, sorted, in the files with which each model was first released.
NUMBERS = {
    "starter-v1": "bd416473b803d9d6",
    "voice-v1": "6b5ad89072f8e13f",
    "voice-v2": "f4fb59d2fa312a31",
    "voice-v3": "88f20007411daaef",
    "contour-v1": "3b7e9c2e0af723b2",
}


def test_each_release_is_one_file():
    assert sorted(WEIGHTS.iterdir()) == sorted(map(model_file, RELEASES))


@pytest.mark.parametrize("name", RELEASES)
def test_a_release_needs_no_migration_and_its_numbers_never_change(name):
    with safe_open(model_file(name), "np") as file:
        assert json.loads(file.metadata()["csi"])["format"] == FORMAT
    arrays, _ = read_file(model_file(name), RELEASES[name].kind, "np")
    numbers = b"".join(sorted(each.tobytes() for each in arrays.values()))
    assert hashlib.sha256(numbers).hexdigest()[:16] == NUMBERS[name]


@pytest.mark.parametrize("name", RELEASES)
def test_a_release_has_the_settings_that_its_config_gives(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kind, encoder, config = RELEASES[name]
    plan = load_plan(ROOT / "workflow" / "configs" / config)
    [planned] = {"covers": plan.runs, "transcriber": plan.singing.runs, "contour": plan.contours}[kind].values()
    stored = read_file(model_file(name), kind, "np")[1]["run"]
    assert stored.pop("release", name) == name and stored["encoder"] == encoder
    on_as_many_threads = replace(planned.training, threads=stored["training"]["threads"])
    assert from_plain(type(planned), stored) == replace(planned, training=on_as_many_threads)


def test_the_contour_encoder_and_any_header_are_read_without_pytorch():
    script = """import sys
from csi.models import contour, headers
print(len(contour.load_encoder("contour-v1").layers), headers.read_run(headers.model_file("starter")).model_name)
print("torch" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["4", "starter-v1", "False"]


def test_a_name_of_another_kind_or_of_a_later_release_is_explained():
    with pytest.raises(CsiError, match="matches hums, and this needs a model that finds covers"):
        csi.load_model("contour-v1")
    with pytest.raises(CsiError, match=r"indexed with contour-v9.*Upgrade"):
        load_encoder("contour-v9")
