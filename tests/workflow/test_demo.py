"""The default run, and the same models on real recordings."""

import json
import math
import shutil
import statistics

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


def test_both_models_gain_on_their_untrained_selves(demo):
    assert demo.pending() == set()
    assert "synthetic" in (demo.folder / "results/tables/scores.md").read_text()
    untrained = [
        {"name": f"untrained {name}", "encoder": name, "training": {"epochs": 0}} for name in ("cqtnet", "cqtnet-dis")
    ]
    demo.configure(models=demo.config["models"] + untrained)
    demo.run()
    rows = {row["model"]: row for row in demo.table()}
    for name in ("cqtnet", "cqtnet-dis"):
        assert (rows[name]["synthetic"], rows[name]["leaked_works"]) == ("True", "0")
        assert float(rows[name]["map"]) >= float(rows[f"untrained {name}"]["map"]) + 0.15


def test_discover_learns_from_a_plain_folder_at_its_defaults_and_not_under_the_literal_reading(demo):
    """The demo has the same tracks and split, so its CQTNet is the base, and its DisCover is one of three seeds. The
    demo's own nine test works cannot measure a difference of 0.05, so the test is on sixty more.
    """
    for entry in read_catalogue(demo.folder / "results/data/demo/catalogue.jsonl"):
        link = demo.folder / "tunes" / entry.track.work / f"{entry.track.track}.flac"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.hardlink_to(demo.folder / entry.track.path)
    for kept, name in (("results/features", "tunes"), ("resources/sources", "more")):  # saves a minute
        shutil.copytree(demo.folder / kept / "demo", demo.folder / kept / name)
    datasets = {
        "tunes": {"kind": "folder", "path": "tunes"},
        "more": {"kind": "demo", "works": 60, "exclude": ["demo"]},
    }
    project = Project(demo.folder, datasets=datasets, train="demo", test=["more"], models=["cqtnet", "cqtnet-dis"])
    project.run()
    base, first = project.table()
    untrained = {"name": "untrained", "encoder": "cqtnet-dis", "training": {"epochs": 0}}
    literal = {"name": "literal", "encoder": "cqtnet-dis", "discover": {"reading": "literal"}}
    project.configure(train="tunes", training=DEMO_TRAINING, models=["cqtnet-dis", untrained, literal], seeds=[1])
    output = project.run()
    rows = {row["model"]: row for row in project.table()}

    def fits(row):
        facts = json.loads((demo.folder / "results/runs" / row["run"] / "training.json").read_text())
        return facts["history"][-1]["task"] < math.log(facts["works"]) / 2

    assert not fits(rows["literal"])
    assert (rows["cqtnet-dis"]["fitted"], rows["literal"]["fitted"]) == ("True", "False")
    assert "Remove `reading: literal`" in output
    assert "which is not the default: literal." in (demo.folder / "results/tables/scores.md").read_text()

    project.configure(models=["cqtnet-dis"], seeds=[1, 2])  # one seed's MAP moves by 0.1 from one CPU to another
    project.run()
    score = statistics.mean(float(row["map"]) for row in [first, *project.table()])
    assert all(map(fits, [first, *project.table()]))
    assert score > float(rows["untrained"]["map"]) + 0.15
    assert score > float(base["map"]) - 0.05


def test_the_demos_models_on_covers80(demo, real_data):
    covers80 = {"kind": "covers80", "path": str(real_data / "covers80-half")}
    demo.configure(datasets=demo.config["datasets"] | {"covers80": covers80}, test=["covers80"])
    demo.run()
    rows = {row["model"]: row for row in demo.table()}
    assert [rows[name]["queries"] for name in ("2dfm", "cqtnet", "cqtnet-dis")] == ["80"] * 3
    assert float(rows["2dfm"]["map"]) >= 0.38
