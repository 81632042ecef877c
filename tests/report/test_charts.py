import itertools
import json

import numpy as np
import pytest
from matplotlib.image import imread
from matplotlib.text import Text

from csi.planning import places
from csi.report import figures
from csi.report.curves import cover_curves, curve_notes, draw_curves, singing_curves
from csi.report.excerpts import draw_curve, length_records, write_excerpts
from csi.report.overview import chart_points, draw_chart, write_chart
from csi.report.results import Results
from csi.storage.atomic import write_json


def drawn(axes):
    return [np.array(line.get_xydata(), float).round(9).tolist() for line in axes.lines]


def stored(run, holdout="demo.unseen-test"):
    return json.loads(places.scores(run, holdout).read_bytes())


def test_the_chart_draws_each_stored_score_on_its_own_row(made):
    made({"covers80": (10, 2)}, models=["2dfm", made.outside("theirs"), "cqtnet-dis"], test=["demo", "covers80"])
    chart = draw_chart(*chart_points(Results(made.plan)))
    rows = {text.get_text(): text.get_position()[1] for text in chart.texts}
    assert [axes.get_title("left") for axes in chart.axes] == ["demo (synthetic), unseen split", "covers80"]
    for cell in made.plan.scores:
        axes, scores = chart.axes[cell.test == "covers80"], stored(cell.runs[0], cell.holdout.name)
        level = axes.transData.inverted().transform(chart.transFigure.transform((0, rows[cell.model])))[1]
        on_row = [line for line in axes.lines if np.allclose(line.get_ydata(), level)]
        _, interval, dot = on_row
        assert [*interval.get_xdata(), *dot.get_xdata()] == pytest.approx(
            [scores[k] for k in ("map_low", "map_high", "map")]
        )
        assert (dot.get_markerfacecolor() == "white") == (cell.model != "cqtnet-dis")
        assert axes.lines[0].get_xdata()[0] == scores["chance"]


def test_studies_join_the_chart_once_each_while_it_stays_readable(made, monkeypatch):
    rows = [[{"label": "{encoder}"}, {"label": "Longer", "training": {"epochs": epochs}}] for epochs in (4, 5)]
    studies = [
        made.study(name, title=name, encoders=["cqtnet"], rows=own) for name, own in zip("ab", rows, strict=True)
    ]
    made(models=["cqtnet"], studies=studies)
    points, _ = chart_points(Results(made.plan))
    assert [point["model"] for point in points] == ["cqtnet", "CQTNet: Longer", "CQTNet: Longer (b)"]
    assert len({curve.model for curve in cover_curves(made.plan)[0].models}) == 3
    monkeypatch.setattr("csi.report.overview.MOST_ROWS", 2)
    points, [note] = chart_points(Results(made.plan))
    assert len(points) == 1 and "too many to draw" in note


def test_forty_odd_names_neither_touch_nor_are_cut_off(made, hostile):
    names = [f"{number} {hostile if number % 9 == 0 else 'short'}" for number in range(39)] + ["_" + "W" * 150]
    config = made({"demo": (20, 2)}, models=[{"name": name, "encoder": "2dfm"} for name in names])
    write_chart(config)
    assert [row["model"] for row in made.rows("scores", "figures")] == names
    picture = imread(places.figure("scores")[1])
    assert all((edge == 1).all() for edge in (picture[0], picture[-1], picture[:, 0], picture[:, -1]))
    assert places.figure("scores")[0].read_bytes().startswith(b"%PDF")
    assert "歌" in places.chart("scores")[-1].read_text(encoding="utf-8")
    with figures.plain_text():
        boxes = [text.get_window_extent() for text in draw_chart(*chart_points(Results(made.plan))).texts[:40]]
    assert all(above.y0 > below.y1 for above, below in itertools.pairwise(boxes))


def test_a_letter_that_no_font_has_shows_its_number(monkeypatch):
    chart, font_with = figures.new_chart(), figures.font_with
    monkeypatch.setattr(figures, "font_with", lambda letter: None if letter == "歌" else font_with(letter))
    chart.text(0, 0, "歌 й\x01")
    with figures.plain_text():
        assert ">歌 й[U+0001]</text>" in figures.as_svg(chart)
    figures.spell_out(chart, with_own_fonts=True)
    assert chart.findobj(Text)[0].get_text().startswith("[U+6B4C] й[U+0001]")


def test_a_set_that_cannot_be_scored_leaves_an_empty_chart(made):
    write_chart(made(studies=["discover-table7"], dead=lambda track: not track.track.endswith("/0")))
    assert made.rows("scores", "figures") == [] and "No model has scores" in places.chart("scores")[-1].read_text()


def test_curves_share_a_panel_for_each_quantity(made):
    triplet = {"name": "mine", "encoder": "cqtnet", "objective": "triplet", "discover": {}}
    made(models=["2dfm", "cqtnet", triplet], seeds=[0, 1])
    for run, late in zip(made.plan.scores[2].runs, (0.2, 0.4), strict=True):
        history = [{"epoch": 1, "club": 1.0, "task": 10 * late}, {"epoch": 2, "task": late, "cosine": late}]
        write_json(places.training(run), {"history": history, "best_epoch": 1, "guessing": 3.5})
    [curves] = cover_curves(made.plan)
    chart = draw_curves(curves, list(curves.headings))
    titles = [" ".join(axes.get_title("left").split()) for axes in chart.axes]
    assert titles == ["Validation MAP", "Task loss", "Loss: club", "Mean cosine between crops"]
    [legend] = chart.legends
    assert [text.get_text() for text in legend.get_texts()] == ["cqtnet", "mine", "guessing, for triplet: 3.5"]
    seeds, kept, mean = [[[1, 2], [2, 0.2]], [[1, 4], [2, 0.4]]], [[[1, 2]], [[1, 4]]], [[1, 3], [2, 0.3]]
    assert drawn(chart.axes[1])[5:] == [seeds[0], kept[0], seeds[1], kept[1], mean, [[0, 3.5], [1, 3.5]]]
    assert len({axes.get_xlim() for axes in chart.axes}) == 1
    assert (
        "not comparable. The task loss is that of classification for cqtnet; triplet for mine" in curve_notes(curves)[1]
    )


def test_singing_models_share_their_curves_too(made):
    models = [{"encoder": "compact"}, {"encoder": "compact", "method": "al", "lambda": [0.5, 1]}, "voice"]
    made(train=None, singing={"datasets": {"voices": {"kind": "demo"}}, "train": ["voices"], "models": models})
    for run in made.plan.singing.runs:
        write_json(places.training(run), {"history": [{"epoch": 1, "validation": 50, "task": 1}], "best_epoch": 1})
    [curves] = singing_curves(made.plan.singing)
    chart = draw_curves(curves, list(curves.headings))
    assert [axes.get_title("left") for axes in chart.axes] == ["Validation COnPOff", "Task loss"]
    assert len({text.get_text() for text in chart.legends[0].get_texts()}) == 3 and "synthetic" in curves.data


def test_excerpts_are_the_means_of_their_queries_beside_the_whole_track(made):
    models = ["2dfm", "cqtnet-dis", made.outside("theirs")]
    write_excerpts(made(models=models, seeds=[0, 1], evaluation={"query_seconds": [60, 7.5]}))
    rows = made.rows("excerpts")
    expected = [(model, seconds) for model in models[:2] for seconds in ("7.5", "60.0", "")] + [("theirs", "")]
    assert [(row["model"], row["seconds"]) for row in rows] == expected and rows == made.rows("excerpts", "figures")
    for row in rows:
        runs = row["runs"].split()
        for key, column in {"map": "ap", "p10": "p10", "mr1": "first_rank"}.items():
            if row["seconds"]:
                queries = (each for run in runs for each in made.read(places.excerpts(run, "demo.unseen-test")))
                values = [float(each[column]) for each in queries if float(each["seconds"]) == float(row["seconds"])]
            else:
                values = [stored(run)[key] for run in runs]
            assert float(row[key]) == pytest.approx(np.mean(values))
        assert float(row["map_low"]) < float(row["map"]) < float(row["map_high"])
        assert row["train"] == ("demo" if row["model"] == "cqtnet-dis" else "")
    assert "have no excerpts: theirs" in made.text("excerpts") and "| 2dfm | 7.5 s |" in made.text("excerpts")
    records = length_records(Results(made.plan), made.plan.scores[0])
    [axes] = draw_curve(made.plan, {"demo": records}, []).axes
    assert [label.get_text() for label in axes.get_xticklabels()] == ["7.5", "60", "whole"]
    assert list(axes.lines[-1].get_ydata()) == [float(row["map"]) for row in rows[:3]]
    assert list(axes.lines[-1].get_xdata()) == list(axes.get_xticks())
    assert axes.lines[0].get_ydata()[0] == float(rows[0]["chance"])
