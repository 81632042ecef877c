"""The default run, and the same models on real recordings."""

import pytest
import yaml
from projects import ROOT, Project

from csi.studies.runs import DEMO_TRAINING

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


def test_the_demos_models_on_covers80(demo, real_data):
    covers80 = {"kind": "covers80", "path": str(real_data / "covers80-half")}
    demo.configure(datasets=demo.config["datasets"] | {"covers80": covers80}, test=["covers80"])
    demo.run()
    rows = {row["model"]: row for row in demo.table()}
    assert [rows[name]["queries"] for name in ("2dfm", "cqtnet", "cqtnet-dis")] == ["80"] * 3
    assert float(rows["2dfm"]["map"]) >= 0.38


def test_training_on_a_folder_of_real_recordings(tmp_path, real_data):
    songs = {"kind": "folder", "path": str(real_data / "covers80-half/coversongs/covers32k"), "split": "unseen"}
    project = Project(tmp_path, datasets={"songs": songs}, train="songs", training=DEMO_TRAINING | {"epochs": 1})
    project.run()
    assert [(row["model"], row["leaked_works"]) for row in project.table()] == [
        *(("2dfm", "0"), ("cqtnet", "0"), ("cqtnet-dis", "0"))
    ]
