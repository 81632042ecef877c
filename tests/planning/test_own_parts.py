"""A user's objective, augmentation and arguments; sweeps; DisCover on any objective; a study on any base."""

import json
import re
import sys

import numpy as np
import pytest
import torch
import yaml
from projects import TINY
from toys import toy_shards, tune_folder

from csi.errors import CsiError
from csi.models.files import read_model
from csi.objectives import settings_of, task_of
from csi.planning.forecast import forecast
from csi.planning.plan import load_plan
from csi.settings import Component, Run, from_plain, to_json
from csi.training.covers import train

PARTS = """import torch
from torch import nn


class Net(nn.Module):
    test_frames = 4

    def __init__(self, size, note=None):
        super().__init__()
        self.layer = nn.Conv1d(84, size, 3)

    def forward(self, cqt):
        return self.layer(cqt).mean(2)


class Loss(nn.Module):
    def __init__(self, size, works, floor=0.0):
        super().__init__()
        self.centres, self.floor = nn.Parameter(torch.zeros(works, size)), floor

    def forward(self, embeddings, works):
        pull = (embeddings - self.centres[works]).square().mean()
        return {"task": self.floor + pull, "alignment": 0 * pull}


class Louder(nn.Module):
    def __init__(self, gain):
        super().__init__()
        self.gain = gain

    def forward(self, cqt):
        return cqt * self.gain
"""
OWN = {"encoder": "parts:Net", "encoder_args": {"size": 5}, "objective": "parts:Loss"}
OWN |= {"augmentation": "parts:Louder", "augmentation_args": {"gain": 1}}


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def planned(*models, code=PARTS, **config):
        sys.modules.pop("parts", None)
        (tmp_path / "parts.py").write_text(code)
        config = {"train": "demo", "training": TINY | {"batch_size": 8}, "models": list(models)} | config
        (tmp_path / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        return load_plan(None)

    yield planned
    sys.modules.pop("parts", None)


def only_run(plan):
    [run] = plan.runs.values()
    return run


def trained(run, folder):
    """As a job does, from the settings as text. It gives each epoch's losses."""
    train(
        from_plain(Run, json.loads(to_json(run))), folder, folder.parent / "catalogue.jsonl", folder.parent / "features"
    )
    return json.loads((folder / "training.json").read_text())["history"]


def test_each_part_gets_its_arguments_and_is_used(plan, tmp_path):
    toy_shards(tmp_path)
    plain = trained(only_run(plan(OWN)), tmp_path / "plain")
    raised = trained(only_run(plan(OWN | {"objective_args": {"floor": "1e2"}})), tmp_path / "raised")
    louder = trained(only_run(plan(OWN | {"augmentation_args": {"gain": 50}})), tmp_path / "louder")
    assert raised[0]["task"] == pytest.approx(100 + plain[0]["task"])
    assert louder[0]["task"] > 100 * plain[0]["task"]
    assert torch.load(tmp_path / "plain/state.pt")["task"]["objective"]["heads.loss.centres"].any()
    assert read_model(tmp_path / "plain").size == 5
    tuned = only_run(plan({"init": "raised"}))
    assert (tuned.encoder_args, tuned.objective, tuned.objective_args) == ({"size": 5}, "parts:Loss", {"floor": 100})


def test_discover_on_a_users_objective_keeps_the_terms_of_both(plan, tmp_path):
    toy_shards(tmp_path)
    [first, _] = trained(only_run(plan(OWN | {"discover": {"factors": ["f0"]}})), tmp_path / "run")
    assert first["task_alignment"] == 0 and first["alignment"] > 0 and "information_f0" in first
    assert only_run(plan({"init": "run"})).task == Component("parts:Loss")


def test_every_argument_and_edit_makes_a_run_with_a_safe_name(plan):
    notes = ["../../x y", "../../x-y", "Kind", "kind", "長" * 300, [1, 2], {"kind": "A"}, None, 0.1234567, 0.1234568]
    entries = [OWN | {"encoder_args": {"size": 5, "note": note}} for note in notes]
    entries += [OWN, OWN | {"objective_args": {"floor": 1}}, OWN | {"augmentation_args": {"gain": 2}}]
    plans = [*map(plan, entries), plan(OWN, code=PARTS + "# edited")]
    names = {name for each in plans for name in each.runs}
    assert len(names) == len(plans)
    assert all(len(name) < 200 and name.isascii() and not set(name) & set("/ ") for name in names)
    assert [only_run(each).encoder_args["note"] for each in plans[: len(notes)]] == notes


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("class Loss", "class Los", "The objective parts:Loss cannot be imported"),
        ("Loss(nn.Module)", "Loss", "The objective parts:Loss must be a subclass"),
        ("floor=0.0", "floor", "objective_args: missing a required argument: 'floor'"),
        ("[works])", "[works + 99])", r"The objective parts:Loss fails.*IndexError.*\(parts.py, line 22\)"),
        (".square().mean()", ".square()", "must return a tensor of one number"),
        ('"task"', '"main"', "main term is called task"),
        ("(embeddings - ", "(embeddings.detach() - ", "cannot teach"),
        ("self.floor + pull", "pull / 0", "not finite"),
        ("class Loss(nn.Module):", "class Loss(nn.Module):\n    versions = 3", "asks for 3 versions"),
        ("self, gain", "self, gian", "augmentation_args: missing a required argument: 'gian'"),
        ("cqt * self.gain", "cqt[:, :12]", r"The augmentation parts:Louder turns \(3, 84, 8\) into \(3, 12, 8\)"),
        ("cqt * self.gain", "cqt / 0", "The augmentation parts:Louder gives values that are not finite"),
        ("cqt * self.gain", "cqt.nope", r"The augmentation parts:Louder fails.*line 32"),
        ("cqt * self.gain", "cqt[:, :, :2]", r"fails on the \(3, 84, 2\) that parts:Louder gives"),
    ],
)
def test_check_names_the_mistake_in_a_part(plan, right, wrong, message):
    assert not forecast(plan(OWN))["problems"]
    [found] = forecast(plan(OWN, code=PARTS.replace(right, wrong)))["problems"]
    assert found["stops_the_run"]
    assert re.search(message, found["problem"]), found


def test_a_sweep_is_a_model_for_each_combination(plan):
    sweep = {"objective_args.temperature": [0.07, 0.2], "training.learning_rate": ["1e-3", 0.01]}
    found = plan({"name": "a", "encoder": "ringnet", "objective": "contrastive", "sweep": sweep})
    runs = {cell.model: found.runs[cell.runs[0]] for cell in found.scores}
    assert {name: (settings_of(run).temperature, run.training.learning_rate) for name, run in runs.items()} == {
        f"a (temperature {t}, learning_rate {rate})": (t, rate) for t in (0.07, 0.2) for rate in (0.001, 0.01)
    }
    unswept = plan({"encoder": "ringnet", "objective": "contrastive", "training": {"learning_rate": 0.01}})
    assert unswept.runs.keys() < found.runs.keys()


@pytest.mark.parametrize(
    "entry",
    [
        "RingNet-CLEWS-dis",
        {"encoder": "ringnet-dis", "objective": "clews"},
        {"encoder": "ringnet-clews", "objective": "discover"},
        {"encoder": "ringnet", "objective": "clews", "discover": True},
        {"encoder": "ringnet", "objective": "clews", "discover": {}},
        {"encoder": "ringnet", "objective": "clews", "discover": {"gadm": True}, "objective_args": {"gamma": 5}},
    ],
)
def test_the_ways_to_add_discover_give_one_run(plan, entry):
    found = plan(entry, discover={"clusters": 7})
    run = only_run(found)
    assert found.scores[0].model.lower() == "ringnet-clews-dis"
    assert (task_of(run).objective, settings_of(run).clusters) == ("clews", 7)
    assert found.runs == plan("ringnet-clews-dis", discover={"clusters": 7}).runs
    assert sorted(found.needs["demo"]) == ["cqt", "f0", "timbre"]


def test_a_study_builds_its_rows_on_a_model(plan):
    base = OWN | {"name": "mine", "training": {"epochs": 3}, "sweep": {"objective_args.floor": [1, 2]}}
    found = plan(base, studies=[{"name": "controls", "base": "mine"}])
    for floor, own in zip((1, 2), found.scores, strict=True):
        cells = {cell.model: cell for cell in found.studies["controls"].cells if cell.title == own.model}
        assert cells[own.model].runs == own.runs and len(cells) == 7
        assert all(cell.base == own.runs for name, cell in cells.items() if name != own.model)
        assert task_of(found.runs[cells[f"{own.model}-Dis"].runs[0]]).objective_args == {"floor": floor}
        untrained = found.runs[cells["Untrained"].runs[0]]
        assert (untrained.training.epochs, untrained.encoder_args) == (0, {"size": 5})
        assert found.runs[cells["Masking and stretching"].runs[0]].training.epochs == 3


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"objective": "tripplet"}, "Did you mean triplet"),
        ({"objective": "absent:Loss"}, r"models\[0\].objective: there is no module absent"),
        ({"encoder": "ringnet-clews", "objective": "triplet"}, "names two objectives"),
        ({"objective": "triplet", "objective_args": {"margn": 1}}, "objective_args.margn is not a setting"),
        ({"objective": "triplet", "triplet": {"versions": 3}}, "versions must be even"),
        ({"objective": "clews", "training": {"batch_size": 6}}, "batch_size must be at least 8"),
        ({"objective": "contrastive", "contrastive": {"temperature": 0}}, "temperature must be from"),
        ({"objective_args": {"margin": 1}}, "classification takes none"),
        ({"encoder_args": {"depth": 1}}, "for an encoder of your own"),
        ({"augmentation_args": {"gain": 1}}, "without an `augmentation`"),
        ({"augmentation": "masking"}, "training.augment"),
        ({"sweep": {"epochs": [1, 2]}}, "cannot vary epochs"),
        ({"sweep": {"training.epoch": [1, 2]}}, "Did you mean epochs"),
        ({"sweep": {"training.epochs": [1, 1]}}, "each of them once"),
        ({"sweep": {"training.epochs": 1}}, "must be a list"),
        ({"sweep": {f"encoder_args.a{n}": list(range(9)) for n in range(9)}}, "387,420,489 combinations"),
        ({"objective": "triplet", "objective_args": {"margin": 3}, "sweep": {"triplet.margin": [1]}}, "sets both"),
        ({"kind": "distances"}, "without `results`"),
        ({"name": "theirs", "results": {"demo": "parts.py"}}, "encoder means nothing beside `results`"),
    ],
)
def test_a_mistaken_entry_is_named(plan, entry, message):
    with pytest.raises(CsiError, match=message):
        plan({"encoder": "ringnet"} | entry)


def test_outside_results_are_a_row_where_they_have_a_file(plan):
    theirs = {"name": "Their/System", "results": {"demo": "parts.py"}, "kind": "Distances"}
    found = plan(theirs, test=["demo", "covers80"])
    assert [cell.test for cell in found.scores] == ["demo"]
    assert found.omitted == ["Their/System is not scored on covers80: its `results` has no file for that set."]
    for results, message in ({"dmeo": "parts.py"}, "Did you mean demo"), ({"demo": "gone.npy"}, "no file.*gone.npy"):
        with pytest.raises(CsiError, match=message):
            plan(theirs | {"results": results})
    with pytest.raises(CsiError, match="nothing can be trained"):
        plan(theirs, studies=[{"name": "controls", "base": "Their/System"}])


def test_check_reads_outside_results(plan, tmp_path):
    tune_folder(tmp_path / "songs", range(3), seconds=1)
    config = {"datasets": {"mine": {"kind": "folder", "path": "songs"}}, "train": None, "test": "mine"}
    for rows, mistakes in (6, 0), (5, 1):
        np.save("theirs.npy", np.random.default_rng(0).random((rows, 3)))
        found = forecast(plan({"name": "theirs", "results": {"mine": "theirs.npy"}}, **config))["problems"]
        assert [each["stops_the_run"] and "theirs.npy" in each["problem"] for each in found] == [True] * mistakes


def test_a_row_may_put_classification_in_the_place_of_the_bases_objective(plan, tmp_path):
    rows = [{"label": "Own"}, {"label": "Classified", "objective": "classification"}]
    (tmp_path / "s.yaml").write_text(yaml.safe_dump({"title": "S", "base": "ringnet-clews", "rows": rows}))
    found = plan("ringnet-clews", studies=["s.yaml"])
    assert [found.runs[cell.runs[0]].objective for cell in found.studies["s"].cells] == ["clews", "classification"]
    for base in ("ringnet-dis", "ringnet-clews-dis"):
        with pytest.raises(CsiError, match="the study adds discover"):
            plan(base, studies=[{"name": "discover-table4", "base": base}])


def test_check_names_the_value_of_a_sweep_that_fails(plan):
    [found] = forecast(plan(OWN | {"name": "a", "sweep": {"objective_args.floor": [1, "high"]}}))["problems"]
    assert found["problem"].endswith("In: a (floor high).")


def test_check_opens_outside_results_before_their_set_is_listed(plan):
    [found] = forecast(plan({"name": "theirs", "results": {"demo": "parts.py"}}))["problems"]
    assert found["stops_the_run"] and "parts.py" in found["problem"]


def test_only_a_models_own_blocks_are_kept_as_typed(plan, tmp_path):
    row = {"label": "1e-3", "encoder": "parts:Net", "encoder_args": {"size": 5, "note": "1e-3"}}
    (tmp_path / "s.yaml").write_text(yaml.safe_dump({"title": "S", "rows": [row]}))
    found = plan(datasets={"results": {"kind": "Demo", "training": None}}, train="results", studies=["s.yaml"])
    [cell] = found.studies["s"].cells
    assert (cell.model, found.runs[cell.runs[0]].encoder_args["note"]) == ("1e-3", 0.001)
