"""Which split each study trains and tests on."""

import pytest
import yaml

from csi.errors import CsiError
from csi.planning.plan import load_plan

STUDIES = [*(f"discover-table{number}" for number in (2, 4, 5, 6, 7)), "discover-figure5", "probes", "controls"]


@pytest.fixture
def planned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "split.csv").write_text("work,path,split\na,a.wav,train\nb,b.wav,test\n")
    (tmp_path / "plain.csv").write_text("work,path\na,a.wav\nb,b.wav\n")

    def plan(dataset, studies, **more):
        config = {"datasets": {"mine": dataset} | more.pop("datasets", {}), "train": "mine", "studies": studies}
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(config | more))
        return load_plan(None)

    return plan


def splits(plan, dataset="mine"):
    """Of everything that is read of a set, for training or for testing."""
    return {selection.split for selections in plan.needs[dataset].values() for selection in selections}


@pytest.mark.parametrize(
    ("dataset", "split"),
    [
        ({"kind": "shs100k", "split": "official"}, "official"),
        ({"kind": "shs100k", "split": "seen"}, "seen"),
        ({"kind": "discogs-vi"}, "official"),
        ({"kind": "manifest", "path": "split.csv"}, "official"),
        ({"kind": "manifest", "path": "split.csv", "split": "unseen"}, "unseen"),
    ],
)
def test_every_study_obeys_a_split_that_the_user_gave(planned, dataset, split):
    plan = planned(dataset, STUDIES)
    assert splits(plan) == {run.split for run in plan.runs.values() if run.train} == {split}
    cells = plan.studies["discover-table2"].cells
    assert len(cells) == len({cell.model for cell in cells}) == 8


def test_the_collection_and_a_set_that_is_only_tested_keep_their_own_splits(planned, tmp_path):
    (tmp_path / "own.yaml").write_text(
        "title: Own\nencoders: [cqtnet]\nscenarios: [{train: other}]\nrows: [{label: a}]"
    )
    others = {"other": {"kind": "manifest", "path": "plain.csv"}, "kept": {"kind": "manifest", "path": "split.csv"}}
    given = {"kind": "manifest", "path": "split.csv"}
    plan = planned(given, ["own.yaml", "discover-table3"], datasets=others, collection="kept")
    assert (splits(plan), splits(plan, "other"), splits(plan, "kept")) == ({"official"}, {"unseen"}, {"official"})


def test_an_entry_may_name_its_splits(planned):
    official = {"kind": "shs100k", "split": "official"}
    assert splits(planned(official, [{"name": "discover-table4", "split": "Unseen"}])) == {"unseen"}
    assert splits(planned(official, [{"name": "probes", "split": ["unseen", "seen"]}])) == {"unseen", "seen"}
    assert splits(planned({"kind": "shs100k"}, [{"name": "discover-table4", "split": "official"}])) == {"official"}
    with pytest.raises(CsiError, match=r"studies\[0\] asks for the split official, but mine has no split of its own"):
        planned({"kind": "demo"}, [{"name": "discover-table4", "split": "official"}])


def test_a_study_of_your_own_obeys_the_set_unless_it_names_a_split(planned, tmp_path):
    for scenario, split in ("{}", "official"), ("{split: seen}", "seen"):
        study = f"title: Own\nencoders: [cqtnet]\nscenarios: [{scenario}]\nrows: [{{label: a}}]"
        (tmp_path / "own.yaml").write_text(study)
        assert splits(planned({"kind": "shs100k", "split": "official"}, ["own.yaml"])) == {split}


def test_table_2_has_the_official_split_with_the_figures_of_the_papers_second_scenario(planned):
    cells = planned({"kind": "shs100k"}, ["discover-table2"]).studies["discover-table2"].cells
    published = {cell.split: cell.published for cell in cells if cell.model == "CQTNet"}
    assert published == {"unseen": (0.571, 0.573, 31.69), "seen": (), "official": (0.624, 0.340, 61.31)}
    assert splits(planned({"kind": "manifest", "path": "plain.csv"}, ["discover-table2"])) == {"unseen", "seen"}


def test_a_subset_is_not_compared_with_published_figures(planned):
    assert not any(cell.published for cell in planned({"kind": "shs100k", "works": 500}, STUDIES).cells)
