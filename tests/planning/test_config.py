import json
from pathlib import Path

import pytest

from csi.cli import project
from csi.errors import CsiError
from csi.planning.plan import load_plan
from csi.planning.schema import Config
from csi.settings import Run, Selection, Training, from_plain, to_json


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "songs").mkdir()

    def load(text):
        Path("config.yaml").write_text(text)
        return load_plan(None)

    return load


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trian: demo", "trian is not a setting. Did you mean train?"),
        ("train: dmeo", "train names dmeo.*Did you mean demo"),
        ("train: demo\ntrain: covers80", "line 2: train is given twice"),
        ("train: demo\n\tseeds: [1]", "line 2"),
        ("train:\xa0demo\nseeds: [1]", "Line 1 has a no-break space"),
        ("train: a\ndatasets: {a: 'https://me:secret@host/x'}", "not 'https://host/x'"),
        ("models: [2dfm]", "test is missing"),
        ("train: a\ndatasets: {a: {kind: folder, path: ''}}", "datasets.a.path is missing"),
        ("test: [demo]", "train is missing, and cqtnet has to be trained"),
        ("train: demo\ntest: [demo:valid]", "part must be"),
        ("train: demo\nseeds: [1, 1]", "seeds must list different"),
        ("train: demo\nmodels: [cqtnett]", r"models\[0\].encoder.*Did you mean cqtnet"),
        ("train: demo\nmodels: [2dfm-dis]", "learns nothing"),
        ("train: demo\nmodels: [cqtnet, cqtnet]", "two models are called cqtnet"),
        ("train: demo\nmodels: ['absent.nets:Net']", "no module absent.nets"),
        ("train: demo\nmodels: [{encoder: cqtnet, init: nowhere}]", r"models\[0\].init"),
        ("train: demo\nmodels: [{encoder: cqtnet, triplet: {margin: 2}}]", "no effect unless"),
        ("train: demo\nmodels: [{encoder: cqtnet-dis, discover: {mask_ratio: 2}}]", r"\[0\].discover.mask_ratio must"),
        ("train: demo\nmodels: [{encoder: cqtnet, trainig: {}}]", r"models\[0\].trainig.*Did you mean training"),
        ("train: demo\ntraining: {batch_size: 0}", "training.batch_size must be at least 2"),
        ("train: demo\ntraining: {epochs: many}", "training.epochs must be a valid integer, not 'many'"),
        ("train: demo\ntraining: {epochs: yes}", "training.epochs must be a number"),
        ("train: demo\ntraining: {learning_rate: .nan}", "training.learning_rate"),
        ("train: demo\ntraining: {device: gpu}", "training.device"),
        ("train: demo\ntraining: {crops: [100]}", "cqtnet needs 172"),
        ("train: demo\nfeatures: {cqt: fats}", "features.cqt must be 'fast', 'librosa' or 'nnaudio'"),
        ("train: demo\nfeatures: {max_lost: 5}", "features.max_lost must be from 0 to 1"),
        ("train: demo\ndownload: {options: [--no-such-flag]}", "download.options"),
        ("train: demo\nstudies: [discover-table9]", "no study discover-table9"),
        ("train: a\ndatasets: {a: {kind: foldr}}", "datasets.a.kind.*Did you mean folder"),
        ("train: a\ndatasets: {a: {kind: folder}}", "datasets.a.path is missing"),
        ("train: a\ndatasets: {a: {kind: folder, pth: x}}", "datasets.a.pth.*Did you mean path"),
        ("train: a\ndatasets: {a: {kind: folder, path: absent}}", "datasets.a.path.*does not exist"),
        ("train: a\ndatasets: {a: {kind: folder, path: songs, split: official}}", "no split of its own"),
        ("train: a\ndatasets: {a: {kind: folder, path: songs, works: 3}}", "datasets.a.works means nothing"),
        ("train: a\ndatasets: {a: {kind: demo, exclude: [a]}}", "cannot exclude each other"),
        ("train: a\ndatasets: {a: {kind: npy, path: songs}}", "needs f0 and timbre, so it cannot train on a"),
        ("train: ../a\ndatasets: {../a: {kind: demo}}", "names folders"),
    ],
)
def test_a_mistake_names_its_file_and_key(plan, text, message):
    with pytest.raises(CsiError, match=rf"^config\.yaml.*{message}"):
        plan(text)


def test_short_forms_and_blanks_equal_the_long_form(plan):
    long = "train: demo\ntest: [demo]\nmodels: [{name: cqtnet-dis, encoder: cqtnet, objective: discover, init: null}]"
    short = "\ufefftrain: demo\r\ntest: demo\r\nmodels: cqtnet-dis\r\ntraining:\r\nseeds: 0\r\n"
    assert plan(short).scores == plan(long).scores


def test_choices_take_any_case_and_numbers_may_be_quoted(plan):
    text = "train: A\ndatasets: {A: {kind: %s}}\nfeatures: {cqt: %s}\ntraining: {epochs: %s, device: %s}"
    assert plan(text % ("Demo", "nnAudio", "'3'", "CPU")).runs == plan(text % ("demo", "nnaudio", 3, "cpu")).runs


def test_the_models_training_beats_the_data_sets_which_beats_the_configs(plan):
    [run] = plan("""
datasets: {a: {kind: folder, path: songs, training: {width: 0.5, epochs: 2}}}
train: a
training: {width: 2, epochs: 3, learning_rate: 1e-3}
models: [{encoder: cqtnet, training: {epochs: 1}}]
""").runs.values()
    assert run.training == Training(epochs=1, width=0.5, learning_rate=0.001)
    assert from_plain(Run, json.loads(to_json(run))) == run


def test_runs_are_named_from_what_decides_their_weights(plan):
    found = plan("""
train: shs100k
features: {f0: reference}
models:
  - cqtnet
  - {name: on-cpu, encoder: cqtnet, training: {device: cpu}}
  - {name: a, encoder: cqtnet-dis, discover: {gadm: false, factors: [timbre]}}
  - {name: b, encoder: cqtnet-dis, discover: {gadm: false, factors: [timbre], distance: cosine}}
""")
    plain, ablated = found.runs
    assert plain == "cqtnet.shs100k-official.seed0"
    assert ablated.startswith("cqtnet-dis.shs100k-official.seed0.factors-timbre_no-gadm.")
    assert found.needs["shs100k"].keys() == {"cqt", "timbre"}
    assert found.wanted("shs100k", "timbre") == [Selection("official", "train")]


def test_a_test_set_is_its_test_part_if_it_has_one(plan):
    found = plan("train: demo\ntest: [demo, demo:val, demo:all, covers80, shs100k]\nmodels: [2dfm]")
    expected = ["demo.unseen-test", "demo.unseen-val", "demo.all", "covers80.all", "shs100k.official-test"]
    assert list(found.holdouts) == expected
    assert from_plain(Config, json.loads(to_json(found.config))) == found.config


def test_editing_a_users_encoder_makes_a_new_run(plan):
    names = []
    for text in ("class Net: ...", "class Net: pass"):
        Path("my_nets.py").write_text(text)
        names += plan("train: demo\nmodels: ['my_nets:Net-dis']").runs
    assert names[0] != names[1]
    assert names[0].startswith("Net-dis.demo-unseen")


def aliased(levels, copies):
    """Each level lists the one before it so many times."""
    return "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * copies}]\n" for n in range(levels))


UNWALKABLE = {
    "lists": ("seeds: " + "[" * 5_000 + "]" * 5_000, "nested more than"),
    "keys": ("training: " + "{a: " * 5_000 + "}" * 5_000, "nested more than"),
    "chain": (aliased(5_000, 1), "nested more than"),
    "loop": ("seeds: &a [*a]", "alias stands within"),
    "bomb": (aliased(12, 10), "over 1,000,000 characters"),
    "date": ("train: 2024-13-01", "no valid timestamp"),
    "tag": ("train: !!map [a]", "expected a mapping"),
}


@pytest.mark.parametrize("case", UNWALKABLE)
def test_yaml_that_cannot_be_walked_is_named_wherever_it_is_read(plan, case, monkeypatch):
    text, message = UNWALKABLE[case]
    Path("mine.yaml").write_text(text)
    monkeypatch.delattr("os.execv")
    for read in (
        lambda: load_plan(Path("mine.yaml")),
        lambda: plan("train: demo\nstudies: [mine.yaml]"),
        lambda: project.run(["--configfile=mine.yaml"]),
    ):
        with pytest.raises(CsiError, match=rf"mine\.yaml, line \d+: .*{message}"):
            read()


def test_aliases_and_merges_are_read(plan):
    text = "train: demo\ntraining: &t {epochs: 3}\nmodels: [{encoder: cqtnet, training: {<<: *t, width: 2}}]"
    [run] = plan(text).runs.values()
    assert (run.training.epochs, run.training.width) == (3, 2)


def test_its_settings_add_discover_to_the_default_objective_too(plan):
    short, spelt = (
        plan(f"train: demo\nmodels: [{{encoder: {encoder}, discover: {{gadm: false}}}}]").runs
        for encoder in ("cqtnet", "cqtnet-dis")
    )
    assert short == spelt and {run.objective for run in short.values()} == {"discover"}
