"""What jobs ask for, as Snakemake itself reports it in a dry run and as the sizers work it out."""

import os
import re
import subprocess
import sys
from functools import cache
from types import SimpleNamespace

import pytest
from projects import ROOT, Project
from snakemake_executor_plugin_slurm.validation import validate_slurm_extra
from snakemake_interface_common.exceptions import WorkflowError

from csi.planning import places
from csi.planning.cluster.environments import conda_file
from csi.planning.cluster.requests import Requests
from csi.planning.jobs.estimates import Need, rows
from csi.planning.plan import load_plan
from csi.planning.runner import jobs_for

PROFILE = ROOT / "workflow/profiles/slurm"


def workflow(**defaults):
    given = {name: SimpleNamespace(raw=value) for name, value in defaults.items()}
    return SimpleNamespace(resource_settings=SimpleNamespace(default_resources=given))


def jobs_of(folder, model, **config):
    """One of each step."""
    Project(folder, train="shs100k", models=[model], **config)
    return {job.step: job for job in jobs_for(load_plan(folder / "config.yaml"))}


@cache
def listing(count):
    return "".join(f"work{n % 977},{n:07},{'x' * (n % 50)}\n" for n in range(count))


def list_tracks(count):
    places.manifest("shs100k").parent.mkdir(parents=True, exist_ok=True)
    places.manifest("shs100k").write_text(listing(count))


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("count", [0, 3, 200_000])
def test_rows_are_estimated_closely(count):
    list_tracks(count)
    assert rows(places.manifest("shs100k")) == pytest.approx(count, rel=0.02)


@pytest.mark.parametrize("rule", ["inventory", "extract", "collect", "clusters", "train", "embed", "score", "page"])
def test_requests_grow_from_a_small_list_to_the_usual_size_to_a_large_list(tmp_path, rule):
    ask, job = Requests(workflow()).resources(lambda job: job.need()), jobs_of(tmp_path, "cqtnet-dis")[rule]
    found = []
    for count in (None, 100, 400_000):
        if count:
            list_tracks(count)
        found.append([ask[name](job, threads=1, attempt=1) for name in ("mem_mb", "runtime")])
    usual, small, large = found
    assert small[0] < usual[0] < large[0]
    assert small[1] <= usual[1] < large[1]


def test_a_worked_example_with_its_retries_and_the_cap():
    need = Need(seconds=600, megabytes=500, core_seconds=4_800, thread_megabytes=100)
    ask = Requests(workflow(max_minutes=200)).resources(lambda _: need)
    assert [ask["runtime"](None, 4, attempt) for attempt in (1, 2, 3)] == [100, 200, 200]  # 10 + 3 * (10 + 80 / 4)
    assert [ask["mem_mb"](None, 4, attempt) for attempt in (1, 2, 3)] == [1_900, 2_850, 3_800]


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({}, {"train", "embed"}),
        ({"features": {"cqt": "nnaudio"}}, {"train", "embed", "extract"}),
        ({"features": {"cqt": "nnaudio"}, "training": {"device": "cpu"}}, set()),
        ({"training": {"epochs": 0}}, set()),
    ],
)
def test_who_asks_for_a_gpu(tmp_path, config, expected):
    assert {rule for rule, job in jobs_of(tmp_path, "cqtnet", **config).items() if job.need().gpu} == expected
    assert {rule for rule, job in jobs_of(tmp_path, "2dfm", **config).items() if job.need().gpu} <= {"extract"}


def test_cuda_is_installed_only_for_a_gpu_job_that_can_have_one(monkeypatch):
    monkeypatch.setenv("PATH", "")
    for where, gpu, expected in (
        ({}, True, "cpu"),
        ({"slurm_extra": ""}, False, "cpu"),
        ({"slurm_extra": ""}, True, "cuda"),
    ):
        assert conda_file(workflow(**where), lambda _, gpu=gpu: Need(gpu=gpu))(None) == str(
            ROOT / f"envs/{expected}.yaml"
        )


def test_a_profile_can_ask_for_its_gpu_with_gres():
    ask = Requests(workflow(gpu_gres="gpu:a100:1", qos="max", constraint="avx2"))
    for gpu, expected in ((True, "gpu:a100:1"), (False, None)):
        resources = ask.resources(lambda _, gpu=gpu: Need(gpu=gpu))
        assert "gpu" not in resources and resources["gres"](None) == expected
        assert (resources["qos"], resources["constraint"]) == ("max", "avx2")


@pytest.mark.parametrize(("option", "key"), [("--qos=long", "qos"), ("--gres gpu:1", "gpu_gres")])
def test_an_option_that_the_plugin_would_refuse_is_named_with_its_key(option, key):
    extra = f"'--signal=TERM@120 {option}'"
    with pytest.raises(WorkflowError):
        validate_slurm_extra(SimpleNamespace(resources=SimpleNamespace(slurm_extra=extra)))
    with pytest.raises(SystemExit, match=f"the key {key},"):
        Requests(workflow(slurm_extra=extra))


@pytest.mark.parametrize("minutes", ["24h", 2])
def test_a_cap_that_is_no_use_is_named(minutes):
    with pytest.raises(SystemExit, match="max_minutes in the profile"):
        Requests(workflow(max_minutes=minutes))


def test_the_checkouts_profile_sizes_every_submitted_job_before_any_data_exists(tmp_path):
    Project(tmp_path, train="shs100k", test=["shs100k", "covers80"], models=["cqtnet-dis"])
    command = [sys.executable, "-m", "snakemake", "--dry-run", "--snakefile", ROOT / "Snakefile", "--profile", PROFILE]
    command += ["--default-resources", "slurm_partition=all", "gpu_partition=gpu-a,gpu-b"]
    listing = os.environ | {"CSI_FULL_LOG": "1"}
    output = subprocess.check_output(command, stderr=subprocess.STDOUT, text=True, env=listing)
    asked = dict(re.findall(r"(?ms)^(?:local)?rule (\w+):.*?^    resources: (.*?)$", output))
    assert "downloads=1" in asked.pop("download")
    assert asked.keys() > {"extract", "clusters", "train", "score"}
    for rule in asked.keys() - {"all", "manifest"}:
        assert re.search(r"mem_mb=\d", asked[rule]) and re.search(r"runtime=\d", asked[rule]), rule
        on_gpu = rule in ("train", "embed")
        assert ("gpu=1" in asked[rule]) == on_gpu
        assert f"slurm_partition={'gpu-a,gpu-b' if on_gpu else 'all'}" in asked[rule]
