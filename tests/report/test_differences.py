import itertools

import numpy as np
import pytest
from scipy.stats import ttest_rel

from csi.planning import places
from csi.report.projection import panel
from csi.report.results import Results
from csi.report.steps import write_study, write_tables
from csi.report.tables import read_table


def work_means(made, run):
    return np.reshape([float(row["ap"]) for row in made.read(places.queries(run, "demo.unseen-test"))], (-1, 4)).mean(1)


def test_one_seed_gives_scipys_paired_test_for_every_pair(made):
    write_tables(made(models=["2dfm", "cqtnet-dis", made.outside("theirs")]), ["differences"])
    rows = made.rows("differences")
    pairs = [("cqtnet-dis", "2dfm"), ("theirs", "2dfm"), ("theirs", "cqtnet-dis")]
    assert [(row["model"], row["against"]) for row in rows] == pairs
    for row in rows:
        own, other = work_means(made, row["runs"]), work_means(made, row["against_runs"])
        expected = ttest_rel(own, other)
        found = [float(row[f"difference{end}"]) for end in ("", "_low", "_high", "_p")]
        assert found == pytest.approx([(own - other).mean(), *expected.confidence_interval(), expected.pvalue])
    for caution in ("There is one seed", "No p is corrected", "Synthetic data", "count as one seed"):
        assert caution in made.text("differences")
    assert "flatters" not in made.text("differences")


@pytest.mark.parametrize(("count", "shown"), [(6, 15), (7, 6)])
def test_readers_see_all_pairs_of_a_few_models_and_programs_all_of_any(made, count, shown):
    sweep = {"name": "mine", "encoder": "cqtnet", "sweep": {"training.epochs": list(range(1, count + 1))}}
    write_tables(made({"demo": (20, 4)}, models=[sweep]), ["differences"])
    names = [f"mine (epochs {epochs})" for epochs in range(1, count + 1)]
    assert [(row["against"], row["model"]) for row in made.rows("differences")] == [*itertools.combinations(names, 2)]
    assert len(made.shown("differences")) == shown
    assert "flatters the winner" in made.text("differences") and "only 2, too few" in made.text("differences")


def test_a_sweep_scored_on_validation_alone_gets_no_warning(made):
    sweep = {"name": "mine", "encoder": "cqtnet", "sweep": {"training.epochs": [1, 2]}}
    write_tables(made(models=[sweep], test=["demo:val"], seeds=[0, 1]), ["differences"])
    assert "flatters" not in made.text("differences") and "one seed" not in made.text("differences")


def test_a_model_that_lacks_a_test_set_is_compared_on_the_others(made):
    write_tables(
        made({"covers80": (10, 2)}, models=["2dfm", made.outside("theirs")], test=["covers80", "demo"]), ["differences"]
    )
    assert [row["test"] for row in made.rows("differences")] == ["demo"]
    assert "theirs is not scored on covers80" in made.text("differences")


def test_only_a_trained_model_is_listed_as_trained(made):
    control = {"name": "control", "encoder": "cqtnet", "training": {"epochs": 0}}
    rows = [{"label": "2DFM", "encoder": "2dfm"}, {"label": "Untrained", "training": {"epochs": 0}}, {"label": "Base"}]
    studies = [made.study("probes", title="Probes", kind="probes", encoders=["cqtnet"], rows=rows)]
    models = ["2dfm", "starter", control, made.outside("theirs"), "cqtnet"]
    config = made(models=models, studies=studies, evaluation={"audit": "seconds"})
    write_tables(config, ["scores"])
    write_tables(config, ["audit"])
    write_study(config, "probes")
    trained = "demo (synthetic), unseen split"
    mixed = ["none", "pretrained", "none", "unknown", trained]
    for name, expected in {"scores": mixed, "audit": mixed, "probes": ["none", "none", trained]}.items():
        [shown] = read_table(name)["subtables"]
        assert shown["caption"].startswith("Tested on demo")
        assert [row["Training"] for row in made.shown(name)] == expected
        assert [row["train"] for row in made.rows(name)] == ["demo" if each == trained else "" for each in expected]
    assert [row["train_synthetic"] for row in made.rows("scores")] == ["False", "True", "False", "", "True"]


def test_a_study_names_and_groups_its_rows_by_their_base(made):
    bases = [{"name": name, "encoder": "cqtnet", "objective": name} for name in ("triplet", "contrastive")]
    rows = [{"label": "Alone"}, {"label": "With DisCover", "objective": "discover"}]
    write_study(
        made(models=bases, studies=[made.study("on", title="On", base=["triplet", "contrastive"], rows=rows)]), "on"
    )
    [shown] = read_table("on")["subtables"]
    assert shown["caption"].startswith("Trained on demo") and "Training" not in made.shown("on")[0]
    expected = [(base["name"], row["label"]) for base in bases for row in rows]
    assert [(row["Base"], row["Model"]) for row in made.shown("on")] == expected
    assert [isinstance(row["MAP"], list) for row in made.shown("on")] == [False, True] * 2


def test_qmax_gives_its_reason_for_having_no_probe_or_projection(made):
    rows = [{"label": "Qmax", "encoder": "qmax"}]
    config = made(studies=[made.study(kind, title=kind, kind=kind, rows=rows) for kind in ("probes", "projection")])
    write_study(config, "probes")
    [row], planned = made.rows("probes"), made.plan.studies["projection"]
    assert "Qmax has no embeddings" in row["reason"] and not row["train"]
    assert "Qmax has no embeddings" in panel(Results(made.plan), planned.study, planned.cells[0]).note
