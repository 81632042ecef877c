"""A new objective is one new file and one line of the table, as CONTRIBUTING.md says."""

import json
import os
import shutil
import subprocess
import sys

from projects import ROOT, TINY, Project
from toys import toy_shards

LINE = '    "pull": ObjectiveSpec("csi.objectives.pull:Pull", "csi.objectives.pull:Settings"),\n'
FILE = """
from dataclasses import dataclass
from typing import Literal

from csi.objectives import ObjectiveSettings, settings_of
from csi.objectives.objective import Objective, partners


@dataclass(frozen=True)
class Settings(ObjectiveSettings):
    floor: float = 0.0
    shape: Literal["round", "square"] = "round"
    factors = ("timbre",)


class Pull(Objective):
    versions = 2

    def __init__(self, run, sizes):
        super().__init__(run, sizes)
        self.floor = settings_of(run).floor

    def losses(self, embedding, batch):
        assert (batch["work"] == partners(batch["work"])).all() and batch["timbre"].shape[1] == 256
        return {"task": self.floor + (embedding - partners(embedding)).square().mean()}
"""
PLAN_AND_TRAIN = """
import json
from pathlib import Path

from csi.errors import CsiError
from csi.planning.plan import load_plan
from csi.settings import Run, from_plain, to_json
from csi.training.covers import train

plan = load_plan(None)
[(name, run)] = plan.runs.items()
train(from_plain(Run, json.loads(to_json(run))), Path("run"), Path("catalogue.jsonl"), Path("features"))
try:
    load_plan(None, {"pull": {"flor": 1}})
except CsiError as error:
    print(json.dumps([name, sorted(plan.needs["demo"]), str(error)]))
"""


def test_a_new_objective_gets_its_settings_features_and_batches(tmp_path):
    package = shutil.copytree(ROOT / "csi", tmp_path / "copy" / "csi", ignore=shutil.ignore_patterns("weights"))
    (package / "objectives" / "pull.py").write_text(FILE)
    table = package / "objectives" / "__init__.py"
    table.write_text(table.read_text().replace("OBJECTIVES = {\n", "OBJECTIVES = {\n" + LINE))
    model = {"encoder": "toys:Tiny", "objective": "pull", "pull": {"floor": 100}}
    Project(tmp_path, train="demo", models=[model], training=TINY, pull={"shape": "Square"})
    toy_shards(tmp_path)
    environment = os.environ | {"PYTHONPATH": f"{package.parent}:{ROOT / 'tests'}"}
    printed = subprocess.check_output([sys.executable, "-c", PLAN_AND_TRAIN], cwd=tmp_path, env=environment)
    name, features, mistake = json.loads(printed)
    assert name.startswith("Tiny-pull.demo-unseen.seed0.floor100_shape-square_")
    assert features == ["cqt", "timbre"]
    assert "pull.flor is not a setting. Did you mean floor?" in mistake
    settings = json.loads((tmp_path / "run/settings.json").read_text())
    assert settings["objective_args"] == {"floor": 100, "shape": "square"}
    first, last = json.loads((tmp_path / "run/training.json").read_text())["history"]
    assert 100 < last["task"] < first["task"]
