"""What `csi status` says of runs and of the time left, from logs and files that are made up here."""

import json
import os
import shutil
from datetime import datetime, timedelta
from fnmatch import filter as globbed
from pathlib import Path

import pytest
from projects import ROOT, Project

from csi.cli.status import print_status, short_names
from csi.corpus.downloading import ledger
from csi.planning import costs, places, time_left
from csi.planning.cluster.cards import Card
from csi.planning.forecast import forecast
from csi.planning.plan import load_plan
from csi.planning.progress import progress
from csi.singing.catalogue import Catalogue, write_sung_catalogue

START = datetime(2024, 5, 1)


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    """Four cores and no GPU, with no cluster at hand."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(time_left, "cores", lambda: 4)
    monkeypatch.setattr(time_left, "_on_cluster", lambda: False)
    for module in (time_left, costs):
        monkeypatch.setattr(module, "visible_cards", list)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def planned(**config):
    rows = (f"w{work},https://host/{work}-{version}.mp3\n" for work in range(30) for version in range(2))
    write(Path("web.csv"), "work,url\n" + "".join(rows))
    datasets = {"web": {"kind": "manifest", "path": "web.csv"}}
    Project(".", datasets=datasets, train="web", training={"epochs": 10, "threads": 4}, **config)
    return load_plan(None)


def log_epochs(run, epochs, minutes, running=False):
    ends = (START + timedelta(minutes=minutes * epoch) for epoch in range(1, epochs + 1))
    lines = (f"{end:%Y-%m-%d %H:%M:%S},000 Epoch {epoch}/10: task 1.0\n" for epoch, end in enumerate(ends, 1))
    write(places.training_log(run), "".join(lines))
    if not running:
        os.utime(places.training_log(run), (0, 0))


def finish(plan, run, score):
    write(places.model(run), "")
    write(places.training(run), json.dumps({"best_epoch": 7}))
    for holdout in (holdout for name, holdout in plan.evaluations if name == run):
        write(places.scores(run, holdout.name), json.dumps({"map": score}))


def training(plan):
    [stage] = (each for each in progress(plan)["time_left"] if each["stage"] == "train")
    return stage["left"], pytest.approx(stage["hours"], abs=1e-3), stage["basis"]


def test_runs_are_counted_and_the_rest_is_timed_by_their_pace(capsys):
    plan = planned(models=["cqtnet"], seeds=[0, 1, 2])
    done, halted, waiting = plan.runs
    log_epochs(done, 10, minutes=30), finish(plan, done, 0.4567), log_epochs(halted, 4, minutes=60)
    status = progress(plan)
    assert [run["map"] for run in status["runs"]] == [{"web.unseen-test": 0.4567}, {}, {}]
    assert [run["hours_left"] for run in status["runs"]] == [None, pytest.approx(6), pytest.approx(7.5)]
    assert training(plan) == (2, 13.5, "measured, 1 at a time")
    print_status(status, as_json=False)
    printed = capsys.readouterr().out
    assert "0.457" in printed and printed.endswith("1 of 3 runs are done. Time left: about 13.8 hours.\n")

    log_epochs(halted, 4, minutes=60, running=True), log_epochs(waiting, 2, minutes=60, running=True)
    assert training(plan) == (2, 8, "measured, 2 at a time")


def test_a_pace_carries_over_to_another_encoder_in_proportion_to_its_work():
    plan = planned(models=["cqtnet", "tppnet"])
    (heavy, heavy_run), (_, light_run) = plan.runs.items()
    log_epochs(heavy, 10, minutes=60), finish(plan, heavy, 0.5)
    assert training(plan)[1] == 10 * costs.core_hours(light_run, 1) / costs.core_hours(heavy_run, 1)


def test_before_any_pace_is_known_the_estimate_is_for_this_machine(monkeypatch):
    plan = planned(models=["cqtnet"], seeds=list(range(8)))
    run = next(iter(plan.runs.values()))
    tracks = 48  # 24 of the 30 works
    assert training(plan) == (8, 8 * costs.core_hours(run, tracks) / 4, "estimated for the CPU, 1 at a time")
    for module in (time_left, costs):
        monkeypatch.setattr(module, "visible_cards", lambda: [Card(*["Tesla T4"] * len(Card._fields))] * 4)
    hours = costs.gpu_hours(run, tracks, costs.expected_card())
    assert training(plan) == (8, 2 * hours, "estimated for T4, 4 at a time")


def test_downloads_are_timed_by_the_ledger_without_the_breaks_between_runs():
    plan = planned(models=["cqtnet"])
    assert progress(plan)["time_left"][0]["hours"] == 60 / costs.VIDEOS_AN_HOUR
    times = (START + timedelta(seconds=6 * number, days=number // 10) for number in range(20))
    rows = ({"format": 1, "time": f"{each:%Y-%m-%dT%H:%M:%S}+0000"} for each in times)
    write(places.audio(plan.config, "web") / ledger.NAME, "".join(f"{json.dumps(row)}\n" for row in rows))
    stage = progress(plan)["time_left"][0]
    assert (stage["left"], stage["hours"], stage["basis"]) == (60, 0.1, "measured")


def test_the_score_of_a_model_that_was_since_replaced_is_not_shown():
    plan = planned(models=["cqtnet"])
    [(run, holdout)] = plan.evaluations
    finish(plan, run, 0.5)
    os.utime(places.scores(run, holdout.name), (0, 0))
    status = progress(plan)
    assert (status["runs"][0]["map"], status["summary"][0]["unscored"]) == ({}, 1)


def test_a_transcriber_that_has_no_scores_yet_is_counted():
    Project(".", singing={"datasets": {"voices": {"kind": "demo"}}, "train": ["voices"], "models": ["compact"]})
    plan = load_plan(None)
    [(run, dataset, part)] = plan.singing.evaluations
    finish(plan, run, None)
    write_sung_catalogue(places.sung_catalogue(dataset, plan.singing.rate(run)), Catalogue((), official=False))
    assert progress(plan)["summary"][0]["unscored"] == 1
    write(places.clip_scores(run, dataset, part), "")
    assert progress(plan)["summary"][0]["unscored"] == 0


def test_a_contour_model_is_estimated_and_then_timed_as_any_other():
    shutil.copy(ROOT / "workflow/configs/contour.yaml", "config.yaml")
    plan = load_plan(None)
    [run], [expected] = plan.contours, forecast(plan)["training"]
    assert expected["left"] == 1 and expected["or_core_hours"] == pytest.approx(
        progress(plan)["summary"][0]["hours_left"], abs=0.01
    )
    assert expected["or_core_hours"] > 0.1
    log_epochs(run, 2, minutes=60)
    assert training(plan) == (1, 2, "measured, 1 at a time")  # of its four epochs


def test_the_whole_paper_fits_in_100_columns_and_each_short_name_finds_its_folder(capsys):
    shutil.copy(ROOT / "workflow/configs/paper.yaml", "config.yaml")
    plan = load_plan(None)
    names = list(plan.runs)
    for run in names[::3]:
        finish(plan, run, 0.5)
    write(places.training_log(names[-2]), f"2024-05-01 00:00:00,000 csi: {'It failed. ' * 30}{'x' * 150} End.\n")
    print_status(progress(plan), as_json=False)
    printed = capsys.readouterr().out
    assert max(map(len, printed.splitlines())) <= 100
    assert f"{len(names[::3])} of {len(names)} runs are done. Time left" in printed and printed.count("End.") == 2
    for name, short in short_names(names).items():
        assert short in printed and globbed(names, short) == [name]
