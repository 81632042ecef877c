"""`csi report` on a folder in which some runs have not finished."""

import json
import os
import shutil
from pathlib import Path

import pytest
from typesetting import compiled

from csi.cli import project
from csi.features.prepared import Prepared, write_prepared
from csi.planning import places
from csi.report import so_far
from csi.report.steps import write_study, write_tables

PAIR = [{"label": "{encoder}"}, {"label": "{encoder}-Dis", "objective": "discover"}]


@pytest.fixture
def report(capsys):
    def run():
        capsys.readouterr()
        project.report(None, None, as_json=True)
        return json.loads(capsys.readouterr().out)

    return run


def pair(made, **config):
    made(studies=[made.study("pair", title="Pair", encoders=["cqtnet"], rows=PAIR)], **config)
    return made.plan.studies["pair"].cells


def undo(*runs):
    for run in runs:
        shutil.rmtree(places.run(run))


def test_missing_seeds_and_cells_are_marked_and_the_rest_is_measured(made, undrawn, report):
    base, better = pair(made, seeds=[0, 1, 2])
    undo(*base.runs, better.runs[1])
    assert report() == {
        "page": "results/report.html",
        "tables": "results/tables",
        "evaluations_done": 2,
        "evaluations": 6,
        "finished": False,
    }
    none, some = made.rows("pair")
    assert (none["map"], none["reason"], none["finished"], none["collapsed"]) == ("", "not finished", "False", "")
    assert (some["seeds"], some["finished"], some["gain"], some["beats_chance"]) == ("2", "False", "", "True")
    maps = [json.loads(places.scores(run, better.holdout.name).read_bytes())["map"] for run in better.runs[::2]]
    assert float(some["map"]) == pytest.approx(sum(maps) / 2)
    tex = made.text("pair", "tex")
    assert r"CQTNet & \multicolumn{3}{c}{\textit{not finished}}" in tex and "dagger" not in tex
    assert rf"CQTNet-Dis & \textit{{{sum(maps) / 2:.3f}}}\rlap{{$^{{2/3}}$}}" in tex
    assert sorted((row["finished"], bool(row["map"])) for row in made.rows("scores")) == (
        [("False", False)] * 4 + [("True", True)] * 2
    )
    page = places.REPORT.read_text(encoding="utf-8")
    assert "Not finished: 2 of the 6 evaluations" in page and "not finished (2 of 3 seeds done)" in page
    assert not list(places.REPORTS.glob("*/*"))  # what the workflow goes by
    compiled(made.folder, r"\input{results/tables/pair}", "booktabs")


def test_nothing_is_best_or_significant_while_a_rival_or_the_base_is_unfinished(made, undrawn, report):
    base, _ = pair(made, sizes={"demo": (400, 4)}, seeds=[0, 1])
    undo(base.runs[1])
    report()
    assert float(made.rows("pair")[1]["gain_p"]) < 0.05
    assert "textbf" not in made.text("pair", "tex") and "*" not in made.text("pair", "tex")


def test_with_everything_done_it_writes_what_the_workflow_does(made, undrawn, report):
    pair(made, models=["2dfm"], seeds=[0, 1])
    assert report()["finished"]
    write_study(made.config, "pair", Path("workflow"))
    write_tables(made.config, ["scores"], Path("workflow"))
    for path in Path("workflow/tables").iterdir():
        assert path.read_bytes() == Path("results/tables", path.name).read_bytes()
    assert "ot finished" not in places.REPORT.read_text(encoding="utf-8")


@pytest.mark.parametrize("left", ["nothing", "data", "one run"])
def test_every_kind_of_table_and_figure_at_the_start_of_a_run(made, report, left):
    studies = [{"name": name, "encoders": ["cqtnet"]} for name in ("probes", "discover-figure5")]
    evaluation = {"audit": "seconds", "query_seconds": [10]}
    made(models=["cqtnet", "2dfm"], studies=["discover-table1", *studies], evaluation=evaluation, seeds=[0, 1])
    undo(*list(made.plan.runs)[1 if left == "one run" else 0 :])
    if left == "nothing":
        shutil.rmtree("results")
    assert report()["evaluations_done"] == (2 if left == "one run" else 0)  # its scores and its excerpts
    for name in ("scores", "differences", "audit", "excerpts", "probes"):
        assert "not finished" in made.text(name).lower()
        assert "False" in {row["finished"] for row in made.rows(name)}
    assert ("not finished" in made.text("discover-table1", "tex")) == (left == "nothing")
    inputs = (rf"\input{{{path}}}" for path in Path("results/tables").glob("*.tex"))
    compiled(made.folder, "\n\n".join(inputs), "booktabs,graphicx")


def test_scores_of_an_earlier_training_or_of_other_tracks_do_not_count(made, undrawn, report):
    base, _ = pair(made)
    later = places.scores(base.runs[0], base.holdout.name).stat().st_mtime + 5
    os.utime(places.training(base.runs[0]), (later, later))
    assert report()["evaluations_done"] == 1
    made.catalogue("demo", 100, 4, "song", dead=lambda track: track.track.endswith("/3"))
    assert report()["evaluations_done"] == 0


def test_another_configs_set_of_the_same_name_is_not_mixed_in(made, undrawn, report, caplog):
    pair(made)
    write_prepared(places.prepared("demo"), Prepared("another"))
    assert report()["evaluations_done"] == 0 and "demo was last prepared with other settings" in caplog.text
    assert made.rows("coverage") == [{"finished": "False"}]


def test_a_job_that_starts_or_ends_meanwhile_does_no_harm(made, undrawn, report, monkeypatch):
    base, _ = pair(made)
    write, final = so_far.Draft.write, places.table("pair", places.REPORTS / "config")[1]

    def write_while_jobs_run(draft):
        places.queries(base.runs[0], base.holdout.name).unlink(missing_ok=True)
        write(draft)
        final.parent.mkdir(parents=True)
        final.write_text("the workflow's")

    monkeypatch.setattr(so_far.Draft, "write", write_while_jobs_run)
    assert report()["evaluations_done"] == 1
    assert made.text("pair") == "the workflow's"
