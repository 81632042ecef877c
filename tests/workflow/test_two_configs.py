"""Configs that share a folder share its work, and undo none of each other's."""

import json
import re
import shutil

import pytest
import yaml
from projects import TINY, Project, trainings
from toys import tune_folder, write_tune

from csi.planning.meanings import claim
from csi.planning.plan import load_plan

MODEL_RULES = {"clusters", "train", "embed", "score"}
TINY_MODEL = {"name": "tiny", "encoder": "toys:Tiny"}


def rules(output):
    return set(re.findall(r"(?m)^(?:local)?rule (\w+):", output))


def results(project):
    """With their times, since a result that was made again might have the same bytes."""
    files = (path for path in (project.folder / "results/runs").rglob("*") if path.is_file())
    return {path: path.stat().st_mtime_ns for path in files}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    datasets = {"mine": {"kind": "folder", "path": "songs"}}
    project = Project(
        tmp_path_factory.mktemp("first"), datasets=datasets, train="mine", models=[TINY_MODEL], training=TINY
    )
    tune_folder(project.folder / "songs", range(12))
    project.run()
    return project


@pytest.fixture
def project(finished, tmp_path):
    return Project(shutil.copytree(finished.folder, tmp_path / "project"), **finished.config)


def second_config(project, **changes):
    (project.folder / "second.yaml").write_text(yaml.safe_dump(project.config | changes))
    return "--configfile", "second.yaml"


def test_a_config_that_needs_more_features_and_parts_repeats_nothing_either_way(project):
    before, scores = results(project), project.table()
    dis = TINY_MODEL | {"name": "dis", "objective": "discover", "discover": {"factors": ["f0"]}}
    second = second_config(project, models=[TINY_MODEL, dis], test=["mine", "mine:all"])
    assert len(trainings(project.run("--dry-run", *second))) == len(trainings(project.run(*second))) == 1
    assert before.items() <= (both := results(project)).items()
    assert not project.pending() & {"inventory", "extract", "collect", "leaks", *MODEL_RULES}
    project.run()
    assert project.table() == scores
    assert project.pending(*second) == set()
    assert results(project) == both


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [
        {"evaluation": {"matching": "segments"}},
        {"features": {"cqt": "librosa"}},
        {"datasets": {"mine": {"kind": "folder", "path": "others"}}},
    ],
)
def test_a_config_that_means_something_else_by_the_same_names_gets_results_of_its_own(project, changes):
    tune_folder(project.folder / "others", range(20, 34))
    before, scores = results(project), project.table()
    second = second_config(project, **changes)
    assert "score" in rules(project.run(*second))
    both, its_scores = results(project), project.table()
    assert before.items() < both.items()
    for arguments, expected in ((), scores), (second, its_scores):
        assert not rules(project.run(*arguments)) & MODEL_RULES
        assert project.table() == expected
    assert results(project) == both


def test_configs_with_other_excerpts_score_into_other_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = []
    for number, lengths in enumerate([[], [10], [20], [10], []]):
        file = tmp_path / f"{number}.yaml"
        file.write_text(yaml.safe_dump({"test": "demo", "models": "2dfm", "evaluation": {"query_seconds": lengths}}))
        plan = load_plan(file)
        claim(plan.config, file, plan.needs)
        names += plan.holdouts
    assert [name == "demo.all" for name in names] == [True, True, False, True, True]


@pytest.mark.slow
def test_a_changed_track_repeats_only_the_jobs_that_read_its_part(project):
    [tested] = (project.folder / "results/runs").glob("*/*/queries.csv")
    track = tested.read_text().splitlines()[1].split(",")[0]
    write_tune(project.folder / "songs" / track, 99, 0)
    assert project.pending() >= {"embed", "score"}
    assert rules(project.run()) & MODEL_RULES == {"embed", "score"}
    assert project.pending() == set()


@pytest.mark.slow
def test_a_model_of_earlier_tracks_does_not_pass_for_finished(project):
    [tested] = (project.folder / "results/runs").glob("*/*/queries.csv")
    for work in (project.folder / "songs").iterdir():
        if work.name not in tested.read_text():
            write_tune(work / "v2.wav", int(work.name[1:]), 2)
    project.run("results/data/mine/catalogue.jsonl")
    [run] = json.loads(project.csi("status", "--json"))["runs"]
    assert (run["state"], run["map"]) == ("not started", {})
    assert json.loads(project.csi("check", "--json"))["training"][0]["left"] == 1
    project.csi("report")
    assert [row["map"] for row in project.table()] == [""]
    assert len(trainings(project.run())) == 1


@pytest.mark.slow
def test_a_damaged_or_missing_catalogue_costs_no_model(project):
    before, catalogue = results(project), project.folder / "results/data/mine/catalogue.jsonl"
    catalogue.write_text("damaged")
    project.run()
    catalogue.unlink()
    assert "collect" in rules(project.run())
    assert results(project) == before


@pytest.mark.slow
def test_every_first_seed_trains_before_any_second(tmp_path):
    tune_folder(tmp_path / "songs", range(12))
    models = [TINY_MODEL, TINY_MODEL | {"name": "dis", "objective": "discover"}]
    datasets = {"mine": {"kind": "folder", "path": "songs"}}
    project = Project(tmp_path, datasets=datasets, train="mine", models=models, training=TINY, seeds=[5, 1, 3])
    started = [re.search(r"seed(\d)", run)[1] for run in trainings(project.run())]
    assert [set(started[:2]), set(started[2:4]), set(started[4:])] == [{"5"}, {"1"}, {"3"}]
