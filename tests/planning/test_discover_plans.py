"""The readings of DisCover, and the small study's confounds, as they are planned."""

import json
from collections import defaultdict
from dataclasses import dataclass, replace

import pytest
import yaml
from projects import ROOT, Project

from csi.corpus.rendering import rendered_path
from csi.corpus.sources import with_casts
from csi.corpus.splits import parts
from csi.corpus.tracks import Track
from csi.errors import CsiError
from csi.objectives import changed_settings, settings_of
from csi.objectives.discover import Settings
from csi.planning.names import run_name
from csi.planning.plan import load_plan
from csi.settings import Run, Source, Training, from_plain, to_json

CONFIGS = [ROOT / "config.yaml", *sorted((ROOT / "workflow/configs").glob("*.yaml"))]
TRACKS = [Track(f"w{work}-v{version}", f"w{work}", columns={"digest": "0"}) for work in range(30) for version in "abc"]


def plan(folder, **config):
    return load_plan(Project(folder, **config).folder / "config.yaml")


def test_no_kind_of_set_and_no_shipped_config_has_weights_of_its_own(tmp_path):
    [run] = plan(tmp_path, train="demo", models=["cqtnet-dis"]).runs.values()
    assert settings_of(run) == Settings()
    assert not [path.name for path in CONFIGS if "discover" in yaml.safe_load(path.read_text())]


def test_a_name_gives_the_reading_unless_it_is_the_default_and_a_file_always_does(tmp_path):
    models = ["cqtnet-dis", {"name": "printed", "encoder": "cqtnet-dis", "discover": {"reading": "Literal"}}]
    runs = plan(tmp_path, train="shs100k", models=models).runs
    plain, literal = runs
    assert plain == "cqtnet-dis.shs100k-official.seed0" and literal.startswith(f"{plain}.reading-literal.")
    stored = [json.loads(to_json(run)) for run in runs.values()]
    assert [each["objective_args"]["reading"] for each in stored] == ["balanced", "literal"]
    assert [from_plain(Run, each) for each in stored] == list(runs.values())


def test_a_setting_that_is_added_at_its_default_changes_no_name_and_no_state():
    @dataclass(frozen=True)
    class LaterTraining(Training):
        clipping: float = 0.0

    @dataclass(frozen=True)
    class LaterRun(Run):
        feature: str = "cqt"

    now = Run("cqtnet", training=Training(epochs=3))
    later = LaterRun("cqtnet", training=LaterTraining(epochs=3, threads=9))
    assert (run_name(later), changed_settings(later)) == (run_name(now), changed_settings(now))
    changed = [replace(later, feature="waveform"), replace(later, training=LaterTraining(epochs=3, clipping=1))]
    assert len(set(map(run_name, [now, *changed]))) == 3


@pytest.mark.parametrize("factor", ["timbre", "register"])
def test_a_confound_ties_one_factor_to_the_work_in_training_alone(tmp_path, factor):
    clean, confounded = with_casts(TRACKS, "independent"), with_casts(TRACKS, f"confound-{factor}")
    source, seeds = Source("demo", recast="independent"), defaultdict(set)
    for before, track, part in zip(clean, confounded, parts(TRACKS), strict=True):
        trained = part["unseen"] == "train"
        assert (rendered_path(tmp_path, source, before) != rendered_path(tmp_path, source, track)) == trained
        for name in ("timbre", "register"):
            seeds[track.work, trained and name == factor, name].add(track.columns[f"{name}_seed"])
    assert {(tied, len(each)) for (_, tied, _), each in seeds.items()} == {(True, 1), (False, 3)}


def test_a_confounded_base_is_compared_with_the_clean_one():
    large = load_plan(ROOT / "workflow/configs/large.yaml")
    cells = {(cell.train, cell.model): cell for cell in large.studies["confounds"].cells}
    assert len({cell.holdout for cell in cells.values()}) == 1
    assert not cells["lakh", "RingNet"].base
    for train in ("timbre-confound", "register-confound"):
        assert cells[train, "RingNet"].base == cells["lakh", "RingNet"].runs
        assert cells[train, "RingNet-Dis"].base == cells[train, "RingNet"].runs


def test_a_scenario_with_its_own_set_is_not_tested_on_the_configs_train_part(tmp_path):
    config = yaml.safe_load((ROOT / "workflow/configs/large.yaml").read_text()) | {"test": ["lakh"]}
    assert {cell.holdout.name for cell in plan(tmp_path, **config).cells} == {"lakh.unseen-test"}


@pytest.mark.parametrize(
    ("dataset", "config", "message"),
    [
        ({"kind": "covers80", "recast": "independent"}, {}, "recast means nothing"),
        ({"kind": "demo", "recast": "confound-timbre", "split": "seen"}, {}, "in the split unseen"),
        ({"kind": "midi", "recast": "independent"}, {"training": {"input": "notes"}}, "rendered audio alone"),
        ({"kind": "demo"}, {"studies": ["confounds"]}, "timbre-confound, which is not a data set"),
    ],
)
def test_a_confound_that_cannot_be_planted_is_refused(tmp_path, dataset, config, message):
    with pytest.raises(CsiError, match=message):
        plan(tmp_path, datasets={"set": dataset}, train="set", models=["cqtnet"], **config)


def test_the_study_of_singers_takes_any_manifest_with_that_column(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "data").mkdir()
    (tmp_path / "data/singers.csv").write_text("work;path;Singer\na;a.wav;1\n")
    planned = load_plan(ROOT / "workflow/configs/singers.yaml")
    trained = [run for run in planned.runs.values() if run.trains]
    assert len(trained) == (2 * 6 + 2 * 4) * 3 * 3  # rows, folds and seeds: the config's models are among the rows
    for name, holdout in planned.evaluations:
        assert planned.runs[name].split in (None, holdout.selection.split) and holdout.selection.part == "test"
