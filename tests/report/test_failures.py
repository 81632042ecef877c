import json
from dataclasses import replace

import numpy as np

from csi.planning import places
from csi.report.comparison import comparison_table
from csi.report.datasets import DATASET_TABLES
from csi.report.overview import write_chart
from csi.report.page import write_page
from csi.report.projection import draw_projections, panel
from csi.report.results import Results
from csi.report.scores import scores_table
from csi.report.steps import write_study, write_tables
from csi.storage.atomic import write_json

PAIR = [{"label": "{encoder}"}, {"label": "{encoder}-Dis", "objective": "discover"}]


def collapse(made, run, cell):
    """The ranking stays perfect, so that only the mark can keep the run from being the best."""
    works = np.unique([entry.track.work for entry in Results(made.plan).scored(cell)], return_inverse=True)[1]
    made.score(run, cell.holdout, 1 + 0.02 * np.eye(16)[works % 16])


def randomise(made, run, cell):
    made.score(run, cell.holdout, np.random.default_rng(0).normal(size=(len(Results(made.plan).scored(cell)), 10)))


def change_training(run, **changes):
    write_json(places.training(run), json.loads(places.training(run).read_bytes()) | changes)


def has_bold(row):
    return any(isinstance(text, list) for text in row.values())


def pair_study(made, kind="scores", sizes=None, **config):
    made(sizes, studies=[made.study("pair", title="Pair", kind=kind, encoders=["cqtnet"], rows=PAIR)], **config)
    return made.plan.studies["pair"].cells


def test_the_main_table_marks_each_kind_of_failure(made):
    config = made(models=["cqtnet", "tppnet", "cqtnet-dis", "tppnet-dis"])
    collapsed, guessing, unfitted, sound = made.plan.cells
    collapse(made, collapsed.runs[0], collapsed)
    randomise(made, guessing.runs[0], guessing)
    change_training(unfitted.runs[0], guessing=3.3)  # the last task loss is 5 / 3
    change_training(sound.runs[0], guessing=3.4)
    write_tables(config, ["scores"])
    records, rows = made.rows("scores"), made.shown("scores")
    assert ",nar,chance,collapsed,map_low,map_high,beats_chance," in made.text("scores", "csv")
    assert [(each["collapsed"], each["beats_chance"], each["fitted"]) for each in records] == [
        ("True", "True", ""),
        ("False", "False", ""),
        ("False", "True", "False"),
        ("False", "True", "True"),
    ]
    assert [row["Remarks"] for row in rows] == ["collapsed", "does not beat chance", "did not fit its training set", ""]
    assert rows[0]["MAP"] == "1.000" and not has_bold(rows[0])
    assert sum(isinstance(row["MAP"], list) for row in rows[2:]) == 1  # the best of those that worked
    low, high = (float(records[3][key]) for key in ("map_low", "map_high"))
    assert (rows[3]["Queries"], rows[3]["MAP, 95%"]) == ("40", f"({low:.3f}, {high:.3f})")
    write_tables(config, ["differences"])
    write_chart(config)
    write_tables(config, DATASET_TABLES)
    write_page(config)
    page = places.REPORT.read_text(encoding="utf-8")
    for text in (made.text("scores"), made.text("scores", "tex"), page):
        assert "Collapsed: nearly all" in text and "Does not beat chance: " in text and "Train for more epochs" in text
    assert "collapsed&#34;: 1 of 4." in page
    assert "says nothing of its method: cqtnet, tppnet." in made.text("differences")
    assert made.shown("differences")[0]["Remarks"] == "tppnet: does not beat chance.\ncqtnet: collapsed."
    assert "Collapsed: cqtnet." in places.chart("scores")[-1].read_text(encoding="utf-8")


def test_a_table_of_working_runs_has_no_remarks(made):
    write_tables(made(models=["cqtnet-dis", "tppnet-dis"]), ["scores"])
    assert "Remarks" not in made.text("scores") and any(map(has_bold, made.shown("scores")))


def test_one_work_has_no_interval_and_is_marked(made):
    def dead(track):  # the other work keeps one track, which is no query
        return track.work == "song1" and track.track != "song1/0"

    write_tables(made({"demo": (2, 4)}, dead=dead, models=["2dfm"], train=None, test=["demo:all"]), ["scores"])
    for row in made.shown("scores"):
        assert (row["MAP, 95%"], row["Remarks"]) == ("none", "too few works to tell from chance")
        assert not has_bold(row)


def test_a_study_counts_its_bad_seeds_and_disowns_a_gain_over_them(made):
    base, better = pair_study(made, seeds=[0, 1, 2])
    for run in base.runs[1:]:
        collapse(made, run, base)
    change_training(better.runs[2], guessing=2.0)
    write_study(made.config, "pair")
    assert ",notes,chance,collapsed," in made.text("pair", "csv")
    assert [(row["collapsed"], row["collapsed_seeds"]) for row in made.rows("pair")] == [("True", "2"), ("False", "0")]
    rows = made.shown("pair")
    assert [row["Remarks"] for row in rows] == [
        "collapsed (2 of 3 seeds)",
        "did not fit its training set (1 of 3 seeds)",
    ]
    assert not has_bold(rows[0])
    assert "comparison with the base, CQTNet, says nothing" in made.rows("pair")[1]["notes"]


def test_a_gain_counts_only_over_a_base_that_beats_chance(made):
    base, _ = pair_study(made, sizes={"demo": (400, 4)})
    write_study(made.config, "pair")
    assert "says nothing" not in made.text("pair") and "same model trained on" not in made.text("pair")
    randomise(made, base.runs[0], base)
    write_study(made.config, "pair")
    assert 'says nothing, since that is marked "does not beat chance"' in made.text("pair")


def test_a_base_from_another_training_set_is_named_and_listed_under_it(made):
    base, _ = pair_study(made, datasets={"other": {"kind": "demo"}})
    plan, planned = made.plan, made.plan.studies["pair"]
    plan.runs["elsewhere"] = replace(plan.runs[base.runs[0]], train="other")
    places.catalogue("other").parent.mkdir(parents=True)
    places.catalogue("other").write_bytes(places.catalogue("demo").read_bytes())
    made.run("elsewhere", base.holdout)
    planned.cells[:] = [replace(base, train="other", runs=("elsewhere",), base=base.runs)]
    [subtable] = comparison_table(Results(plan), planned).subtables
    assert "CQTNet's gain is from the same model trained on demo." in subtable.notes
    assert [subtable.caption.split()[2] for subtable in scores_table(plan).subtables] == ["other", "demo"]


def test_probes_and_the_audit_mark_a_collapsed_run(made):
    base, _ = pair_study(made, "probes", evaluation={"audit": "seconds"})
    collapse(made, base.runs[0], base)
    write_study(made.config, "pair")
    write_tables(made.config, ["audit"])
    for name in ("pair", "audit"):
        assert [row["Remarks"] for row in made.shown(name)] == ["collapsed", ""] and not has_bold(made.shown(name)[0])
        assert [row["collapsed"] for row in made.rows(name)] == ["True", "False"]
        assert "Collapsed: " in made.text(name)
    assert "says nothing" in made.text("pair")


def test_the_figure_marks_a_collapsed_run(made):
    cells = pair_study(made, "projection")
    made.score(cells[0].runs[0], cells[0].holdout, np.ones((40, 4)))
    panels = [panel(Results(made.plan), made.plan.studies["pair"].study, cell) for cell in cells]
    figure = draw_projections(made.plan, "Pair", panels)
    assert [axes.get_ylabel() for axes in figure.axes] == ["collapsed; does not beat chance", ""]
    assert "Collapsed:" in figure.get_supxlabel()
