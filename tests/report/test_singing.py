"""Tables from made-up scores of clips, whose answers are known."""

import csv
from dataclasses import replace

import pytest
import yaml
from typesetting import compiled

from csi.cli.project import report
from csi.metrics.transcription import METRICS
from csi.planning import places
from csi.planning.plan import load_plan
from csi.report.fairness import best_setting
from csi.report.steps import write_study, write_tables
from csi.singing.catalogue import Catalogue, Listed, write_sung_catalogue
from csi.storage.atomic import write_json
from csi.storage.tables import write_csv

GROUPS = ["female"] * 6 + ["male"] * 2 + ["child"]


def made(folder, monkeypatch, singing, studies, score, mixed=False, seeds=(0,)):
    monkeypatch.chdir(folder)
    (folder / "config.yaml").write_text(yaml.safe_dump({"singing": singing, "studies": studies, "seeds": [*seeds]}))
    plan = load_plan(folder / "config.yaml").singing
    clips = [Listed(str(at), str(at), group, "test", "key", mixed=mixed) for at, group in enumerate(GROUPS)]
    for name, rate in plan.prepared:
        listed = (*clips, replace(clips[0], key="", problem="gone"))
        write_sung_catalogue(places.sung_catalogue(name, rate), Catalogue(listed, True))
    for run in plan.runs:
        write_json(places.training(run), {"best_epoch": 1, "history": [], "clips": 9, "device": "cpu"})
    for run, name, part in plan.evaluations:
        rows = [vars(clip) | dict.fromkeys(METRICS, score(plan.runs[run], part)[clip.group]) for clip in clips]
        write_csv(places.clip_scores(run, name, part), ["clip", "singer", "group", *METRICS], rows)
    write_tables(plan.config, ["singing"])
    for name in studies:
        write_study(plan.config, name)
    return plan


def rows_of(name):
    with places.table(name)[0].open() as file:
        return [row for row in csv.DictReader(file) if row["metric"] == "COnPOff"]


@pytest.mark.parametrize(
    ("candidates", "base", "chosen"),
    [
        ([(59, -6), (58, -3), (57.9, 0)], (60, -8), 1),  # the fairest loses too much
        ([(58.5, 0), (59.5, 2)], (60, -8), 1),  # past zero, utility decides
        ([(59, 6), (59, 3)], (60, 8), 1),  # the first group trails
        ([(40, 0), (50, -7)], (60, -8), 1),  # none is near enough
    ],
)
def test_the_posters_choice(candidates, base, chosen):
    assert best_setting(candidates, base, 2) == chosen


def test_validation_chooses_even_where_the_test_clips_disagree(tmp_path, monkeypatch):
    def score(run, part):
        male = {None: 50, 1: 58, 2: 52}[run.lambda_] if part == "val" else {None: 40, 1: 44, 2: 60}[run.lambda_]
        return {"female": 60, "male": male, "child": 10}

    model = {"name": "=fair", "encoder": "compact", "method": "ncal2", "lambda": [1, 2]}
    singing = {"datasets": {"mine": {"kind": "demo"}}, "train": ["mine"], "models": [model]}
    made(tmp_path, monkeypatch, singing, ["ncal-table2", "ncal-table3"], score)
    [row] = rows_of("ncal-table2")
    assert (row["model"], row["lambda"], row["compared"], row["synthetic"]) == (
        "'=fair",
        "1.0",
        "male less female",
        "True",
    )
    numbers = [float(row[key]) for key in ("utility", "fairness", "fairness_change", "child", "coverage")]
    assert numbers == pytest.approx([(360 + 88 + 10) / 9, -16, 4, 10, 0.9])
    assert [(each["lambda"], each["chosen"]) for each in rows_of("ncal-table3")] == [("1.0", "True"), ("2.0", "False")]
    assert [float(each["male"]) for each in rows_of("singing")] == [44, 60, 40]
    text = places.table("ncal-table2")[1].read_text()
    assert "mine (synthetic)" in text and "no set of kind ismir2014 or m4singer or" in text and "Paper" not in text
    assert "too few to trust the intervals: 2 in the smaller group" in text


def test_groups_that_the_clips_lack_are_named_beside_those_that_they_have(tmp_path, monkeypatch):
    singing = {"datasets": {"mine": {"kind": "demo"}}, "test": "mine", "models": ["voice"], "compare": ["women", "men"]}
    made(tmp_path, monkeypatch, singing, [], lambda *_: dict.fromkeys(GROUPS, 50))
    assert "needs women and men, and these clips have: child, female, male" in places.table("singing")[1].read_text()


@pytest.mark.parametrize("mixed", [False, True])
def test_the_papers_figures_stand_apart_and_a_mix_shows_no_difference(tmp_path, monkeypatch, mixed):
    datasets = {name: {"kind": name, "path": "."} for name in ("mir-st500", "ismir2014")}
    scores = {"female": 60, "male": 40, "child": 0}
    made(tmp_path, monkeypatch, {"datasets": datasets}, ["ncal-table1"], lambda *_: scores, mixed)
    [row] = [each for each in rows_of("ncal-table1") if each["test"] == "ismir2014"]
    assert (row["clips"], row["utility"], row["published_utility"]) == ("8", "55.0", "52.58")  # without the child
    assert row["fairness_minus_published"] == "" if mixed else float(row["fairness_minus_published"]) == -20 + 15.94
    assert ("Not separated" in places.table("ncal-table1")[1].read_text()) == mixed


def test_the_posters_table_is_a_tabular_also_while_it_is_not_finished(tmp_path, monkeypatch):
    def score(run, part):
        return {"female": 60, "male": 58 if run.lambda_ else 40, "child": 10}

    models = [{"name": "plain", "encoder": "compact"}, {"name": "fair", "encoder": "compact", "method": "ncal2"}]
    singing = {"datasets": {"mine": {"kind": "demo"}}, "train": ["mine"], "models": models}
    plan = made(tmp_path, monkeypatch, singing, ["ncal-table2"], score, seeds=(0, 1))
    tex = places.table("ncal-table2")[2]
    assert r"plain & 50.0 & $-$20.0 & 50.0 &" in tex.read_text()
    assert r"fair (lambda 1, eta3 0.001) & \textbf{54.0} & $-$2.0 &" in tex.read_text()
    compiled(tmp_path, rf"\input{{{tex}}}", "booktabs")

    plain, fair = (cell.settings[0] for cell in plan.scores)
    for run in (plain[1], *fair):
        places.clip_scores(run, "mine", "test").unlink()
    report(None, None, as_json=False)
    assert r"plain & \textit{50.0}\rlap{$^{1/2}$} &" in tex.read_text()
    assert r"fair & \multicolumn{2}{c}{\textit{not finished}} &" in tex.read_text()
    assert [(row["seeds"], row["finished"]) for row in rows_of("ncal-table2")] == [("1", "False")]
    assert "fair on mine is not finished" in places.REPORT.read_text()
