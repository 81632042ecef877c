import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import ttest_rel

from csi.planning import places
from csi.report import results
from csi.report.steps import write_study, write_tables


def one(name, encoder="cqtnet"):
    return [{"name": name, "encoders": [encoder]}]


def test_a_cell_is_the_mean_and_spread_of_the_runs_that_it_names(made):
    write_study(made(studies=["controls"], seeds=[0, 1, 2]), "controls")
    rows = {(row["encoder"], row["model"]): row for row in made.rows("controls")}
    assert len(rows) == 15
    for row in rows.values():
        stored = [json.loads(places.scores(run, "demo.unseen-test").read_text()) for run in row["runs"].split()]
        for metric in ("map", "p10", "mr1"):
            values = [each[metric] for each in stored]
            assert float(row[metric]) == pytest.approx(np.mean(values))
            assert float(row[f"{metric}_low"]) <= float(row[metric]) + 1e-9 <= float(row[f"{metric}_high"]) + 2e-9
            if len(values) > 1:
                assert float(row[f"{metric}_sd"]) == pytest.approx(np.std(values, ddof=1))
    fixed, base, better = rows["2dfm", "2DFM"], rows["cqtnet", "CQTNet"], rows["cqtnet", "CQTNet-Dis"]
    assert (fixed["seeds"], fixed["map_sd"], fixed["train_synthetic"], base["gain"]) == ("", "", "False", "")
    assert (better["seeds"], better["base_runs"], better["synthetic"]) == ("3", base["runs"], "True")
    assert float(better["gain"]) == pytest.approx(float(better["map"]) - float(base["map"]))
    assert float(better["gain_p"]) < 0.01 < float(rows["cqtnet", "Masking and stretching"]["gain_p"])
    text = made.text("controls")
    assert "Tested on demo (synthetic)" in text and "coverage 100.0%" in text and "Paper" not in text
    for encoder, title in (("cqtnet", "CQTNet"), ("tppnet", "TPPNet")):
        best = max((row for row in rows.values() if row["encoder"] == encoder), key=lambda row: float(row["map"]))
        assert f"| {title} | {best['model']} | demo (synthetic), unseen split | **{float(best['map']):.3f} ± " in text


def test_one_seed_gives_the_paired_t_test_over_works_and_says_so(made):
    write_study(made(studies=one("discover-table7")), "discover-table7")
    row = made.rows("discover-table7")[0]
    model, base = (
        np.reshape([float(each["ap"]) for each in made.read(places.queries(run, "demo.unseen-test"))], (-1, 4))
        for run in (row["runs"], row["base_runs"])
    )
    assert float(row["gain_p"]) == pytest.approx(ttest_rel(model.mean(1), base.mean(1)).pvalue)
    assert "one seed" in made.text("discover-table7")


@pytest.mark.parametrize(
    ("shs100k", "covers80", "expected"),
    [
        (100, 80, {("2dfm", "shs100k"), ("2dfm", "covers80"), ("cqtnet", "shs100k"), ("cqtnet", "covers80")}),
        (99, 80, {("2dfm", "covers80")}),
        (100, 40, {("2dfm", "shs100k"), ("cqtnet", "shs100k")}),
    ],
)
def test_published_figures_stand_only_beside_the_papers_sets(made, monkeypatch, shs100k, covers80, expected):
    monkeypatch.setitem(results.PAPER_TRACKS, "shs100k", range(400, 1000))
    sizes, studies = {"shs100k": (shs100k, 4), "covers80": (covers80, 2)}, [*one("discover-table2"), "discover-table1"]
    config = made(sizes, train="shs100k", test=["shs100k", "covers80"], studies=studies)
    write_study(config, "discover-table2")
    rows = [row for row in made.rows("discover-table2") if row["published_map"]]
    assert {(row["encoder"], row["test"]) for row in rows} == expected
    printed = {("2DFM", "official", "covers80"): 0.381, ("CQTNet-Dis", "unseen", "shs100k"): 0.658}
    assert any((row["model"], row["split"], row["test"]) in printed for row in rows)
    for row in rows:
        paper = printed.get((row["model"], row["split"], row["test"]), float(row["published_map"]))
        assert float(row["map_minus_published"]) == pytest.approx(float(row["map"]) - paper)
    blocks = made.text("discover-table2").count("| Paper MAP |")
    assert blocks == len({(row["split"], row["test"]) for row in rows})
    assert "cannot be rebuilt exactly" in made.text("discover-table2")
    assert "Paper" not in made.text("discover-table2", "tex")
    write_study(config, "discover-table1")
    assert [bool(row["published_tracks"]) for row in made.rows("discover-table1")] == [shs100k == 100, covers80 == 80]


def test_a_subset_says_so_and_has_no_published_figures(made, monkeypatch):
    monkeypatch.setitem(results.PAPER_TRACKS, "shs100k", range(400, 1000))
    datasets = {"shs100k": {"kind": "shs100k", "works": 100}}
    config = made(train="shs100k", datasets=datasets, studies=[*one("discover-table7"), "discover-table1"])
    for name, column in (("discover-table7", "published_map"), ("discover-table1", "published_works")):
        write_study(config, name)
        assert not any(row[column] for row in made.rows(name))
        assert "shs100k (a subset of 100 works)" in made.text(name, "tex")


def test_a_tenth_of_covers80_is_not_the_papers_covers80(made):
    write_study(made({"covers80": (80, 2)}, train="covers80", studies=one("discover-table2")), "discover-table2")
    cell = replace(made.plan.cells[0], published=(0.381, 0.053, 33.6))
    assert cell.holdout.selection.part == "test"
    assert results.Results(made.plan).published(cell) == ()


def test_the_seen_scenario_has_no_numbers_if_no_work_is_seen(made):
    write_study(made({"demo": (60, 2)}, studies=one("discover-table2")), "discover-table2")
    assert {
        (row["split"], bool(row["map"]), "is seen in" in row["reason"]) for row in made.rows("discover-table2")
    } == {
        ("unseen", True, False),
        ("seen", False, True),
    }
    assert "No numbers: no test work of demo is seen" in made.text("discover-table2")


def test_a_seen_scenario_that_falls_short_keeps_its_numbers_and_says_so(made, monkeypatch):
    config = made(studies=one("discover-table2"))
    monkeypatch.setattr("csi.corpus.splits.SEEN", 0.9)
    write_study(config, "discover-table2")
    assert all(
        row["map"] and ("not a quarter" in row["notes"]) == (row["split"] == "seen")
        for row in made.rows("discover-table2")
    )


def test_a_missing_collection_and_an_empty_test_set_say_why(made):
    config = made(studies=one("discover-table4"), dead=lambda track: not track.track.endswith("/0"))
    write_study(config, "discover-table4")
    rows = made.rows("discover-table4")
    assert not any(row["map"] for row in rows)
    for suffix in ("csv", "md", "tex"):
        text = made.text("discover-table4", suffix)
        assert "none has another version" in text and "the config names no" in text


def test_lowered_clusters_void_only_the_rows_that_are_about_them(made):
    config = made(studies=one("discover-table6") + one("discover-table4"), discover={"clusters": 600})
    write_study(config, "discover-table6")
    rows = made.rows("discover-table6")
    assert [bool(row["map"]) for row in rows] == [True, False, False, False]
    assert "too few for 5,000" in rows[2]["reason"]
    assert "| 5,000 clusters | none (2) |" in made.text("discover-table6")
    write_study(config, "discover-table4")
    rows = {row["model"]: row for row in made.rows("discover-table4") if row["map"]}
    assert "used 500" in rows["CQTNet-Dis"]["notes"] and not rows["w/o KDM"]["notes"]
    write_tables(config, ["scores"])
    assert "600 to 500, 1,000 to 500" in made.text("scores")


def test_a_block_with_no_numbers_gives_every_reason(made):
    rows = [{"label": str(count), "objective": "discover", "discover": {"clusters": count}} for count in (600, 700)]
    write_study(made(studies=[made.study("many", title="Many", encoders=["cqtnet"], rows=rows)]), "many")
    assert made.text("many").partition("##")[2].count("No numbers: 1,000 training tracks are too few") == 2


def test_reconstructions_and_tiny_test_sets_say_so(made):
    write_study(made({"demo": (20, 4)}, studies=one("discover-table7", "pickinet")), "discover-table7")
    assert "only 2, too few to trust" in made.text("discover-table7")
    assert "PiCKINet is a reconstruction" in made.text("discover-table7", "tex")


def test_statistics_as_listed_and_as_obtained(made):
    sizes = {"demo": (10, 4), "covers80": (80, 2)}
    gone = {"song0/2", "song0/3", "song1/3"}
    config = made(sizes, test=["covers80"], studies=["discover-table1"], dead=lambda track: track.track in gone)
    write_study(config, "discover-table1")
    demo, covers80 = made.rows("discover-table1")
    names = [f"{state}_{name}" for state in ("listed", "obtained") for name in ("works", "tracks", "versions", "hours")]
    assert [demo[name] for name in names] == ["10", "40", "4.0", "", "10", "37", "3.7", "1.85"]
    assert (demo["coverage"], demo["published_works"]) == ("0.925", "")
    assert (covers80["listed_hours"], covers80["tracks_minus_published"]) == ("8.0", "0.0")


def test_probes_find_the_planted_factors_and_not_absent_ones(made):
    write_study(made({"demo": (200, 4)}, studies=one("probes"), seeds=[0, 1], test=["demo:all"]), "probes")
    rows = {row["model"]: row for row in made.rows("probes")}
    base, clean = rows["CQTNet"], rows["CQTNet-Dis"]
    assert 36 <= int(base["probed_works"]) <= 44  # the train part's works are left out
    assert float(base["f0_r2"]) > 0.99 and float(base["timbre_accuracy"]) == 1
    assert float(clean["f0_r2"]) < 0.05
    assert float(clean["timbre_accuracy"]) < float(clean["timbre_majority"]) + 0.08
    for key in ("f0_r2", "timbre_accuracy"):
        assert float(clean[f"{key}_change_high"]) < 0 and float(clean[f"{key}_change_p"]) < 0.05


def test_a_set_too_small_to_probe_says_why(made):
    write_study(made({"demo": (20, 4)}, studies=one("probes")), "probes")
    assert {(row["f0_r2"], row["reason"]) for row in made.rows("probes")} == {
        ("", "a probe needs 20 tracks of 5 unseen works, and the test set has 8 of 2")
    }


def test_a_study_reads_the_queries_of_each_run_once(made, monkeypatch):
    config, paths, read_frame = made(studies=one("discover-table7"), seeds=[0, 1]), [], results.read_frame
    monkeypatch.setattr(results, "read_frame", lambda path: paths.append(path) or read_frame(path))
    write_study(config, "discover-table7")
    assert sorted(paths) == sorted(places.queries(run, holdout.name) for run, holdout in made.plan.evaluations)
