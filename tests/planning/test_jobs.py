"""A plan's jobs as plain calls, and the runner that makes them in process."""

import inspect
import json
import os
from pathlib import Path

import pytest
from projects import TINY, Project
from toys import tune_folder, write_tune

from csi.cli.step import run_step
from csi.errors import CsiError
from csi.planning import places
from csi.planning.cluster.locking import RUN_VARIABLE
from csi.planning.cluster.rules import call_of
from csi.planning.jobs.bases import is_outdated, record_basis
from csi.planning.jobs.job import STEPS
from csi.planning.plan import load_plan
from csi.planning.progress import failures
from csi.planning.runner import jobs_for, run_jobs
from csi.settings import imported
from csi.singing.catalogue import Catalogue, Listed, write_sung_catalogue

SECRET = "S3CRET"


@pytest.fixture(autouse=True)
def in_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def every_step(tmp_path):
    (tmp_path / "theirs.npy").touch()
    voices = {"lakh": {"kind": "midi", "words": True}, "mir": {"kind": "mir-st500", "path": "."}}
    voices["mir"]["separate"] = f"split --key {SECRET} {{input}} {{output}}"
    Project(
        tmp_path,
        datasets={"lakh": {"kind": "midi", "url": f"https://me:{SECRET}@host/lakh.tar"}},
        download={"options": ["--username", "me", "--password", SECRET]},
        train="lakh",
        test=["shs100k"],
        models=[
            "cqtnet-dis",
            {"name": "cqtnet", "training": {"input": "notes"}},
            {"name": "theirs", "results": {"shs100k": "theirs.npy", "lakh:val": "theirs.npy"}},
            "lyrics",
            {"name": "all", "fuse": ["cqtnet-dis", "theirs", "lyrics"]},
        ],
        seeds=[3, 1],
        evaluation={"audit": "genre", "query_seconds": 10, "degrade": "key"},
        studies=["discover-table1", "ncal-figures"],
        singing={"datasets": voices, "train": "lakh", "test": "mir", "models": ["someone/speech"]},
    )
    return load_plan(None)


def test_each_job_has_the_arguments_of_its_function_and_no_secret_in_its_command(every_step):
    jobs = list(jobs_for(every_step))
    assert {job.step for job in jobs} == set(STEPS)
    for job in jobs:
        inspect.signature(imported(job.function)).bind(**job.arguments)
        assert SECRET not in call_of(job, every_step.config, 1, None) + repr(job.watched())


def test_jobs_follow_what_they_read_and_first_seeds_train_first(every_step):
    made, seeds = set(), []
    for job in jobs_for(every_step):
        assert made >= {*job.inputs, *job.awaited} and made.isdisjoint(job.outputs)
        made |= set(job.outputs)
        seeds += [job.arguments["run"].seed] if job.step == "train" else []
    assert seeds == [3, 3, 1, 1]


def test_a_step_refuses_a_misspelt_argument():
    with pytest.raises(TypeError, match="vlaue"):
        run_step({"function": "csi.storage.atomic:write_json", "arguments": {"path": "a", "value": 1, "vlaue": 2}})


def steps_run(*targets):
    return [job.step for job in run_jobs(*targets)]


def test_the_runner_repeats_only_what_a_change_bears_on(tmp_path):
    tune_folder(tmp_path / "songs", range(10), seconds=6)
    datasets, model = {"mine": {"kind": "folder", "path": "songs"}}, {"name": "tiny", "encoder": "toys:Tiny"}
    project = Project(tmp_path, datasets=datasets, train="mine", models=[model], training=TINY | {"epochs": 1})
    table = "results/tables/scores.csv"
    assert steps_run("inventory") == ["manifest", "inventory"]
    assert steps_run(table) == ["extract", "collect", "leaks", "train", "embed", "score", "scores"]
    assert steps_run(table) == [] and RUN_VARIABLE not in os.environ
    [row] = project.table()
    [scores] = places.run(row["run"]).glob("*/scores.json")
    assert float(row["map"]) == pytest.approx(json.loads(scores.read_text())["map"], abs=1e-3)

    scores.write_text("{")
    assert steps_run(table) == ["score", "scores"]
    tested = scores.with_name("queries.csv").read_text().splitlines()[1].split(",")[0]
    write_tune(tmp_path / "songs" / tested, 99, 0, seconds=6)
    assert steps_run(table) == ["inventory", "extract", "collect", "leaks", "embed", "score", "scores"]


def test_a_mistake_is_raised_and_logged_and_the_folder_is_free_again(tmp_path):
    (tmp_path / "songs").mkdir()
    Project(tmp_path, datasets={"mine": {"kind": "folder", "path": "songs"}}, test="mine", models=["2dfm"])
    with pytest.raises(CsiError, match="songs") as raised:
        run_jobs()
    assert failures() == [{"log": "logs/manifest/mine.log", "reason": str(raised.value)}]
    with pytest.raises(CsiError, match="trian is no step"):
        run_jobs("trian")
    for file in (places.model("other"), places.scores("2dfm", "other.all"), places.manifest("other")):
        with pytest.raises(CsiError, match="no job of this config makes such a file"):
            run_jobs(file)
    tune_folder(tmp_path / "songs", range(2), seconds=1)
    assert [job.outputs for job in run_jobs("manifest")] == [[Path("results/data/mine/manifest.csv")]]
    assert failures() == []


def test_a_transcriber_stands_for_as_long_as_the_clips_that_it_learnt_from(every_step):
    [job, *_] = (job for job in jobs_for(every_step) if job.step == "singing_train")
    [catalogue] = job.arguments["catalogues"]

    def prepare(**keys):
        clips = tuple(Listed(part, "singer", "", part, key) for part, key in keys.items())
        write_sung_catalogue(catalogue, Catalogue(clips, official=True))

    prepare(train="a", val="b", test="c")
    record_basis(job)
    prepare(train="a", val="b", test="other")
    assert not is_outdated(job)
    prepare(train="a", val="other", test="c")
    assert is_outdated(job)
