"""The default run, and the same models on real recordings."""

import json
import math
import shutil

import pytest
import yaml
from projects import ROOT, Project

from csi.corpus.tracks import read_catalogue
from csi.planning.runs import DEMO_TRAINING

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("demo"), **yaml.safe_load((ROOT / "config.yaml").read_text()))
    project.run()
    return project


def test_training_clearly_beats_the_baseline_and_the_untrained_network(demo):
    assert demo.pending() == set()
    assert "synthetic" in (demo.folder / "results/tables/scores.md").read_text()
    untrained = {"name": "untrained", "encoder": "ringnet", "training": {"epochs": 0}}
    demo.configure(models=[*demo.config["models"], untrained])
    demo.run()
    rows = {row["model"]: row for row in demo.table()}
    assert (rows["ringnet"]["synthetic"], rows["ringnet"]["leaked_works"]) == ("True", "0")
    assert float(rows["ringnet"]["map_low"]) > float(rows["2dfm"]["map"])
    assert float(rows["ringnet"]["map"]) >= float(rows["untrained"]["map"]) + 0.15


def test_discover_learns_from_a_plain_folder_at_its_defaults_and_not_under_the_literal_reading(demo):
    """The demo has the same tracks and split, so its `ringnet` is the base."""
    base = {row["model"]: float(row["map"]) for row in demo.table()}["ringnet"]
    for entry in read_catalogue(demo.folder / "results/data/demo/catalogue.jsonl"):
        if entry.track.path:
            link = demo.folder / "tunes" / entry.track.work / f"{entry.track.track}.flac"
            link.parent.mkdir(parents=True, exist_ok=True)
            link.hardlink_to(demo.folder / entry.track.path)
    shutil.copytree(demo.folder / "results/features/demo", demo.folder / "results/features/tunes")
    datasets = demo.config["datasets"] | {"tunes": {"kind": "folder", "path": "tunes"}}
    training = DEMO_TRAINING
    models = ["ringnet-dis", {"name": "literal", "encoder": "ringnet-dis", "discover": {"reading": "literal"}}]
    project = Project(demo.folder, datasets=datasets, train="tunes", test=["other-tunes"], training=training)
    project.configure(models=models)
    output = project.run()
    rows = {row["model"]: row for row in project.table()}

    def fits(row):
        facts = json.loads((demo.folder / "results/runs" / row["run"] / "training.json").read_text())
        return facts["history"][-1]["task"] < math.log(facts["works"]) / 2

    assert fits(rows["ringnet-dis"]) and not fits(rows["literal"])
    assert (rows["ringnet-dis"]["fitted"], rows["literal"]["fitted"]) == ("True", "False")
    assert "did not fit its training set" in output
    assert "which is not the default: literal." in (demo.folder / "results/tables/scores.md").read_text()
    assert float(rows["ringnet-dis"]["map"]) > base - 0.1  # one seed's MAP moves so far from one CPU to another


def test_the_demos_models_on_covers80(demo, real_data):
    covers80 = {"kind": "covers80", "path": str(real_data / "covers80-half")}
    demo.configure(datasets=demo.config["datasets"] | {"covers80": covers80}, test=["covers80"])
    demo.run()
    rows = {row["model"]: row for row in demo.table()}
    assert [rows[name]["queries"] for name in ("2dfm", "ringnet")] == ["80"] * 2
    assert float(rows["2dfm"]["map"]) >= 0.38
