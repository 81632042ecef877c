"""The real workflow on stand-in cards. PyTorch cannot use them, so each job warns and computes on the CPU."""

import re
from collections import Counter

import pytest
from projects import ROOT, TINY, Project, environment
from stand_ins import listing, stand_in_driver
from toys import tune_folder


@pytest.fixture
def project(tmp_path):
    tune_folder(tmp_path / "tunes", range(8), seconds=6)
    model = {"name": "witness", "encoder": "stand_ins:Witness", "encoder_args": {"together": 4}}
    datasets, training = {"tunes": {"kind": "folder", "path": "tunes"}}, TINY | {"epochs": 1, "threads": 4}
    return Project(tmp_path, datasets=datasets, train="tunes", models=[model], seeds=[*range(8)], training=training)


@pytest.fixture
def snakemake(project, tmp_path):
    variables = environment() | {"PATH": stand_in_driver(tmp_path / "bin", listing(4))}
    variables.pop("CUDA_VISIBLE_DEVICES", None)
    project.init()
    return lambda *options, **more: project.csi("-m", "snakemake", *options, program="python", env=variables | more)


def test_eight_trainings_on_four_cards_run_four_at_a_time_one_to_a_card(project, snakemake):
    snakemake("--cores", "all", "--until", "train")
    events, busy, most = (project.folder / "events").read_text().splitlines(), Counter(), 0
    for event, card in map(str.split, events):
        busy[card] += 1 if event == "begin" else -1
        assert busy[card] <= 1
        most = max(most, busy.total())
    assert most == 4
    assert Counter(event for event in events if "begin" in event) == {f"begin {card}": 2 for card in range(4)}


def requests(output):
    """For each rule of a dry run, the cards that its jobs ask for."""
    found = {}
    for rule, resources in re.findall(r"(?ms)^(?:local)?rule (\w+):.*?^    resources: (.*?)$", output):
        found.setdefault(rule, set()).add(" ".join(sorted(re.findall(r"\bcard(?:s|_\d)=1", resources))))
    return {rule: asked for rule, asked in found.items() if asked != {""}}


def test_every_job_that_runs_a_network_asks_for_a_card_but_not_on_slurm(project, snakemake):
    pinned = {"name": "pinned", "encoder": "toys:Tiny", "training": {"device": "cuda:2"}}
    on_cpu = {"name": "on-cpu", "encoder": "toys:Tiny", "training": {"device": "cpu", "epochs": 2}}
    singing = {"datasets": {"sung": {"kind": "demo"}}, "train": "sung", "test": "sung", "models": ["compact"]}
    project.configure(models=[pinned, on_cpu, "starter", "2dfm"], seeds=[0], singing=singing)
    project.configure(features={"cqt": "nnaudio"}, evaluation={"query_seconds": [3]})
    embedding = {"", "cards=1", "card_2=1 cards=1"}
    assert requests(snakemake("--dry-run", "--cores", "all")) == {
        "train": {"", "card_2=1 cards=1"},
        "embed": embedding,
        "excerpts": embedding,
        **{rule: {"cards=1"} for rule in ("extract", "singing_train", "singing_score")},
    }
    assert "model.safetensors" in snakemake("--summary")
    assert not requests(snakemake("--dry-run", "--profile", ROOT / "workflow/profiles/slurm"))
    assert not requests(snakemake("--dry-run", "--cores", "all", CUDA_VISIBLE_DEVICES=""))
