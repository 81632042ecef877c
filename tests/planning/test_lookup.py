import pytest
from projects import Project
from songs import song, write

import csi
from csi.models.files import save_model
from csi.models.model import Model
from csi.planning import places
from csi.planning.lookup import cover_model, singing_model
from csi.planning.plan import load_plan
from csi.settings import Run


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sweep = {"name": "sweep", "encoder": "compact", "method": "al", "lambda": [1, 2]}
    singing = {
        "datasets": {"v": {"kind": "demo"}},
        "train": "v",
        "models": [{"name": "mine", "encoder": "compact"}, sweep],
    }
    Project(
        tmp_path, train="demo", seeds=[3, 1], models=["cqtnet", {"name": "mine", "encoder": "tppnet"}], singing=singing
    )
    return load_plan(None)


def test_a_name_in_the_config_is_its_first_seed_once_that_is_trained(plan):
    for name, cell in zip(("cqtnet", "mine"), plan.scores, strict=True):
        with pytest.raises(csi.CsiError, match="Run the workflow first"):
            csi.load_model(name)
        save_model(Model(plan.runs[cell.runs[0]]), places.model(cell.runs[0]))
        loaded = csi.load_model(name).run
        assert (loaded.encoder, loaded.seed) == (cell.encoder, 3)


def test_a_folder_with_no_model_hides_no_name_and_a_slip_gets_a_hint(plan, tmp_path):
    (tmp_path / "mine").mkdir()
    with pytest.raises(csi.CsiError, match="Run the workflow first"):
        cover_model("mine")
    with pytest.raises(csi.CsiError, match="Did you mean mine"):
        cover_model("mien")


def test_a_model_of_the_config_is_evaluated_by_its_matching(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Project(tmp_path, test="demo", models=[{"name": "mine", "encoder": "2dfm"}], evaluation={"matching": "segments"})
    save_model(Model(Run("2dfm")), places.model(load_plan(None).scores[0].runs[0]))
    for number in range(4):
        write(tmp_path / "music" / f"work{number // 2}" / f"{number}.wav", song(number // 2, 10))
    assert [csi.evaluate("music", name)["matching"] for name in ("mine", "2dfm")] == ["segments", "track"]
    assert csi.evaluate("music", "mine", matching="track")["matching"] == "track"


def test_a_transcriber_is_found_by_its_name_unless_it_is_a_sweep(plan):
    run = plan.singing.scores[0].settings[0][0]
    places.run(run).mkdir(parents=True)
    places.model(run).touch()
    assert singing_model("mine") == places.run(run)
    with pytest.raises(csi.CsiError, match="is a sweep"):
        singing_model("sweep")


def test_built_in_names_and_paths_never_read_the_config(plan, tmp_path):
    with pytest.raises(csi.CsiError, match="no model at other"):
        csi.load_model("other")
    (tmp_path / "config.yaml").write_text("models: [")
    with pytest.raises(csi.CsiError, match=r"no model at typo\.safetensors.*config\.yaml"):
        csi.load_model("typo.safetensors")
    save_model(Model(Run("2dfm")), tmp_path / "mine" / "model.safetensors")
    assert [cover_model("starter"), cover_model("mine"), singing_model("voice")] == ["starter", "mine", "voice"]
