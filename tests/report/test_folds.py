"""Cross-validation and probes on labels, from a config to its tables."""

import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.stats import ttest_rel

from csi.cli import project
from csi.errors import CsiError
from csi.planning import places
from csi.planning.cluster.narration import scores_to_show
from csi.planning.forecast import forecast
from csi.planning.plan import load_plan
from csi.report.excerpts import write_excerpts
from csi.report.overview import write_chart
from csi.report.steps import write_study, write_tables

HUMS = {"kind": "manifest", "path": "hums.csv", "folds": 3}
PAIR = [{"label": "{encoder}"}, {"label": "{encoder}-Dis", "objective": "discover"}]


@pytest.fixture(autouse=True)
def manifest(made):
    (made.folder / "hums.csv").write_text("work,path,Singer,sex,age\na,a.wav,1,F,30\n")


def folded(made, sizes=(30, 4), **config):
    config = {"datasets": {"hums": HUMS}, "train": "hums", "models": ["2dfm", "cqtnet", "cqtnet-dis"]} | config
    return made(dict.fromkeys(config["datasets"], sizes), **config)


def precisions(pattern):
    return pd.concat(map(pd.read_csv, sorted(places.RESULTS.glob(f"runs/{pattern}/queries.csv"))))


def test_tables_pool_the_folds_and_test_the_difference_over_all_works(made, undrawn):
    config = folded(made, evaluation={"audit": "sex", "query_seconds": [10]})
    write_tables(config, ["scores", "differences", "audit"])
    write_excerpts(config)
    assert sorted(row["split"] for row in made.rows("scores")) == sorted(["fold1", "fold2", "fold3"] * 3)
    base, clean = (precisions(f"{name}.hums-fold?.*/hums.fold?-test") for name in ("cqtnet", "cqtnet-dis"))
    assert len(base) == base["track"].nunique() == 120
    *_, row = rows = made.rows("differences")
    assert len(rows) == 3 and row["works"] == "30" and len(row["runs"].split()) == 3
    assert float(row["against_map"]) == pytest.approx(base["ap"].mean())
    expected = ttest_rel(*(each.groupby("work")["ap"].mean() for each in (clean, base)))
    assert [float(row[f"difference_{key}"]) for key in ("low", "high", "p")] == pytest.approx(
        [*expected.confidence_interval(), expected.pvalue]
    )
    assert sum(int(row["queries"]) for row in made.rows("audit")) == 3 * 120
    assert {row["queries"] for row in made.rows("excerpts")} == {"120"}


def test_on_another_set_the_folds_are_averaged_and_its_works_count_once(made):
    study = made.study("pair", title="Pair", encoders=["cqtnet"], rows=PAIR)
    write_study(folded(made, test=["covers80"], studies=[study], models=[]), "pair")
    base, _ = made.rows("pair")
    assert (base["split"], base["query_works"], base["tracks"]) == ("3-fold", "100", "400")
    assert float(base["map"]) == pytest.approx(precisions("cqtnet.hums-fold?.*/covers80.all")["ap"].mean())


def test_a_set_with_the_same_folds_is_tested_fold_by_fold(made):
    folded(
        made, (6, 4), datasets={"hums": HUMS | {"disjoint": ["singer"]}, "any": HUMS}, test=["any"], models=["cqtnet"]
    )
    tested = [(made.plan.runs[run].split, holdout.name) for run, holdout in made.plan.evaluations]
    assert tested == [(fold, f"any.{fold}-test") for fold in ("fold1", "fold2", "fold3")]


def test_probes_take_columns_and_give_their_chance(made):
    study = made.study("p", title="P", kind="probes", encoders=["cqtnet"], rows=PAIR, probes=["Sex", "age", "singer"])
    write_study(folded(made, (60, 4), studies=[study], models=[], seeds=[0, 1]), "p")
    assert set(made.plan.needs["hums"]) == {"cqt", "f0", "timbre"} and "f0_r2" not in made.rows("p")[0]
    base, clean = (
        {key: float(row[key] or "nan") for key in row if "_r2" in key or "_acc" in key} for row in made.rows("p")
    )
    assert base["age_r2"] > 0.99 and base["sex_accuracy"] == 1 and base["age_r2_chance"] == 0
    assert 0.5 < base["sex_accuracy_chance"] < 0.6 and base["singer_accuracy_chance"] == 0.25
    assert base["singer_accuracy_low"] < 0.25  # nothing in the embeddings tells of it
    assert clean["sex_accuracy_low"] < clean["sex_accuracy_chance"]
    assert clean["sex_accuracy_change_high"] < 0 and clean["age_r2_change_high"] < 0
    base, clean = made.rows("p")
    assert base["probed_tracks"] == "240"
    assert float(clean["gain"]) == pytest.approx(float(clean["map"]) - float(base["map"]))


def test_a_confound_is_compared_with_the_set_that_the_scenario_names(made):
    design = HUMS | {"disjoint": "Singer"}
    sets = {"hums": design, "tied": design | {"confound": "singer"}, "free": design | {"spread": "singer"}}
    study = made.study("c", title="C", encoders=["cqtnet"], rows=PAIR, scenarios=[{"train": "tied", "against": "free"}])
    config = folded(made, (12, 12), datasets=sets, studies=[study], models=[])
    write_study(config, "c")
    write_tables(config, ["coverage"])
    base, clean = made.rows("c")
    assert [name.split(".")[1] for name in base["base_runs"].split()] == ["free-fold1", "free-fold2", "free-fold3"]
    assert clean["base_runs"] == base["runs"] and base["tracks"] == "48"
    assert "as trained on free." in base["notes"] and "as trained on" not in clean["notes"]
    assert "the fold1 split leaves out 64 of 144 tracks, and has 64 in train, 16 in test" in made.text("coverage")


def test_a_report_during_the_run_waits_for_every_fold(made, undrawn):
    folded(made, seeds=[0, 1], studies=[made.study("pair", title="Pair", encoders=["cqtnet"], rows=PAIR)])
    for pattern in ("cqtnet.hums-fold2.seed0*", "cqtnet-dis.hums-fold3.*"):
        for folder in places.RESULTS.glob(f"runs/{pattern}"):
            shutil.rmtree(folder)
    project.report(None, None, as_json=True)
    base, clean = made.rows("pair")
    assert (base["seeds"], base["finished"], base["tracks"], clean["reason"]) == ("1", "False", "120", "not finished")
    assert np.isfinite(float(base["map"])) and [row["model"] for row in made.rows("differences")] == ["cqtnet"]


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({"discover": {"factors": ["f0", "singr"]}}, "factors names singr, but no track has .* Did you mean singer"),
        ({"discover": {"factors": ["timber"]}}, "Did you mean timbre"),
        ({"studies": [{"name": "probes", "probes": "year"}]}, r"studies\[0\].probes names year"),
        ({"studies": [{"name": "controls", "probes": "sex"}]}, "probes is for a study of that kind"),
        ({"datasets": {"hums": HUMS | {"disjoint": ["year"]}}}, "datasets.hums.disjoint names year"),
        ({"datasets": {"hums": HUMS | {"split": "seen"}}}, "folds take the place of a `split`"),
        ({"test": ["hums:val"]}, "folds have no val part"),
        ({"datasets": {"hums": HUMS, "two": HUMS | {"folds": 2}}, "studies": ["other.yaml"]}, "different folds"),
    ],
)
def test_a_mistake_stops_the_run_before_any_job(made, config, said):
    made.study("other", title="O", encoders=["cqtnet"], rows=PAIR, scenarios=[{"train": "two"}])
    file = made.folder / "config.yaml"
    file.write_text(yaml.safe_dump({"datasets": {"hums": HUMS}, "train": "hums", "models": ["cqtnet-dis"]} | config))
    with pytest.raises(CsiError, match=said):
        load_plan(file)


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({"discover": {"factors": ["age"]}}, "The column age has '30s'"),
        ({"discover": {"factors": ["sex"]}}, "The column sex has fewer than two values"),
        ({"studies": [{"name": "probes", "probes": "age"}]}, "The column age has '30s'"),
        ({"discover": {"factors": ["age:category"]}, "studies": [{"name": "probes", "probes": "sex"}]}, None),
    ],
)
def test_check_finds_a_label_that_a_job_would_refuse(made, config, said):
    rows = [f"{number // 2},{number}.wav,F,{number or '30s'}" for number in range(12)]
    (made.folder / "hums.csv").write_text("\n".join(["work,path,sex,age", *rows]))
    for number in range(12):
        (made.folder / f"{number}.wav").write_text(str(number))
    file = made.folder / "config.yaml"
    file.write_text(yaml.safe_dump({"datasets": {"hums": HUMS}, "train": "hums", "models": ["cqtnet-dis"]} | config))
    stops = [each["problem"] for each in forecast(load_plan(file))["problems"] if each["stops_the_run"]]
    assert [each[: len(said)] for each in stops] == ([said] if said else [])


def test_a_run_ends_with_one_line_for_a_model_over_its_folds_and_seeds(made):
    config = folded(made, seeds=[0, 1])
    write_tables(config, ["scores", "differences"])
    write_chart(config)
    _, *lines = scores_to_show(places.table("scores")[1], places.figure("scores")[2]).splitlines()
    assert [line.split()[0] for line in lines] == ["2dfm", "cqtnet", "cqtnet-dis"]
    pair = made.rows("differences")[0]
    assert f"{float(pair['against_map']):.3f}" in lines[0] and f"{float(pair['map']):.3f}" in lines[1]
