"""What the first release stored opens whole. When one of these fails, mend csi: the specimens stay as they are."""

import json
import shutil
from pathlib import Path

import pytest
import yaml
from commands import as_json
from projects import Project, trainings
from release.specimens import (
    V1,
    assert_agrees,
    assert_same_weights,
    history,
    model_and_seed,
    run_folders,
    stored_project,
    table,
    times_of,
)
from safetensors.numpy import load_file

import csi
from csi.planning.plan import load_plan
from csi.planning.runner import run_jobs

ANSWERS = json.loads((V1 / "answers.json").read_text())
CONTINUED = json.loads((V1 / "continued" / "answers.json").read_text())
SONG, COVER, OTHER = "songs/a/0.wav", "songs/a/1.wav", "songs/b/0.wav"


@pytest.fixture
def as_released(once, tmp_path, monkeypatch):
    stored = once("v1", lambda folder: stored_project(V1 / "project.tar.xz", "config.yaml", folder))
    monkeypatch.chdir(shutil.copytree(stored, tmp_path / "project"))


@pytest.fixture
def literal(as_released):
    """With the one key that asks for DisCover as the release read it."""
    for path in Path().glob("*.yaml"):
        config = yaml.safe_load(path.read_text())
        config.setdefault("discover", {})["reading"] = "literal"
        path.write_text(yaml.safe_dump(config, sort_keys=False))


def project_of(config):
    return Project(Path.cwd(), **yaml.safe_load(Path(config).read_text()))


def test_its_models_hear_what_they_heard(as_released):
    for name, then in ANSWERS["model_files"].items():
        vectors = csi.embed([SONG, OTHER], name if name == "2dfm" else f"models/{name}.safetensors")
        assert_agrees({"shape": list(vectors.shape), "every_eighth": vectors[:, ::8].tolist()}, then, name)
    notes = csi.transcribe("voices/solo.wav", "models/transcriber.safetensors")
    assert_agrees(notes.tolist(), ANSWERS["transcriber"]["notes"], "transcriber")


@pytest.mark.parametrize(("name", "query"), [("small", COVER), ("calibrated", "tunes/a0.wav")])
def test_its_libraries_find_the_cover(as_released, name, query):
    library, then = csi.Library(f"libraries/{name}"), ANSWERS[f"{name}_library"]
    first = {key: then["hits"][0][key] for key in ("track", "work", "match")}
    assert len(library) == then["tracks"]
    assert_agrees(library.query(query, 1), [first], name)


def test_its_shards_catalogues_and_ledger_are_read(as_released):
    then = ANSWERS["shards_and_catalogues"]
    assert_agrees(as_json("status"), {key: then[key] for key in ("datasets", "lost")}, "shards")
    [forecast] = as_json("check --configfile downloads.yaml")["datasets"]
    now = as_json("status --configfile downloads.yaml") | {"left": forecast["videos_to_download"]}
    assert_agrees(now, ANSWERS["ledger"], "ledger")


def test_its_embeddings_are_scored(as_released):
    then = ANSWERS["embed_and_score"]["file"]
    assert_agrees(csi.score("stored-vectors.npy", "stored-vectors.csv"), then, "score")


@pytest.mark.parametrize("config", ["every-key.yaml", "built-in.yaml", "initial/config.yaml"])
def test_its_configs_pass_the_check_unedited(as_released, config):
    forecast = as_json(f"check --configfile {config}")
    assert forecast["datasets"]
    assert not any(problem["stops_the_run"] for problem in forecast["problems"])


def states(config):
    return {model_and_seed(row["run"]): row["state"] for row in as_json(f"status --configfile {config}")["runs"]}


def test_its_discover_runs_are_found_only_as_literal(as_released, request):
    def others(config):
        return {run: state for run, state in states(config).items() if "-dis." not in run}

    for config, state in (("finished.yaml", "ready"), ("config.yaml", "unfinished")):
        assert set(others(config).values()) == {state}
        assert [each for run, each in states(config).items() if "-dis." in run] == ["not started"]
    request.getfixturevalue("literal")
    assert set(states("finished.yaml").values()) == {"ready"} and set(states("config.yaml").values()) == {"unfinished"}


def test_a_run_with_any_of_its_keys_keeps_its_folder(literal):
    names = ANSWERS["names_of_runs"]["every-key.yaml"]
    for name in names:
        Path("results/runs", name).mkdir()
        Path("results/runs", name, "state.pt").write_text(name)
    found = {run: Path("results/runs", run, "state.pt").read_text() for run in run_folders("every-key.yaml")}
    assert sorted(found.values()) == names
    assert all(run.split(".")[:2] == name.split(".")[:2] or name.startswith("2dfm") for run, name in found.items())


def test_two_of_its_models_differ_as_they_did(as_released):
    """`csi.difference` reads the scores by their folders, and needs no config."""
    names = {run.name.partition(".")[0]: run.name for run in Path("results/runs").glob("*epochs20*")}
    found = csi.difference([names["cqtnet-dis"], names["ki-cnn"]], names["ringnet-contrastive"], "tunes.official-test")
    assert_agrees({key: list(each.values()) for key, each in found.items()}, ANSWERS["documented_imports"]["gains"], "")
    with pytest.raises(csi.CsiError, match=r"There is no .*tunes\.all"):
        csi.difference(names["ki-cnn"], names["tppnet"], "tunes.all")
    with pytest.raises(csi.CsiError, match=f"begin so: .*{names['tppnet']}"):  # as progress lines shorten it
        csi.difference(names["ki-cnn"], names["tppnet"].rsplit(".", 2)[0], "tunes.official-test")
    queries = Path("results/runs", names["tppnet"], "tunes.official-test/queries.csv")
    queries.write_text("".join(queries.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(csi.CsiError, match="has other queries than"):
        csi.difference(names["ki-cnn"], names["tppnet"], "tunes.official-test")


def test_scores_that_lack_the_checks_for_failure_are_not_shown(literal):
    assert len(list(Path("results/runs").glob("*/*/scores.json"))) == 5
    load_plan(Path("finished.yaml"))
    assert not list(Path("results/runs").glob("*/*/scores.json"))


@pytest.mark.slow
def test_finished_runs_are_not_trained_again(literal):
    models = times_of("runs/*/model.safetensors")
    project = project_of("finished.yaml")
    assert trainings(project.run("results/tables/scores.csv", "results/tables/singing.csv")) == []
    assert len(project.table()) == 5 and times_of("runs/*/model.safetensors") == models


def assert_continued(run):
    """A restart would reach the same weights, so the log has to say where training took up."""
    [then] = (each for name, each in CONTINUED["histories"].items() if model_and_seed(name) == model_and_seed(run))
    assert f"Continuing after epoch {len(then['history']) // 2}, step 1" in Path("logs/train", f"{run}.log").read_text()
    assert not Path("results/runs", run, "state.stale.pt").exists()
    assert_agrees(history(run), then, run)
    reached = V1 / "continued" / f"{run.partition('.')[0]}.safetensors"
    assert_same_weights(load_file(Path("results/runs", run, "model.safetensors")), load_file(reached))


@pytest.mark.slow
def test_stopped_runs_continue_from_the_stored_shards_to_the_same_weights_and_scores(literal):
    shards = times_of("features/**/*.h5")
    run_jobs(*(f"results/tables/{name}.csv" for name in CONTINUED["tables"]))
    for run in run_folders("config.yaml"):
        assert_continued(run)
    for name, then in CONTINUED["tables"].items():
        rows = [{key: cell for key, cell in row.items() if key != "run"} for row in then.get("rows", ())]
        now = table(Path(f"results/tables/{name}.csv").read_text())
        assert_agrees(now, {"header": then["header"]} | ({"rows": rows} if rows else {}), name)
    assert shards <= times_of("features/**/*.h5")


@pytest.mark.slow
def test_a_stopped_run_continues_from_the_stored_notes(as_released):
    shards = times_of("features/**/*.h5")
    [run] = run_folders("notes.yaml")
    project_of("notes.yaml").run(f"results/runs/{run}/model.safetensors")
    assert_continued(run)
    assert shards <= times_of("features/**/*.h5")
