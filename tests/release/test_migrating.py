"""The migration of a project: the names that change hands, and kills, locks and disks that may not be written to."""

import errno
import fcntl
import json
import os
import shutil
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from commands import as_json
from projects import Project, trainings
from release.specimens import RUNS, stored_project, times_of
from snakemake.persistence.file import FilePersistence

import csi
from csi.planning import places
from csi.planning.checksums import damaged
from csi.planning.latest import show, showing
from csi.planning.lookup import cover_model
from csi.planning.plan import load_plan
from csi.storage.atomic import write_json, write_text
from csi.training.state import load_state

FOLDERS = Path("results/runs")
LITERAL = "cqtnet-dis.shs100k-unseen.seed0"
BALANCED = f"{LITERAL}.reading-balanced.3f1f9f"
FINISHED = "Net.web-official.seed0.epochs3_batch-size4_learning-rate0.002_crops-20.3cd06b"  # in signed.tar.xz
AS_PRINTED = {"name": "printed", "encoder": "cqtnet-dis", "discover": {"reading": "literal"}}


@pytest.fixture(autouse=True)
def in_project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


def with_models(*models, **config):
    datasets = {"shs100k": {"kind": "shs100k", "split": "unseen"}}
    return Project(Path.cwd(), datasets=datasets, train="shs100k", models=list(models), **config)


def record_of(output, kind="metadata"):
    """Where Snakemake itself looks."""
    names = SimpleNamespace(_fetch_max_len=lambda _: 255)
    return Path(FilePersistence._record_path(names, f".snakemake/{kind}", str(output)))


def left(name, files=("model.safetensors", "tensorboard/events")):
    """A run's folder, records and logs, each of which holds the run's name."""
    for file in (FOLDERS / name / each for each in files):
        write_text(file, name)
        write_json(record_of(file), {"input": [f"{FOLDERS / name}/model.safetensors"], "rule": name})
    for log in (f"train/{name}.log", f"embed/{name}.covers80.all.log", f"benchmarks/train/{name}.tsv"):
        write_text(Path("logs", log), name)


def assert_is(run, name):
    model = places.model(run)
    assert json.loads(record_of(model).read_text()) == {"input": [str(model)], "rule": name}
    logs = [f"logs/train/{run}.log", f"logs/embed/{run}.covers80.all.log", f"logs/benchmarks/train/{run}.tsv"]
    assert {Path(each).read_text() for each in (model, FOLDERS / run / "tensorboard/events", *logs)} == {name}


@pytest.mark.parametrize("order", [1, -1])
def test_the_plain_name_passes_from_the_literal_run_to_the_balanced_one(order):
    left(LITERAL)
    left(BALANCED)
    for model, name in [("cqtnet-dis", BALANCED), (AS_PRINTED, LITERAL)][::order]:
        with_models(model)
        [run] = load_plan(None).runs
        assert_is(run, name)
    with_models("cqtnet-dis", AS_PRINTED)
    assert cover_model("cqtnet-dis") == FOLDERS / LITERAL == FOLDERS / (FOLDERS / BALANCED).readlink()
    assert_is(LITERAL, BALANCED)
    assert_is(cover_model("printed").name, LITERAL)


@pytest.mark.parametrize("file", ["model.safetensors", "state.pt", "tensorboard/events"])
def test_a_literal_run_alone_does_not_pass_as_balanced(caplog, file):
    left(LITERAL, [file])
    with_models("cqtnet-dis")
    with pytest.raises(csi.CsiError, match="does not exist yet"):
        cover_model("cqtnet-dis")
    assert "literal reading" in caplog.text and not record_of(FOLDERS / LITERAL / file).exists()
    assert [run["state"] for run in as_json("status")["runs"]] == ["not started"]


@pytest.mark.parametrize("file", ["lengths.json", "settings.json"])
def test_todays_balanced_run_stays_when_the_projects_format_is_lost(file):
    left(LITERAL)
    write_json(FOLDERS / LITERAL / file, {"objective": "discover"})
    with_models("cqtnet-dis")
    assert_is(cover_model("cqtnet-dis").name, LITERAL)


def test_records_under_a_long_path_and_of_an_interrupted_job_follow_their_run():
    scores = f"{'a-long-name-' * 14}.all/scores.json"
    left(BALANCED, [scores])
    write_json(record_of(FOLDERS / BALANCED / scores, "incomplete"), {})
    with_models("cqtnet-dis")
    load_plan(None)
    assert "/@" in str(record_of(FOLDERS / LITERAL / scores))
    assert all(record_of(FOLDERS / LITERAL / scores, kind).exists() for kind in ("metadata", "incomplete"))


def test_a_run_with_any_of_the_releases_parts_keeps_its_folder():
    """The names are those that 9a281c2 gave these models."""
    shutil.copytree(Path(__file__).parent / "parts", Path(), dirs_exist_ok=True)
    names = json.loads(Path("names.json").read_text())
    for name in names.values():
        left(name)
    plan = load_plan(None)
    assert [cell.model for cell in plan.scores] == list(names)
    for cell in plan.scores:
        assert_is(cell.runs[0], names[cell.model])


def test_a_run_that_keeps_its_leaks_is_not_given_the_folder_of_one_that_drops_them():
    left(BALANCED)
    with_models("cqtnet-dis").configure(datasets={"shs100k": {"kind": "shs100k", "split": "unseen", "leaks": "keep"}})
    [run] = load_plan(None).runs
    assert not (FOLDERS / run).exists()


def test_a_state_is_not_continued_by_a_run_with_other_settings():
    stored_project(RUNS / "project.tar.xz", "halted.yaml", Path.cwd())
    [state] = FOLDERS.glob("Net-dis.*/state.pt")
    assert load_state(state, ({"encoder": "cqtnet", "objective": "discover"}, [], None, {})) is None
    assert torch.load(state.with_suffix(".stale.pt"))["format"] == 1


def test_tables_are_kept_and_give_way_to_the_next_runs_and_a_users_files_stay():
    stored_project(RUNS / "project.tar.xz", "finished.yaml", Path.cwd())
    ours = {path: path.read_bytes() for path in (places.REPORT, *places.table("scores"), *places.chart("scores"))}
    theirs = [Path("results/tables/mine.json"), Path("results/figures/mine.csv"), Path("results/tables/mine.tex")]
    for path in theirs:
        write_text(path, "{}")
    load_plan(None)
    assert all(map(Path.exists, ours))
    with showing():
        show(places.REPORTS / "config", {})
    assert all(map(Path.exists, theirs)) and not any(map(Path.exists, ours))
    assert {path: Path("results/earlier", *path.parts[1:]).read_bytes() for path in ours} == ours


def contents():
    """Less what a killed writer leaves, and the checksums, which may be dropped."""
    paths = (path for path in Path().rglob("*") if not path.name.startswith(".partial-") and "seals" not in path.parts)
    files = {path: path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes() for path in paths}
    return {path: each for path, each in files.items() if each is not False}, times_of("runs/*/model.safetensors")


def signed():
    return stored_project(RUNS / "signed.tar.xz", "signed.yaml", Path.cwd())


def tuning(project):
    """A second model starts from the first, which the config names by its old folder."""
    tuned = {"name": "tuned", "init": str(FOLDERS / FINISHED), "training": {"epochs": 0}}
    project.configure(models=[*project.config["models"], tuned])


def test_after_a_kill_at_any_step_the_next_opening_comes_to_the_same_project(tmp_path, monkeypatch):
    tuning(signed())
    left(LITERAL, ["state.pt"])
    for unused in ("resources", "results/features"):
        shutil.rmtree(unused)
    for path in Path("results/tables").glob("[!s]*"):
        path.unlink()
    moments = []

    def recorded(change):
        def with_a_copy_first(path, *given, **named):
            if change is not unlink or Path(path).exists():
                moments.append(shutil.copytree(".", tmp_path / str(len(moments)), True, copy_function=os.link))
            return change(path, *given, **named)

        return with_a_copy_first

    unlink = os.unlink
    with monkeypatch.context() as watched:
        for name in ("replace", "rename", "unlink"):
            watched.setattr(os, name, recorded(getattr(os, name)))
        watched.setattr(Path, "symlink_to", recorded(Path.symlink_to))
        load_plan(None)
    whole = contents()
    assert len(moments) > 50 and (FOLDERS / FINISHED).is_symlink()
    for moment in moments:
        with chdir(moment):
            load_plan(None)
            assert contents() == whole, moment
            assert not any(map(damaged, filter(Path.is_file, Path("results").rglob("*"))))


@pytest.mark.slow
def test_a_config_may_still_start_from_a_run_by_its_old_folder():
    tuning(project := signed())
    project.configure(download={"enabled": False})
    [first, tuned] = load_plan(None).runs
    assert first != FINISHED
    assert trainings(project.run(places.model(first), places.model(tuned))) == [tuned]


@pytest.mark.parametrize("lock", ["run.lock", "jobs.lock"])
def test_a_project_is_left_alone_while_an_earlier_run_is_at_work(lock):
    signed()
    with Path(".snakemake/csi", lock).open("a") as held:
        fcntl.flock(held, fcntl.LOCK_SH)
        with pytest.raises(csi.CsiError, match="at work"):
            load_plan(None)
    assert not Path("results/format.json").exists() and not (FOLDERS / FINISHED).is_symlink()


@pytest.mark.parametrize(
    ("name", "model"), [(LITERAL, None), (BALANCED, "cqtnet-dis"), (LITERAL.replace("-dis", ""), "cqtnet")]
)
def test_on_a_read_only_disk_a_project_opens_unless_a_name_misleads(monkeypatch, name, model):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    left(name)
    with_models("cqtnet", "cqtnet-dis")
    before = contents()
    monkeypatch.setattr(os, "mkdir", refuse)
    if model:
        assert cover_model(model) == FOLDERS / name
        assert {run["model"]: run["run"] for run in as_json("status")["runs"]}[model] == name
    else:
        with pytest.raises(csi.CsiError, match=r"Read-only file system\. Use a copy"):
            load_plan(None)
    assert contents() == before


def test_a_new_project_is_not_written_to_and_a_later_format_is_refused():
    with_models("cqtnet")
    load_plan(None)
    assert list(Path().iterdir()) == [Path("config.yaml")]
    write_json(Path("results/format.json"), {"format": 3})
    with pytest.raises(csi.CsiError, match="Upgrade csi"):
        load_plan(None)
