"""Finding a machine's cards and taking one, with a stand-in for nvidia-smi."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from stand_ins import listing, stand_in_driver

from csi.cli.step import placed
from csi.errors import CsiError
from csi.planning.cluster import locking
from csi.planning.cluster.cards import VISIBLE, offer_places, offered_places, take_card, visible_cards, workers_on

DIVIDED = """GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-a)
  MIG 3g.20gb     Device  0: (UUID: MIG-b)
  MIG 3g.20gb     Device  1: (UUID: MIG-c)
GPU 1: NVIDIA A100-SXM4-40GB (UUID: GPU-d)
"""


@pytest.fixture(autouse=True)
def four_cards(tmp_path, monkeypatch):
    unset = (VISIBLE, "SLURM_JOB_ID")
    monkeypatch.setattr(os, "environ", {name: value for name, value in os.environ.items() if name not in unset})
    os.environ["PATH"] = stand_in_driver(tmp_path / "bin", listing(4))
    monkeypatch.chdir(tmp_path)
    locking.FOLDER.mkdir(parents=True)


def addresses():
    return [card.address for card in visible_cards()]


@pytest.mark.parametrize(
    ("variable", "expected"),
    [
        (None, ["0", "1", "2", "3"]),
        ("3, 1", ["3", "1"]),
        ("GPU-2222,GPU-0000-f", ["GPU-2222", "GPU-0000-f"]),
        ("0,2,-1,1", ["0", "2"]),  # the example of CUDA's own manual
        ("1,7,2", ["1"]),
        ("GPU-9", []),
        ("", []),
        ("NoDevFiles", []),
    ],
)
def test_the_variable_is_read_as_cuda_reads_it(variable, expected):
    os.environ.update({} if variable is None else {VISIBLE: variable})
    assert addresses() == expected


def test_a_divided_card_counts_by_its_parts(tmp_path):
    os.environ["PATH"] = stand_in_driver(tmp_path / "mig", DIVIDED)
    assert addresses() == ["MIG-b", "MIG-c", "GPU-d"]


def test_with_no_working_driver_only_the_variable_counts(tmp_path):
    for path in ("", stand_in_driver(tmp_path / "broken", "Failed to initialize NVML")):
        os.environ["PATH"] = path
        os.environ.pop(VISIBLE, None)
        assert addresses() == []
        os.environ[VISIBLE] = "5,6"
        assert addresses() == ["5", "6"]


def test_a_slurm_job_without_a_gpu_takes_none_of_its_nodes():
    os.environ["SLURM_JOB_ID"] = "7"
    assert addresses() == []


def test_a_numbered_device_counts_among_the_visible_and_is_left_to_the_job_that_names_it():
    os.environ[VISIBLE] = "3,1,2"
    offer_places(None, ["auto", "cuda:0"])
    taken = [(take_card(device), os.environ[VISIBLE]) for device in ("auto", "cuda", "cuda:0")]
    assert taken == [("auto", "1"), ("cuda", "2"), ("cuda", "3")]
    with pytest.raises(CsiError, match=r"is cuda:3, but the last .* is cuda:2"):
        take_card("cuda:3")


@pytest.mark.parametrize(("asked", "places"), [(None, "0123"), (1, "0123"), (8, "01230123")])
def test_cards_are_shared_only_if_more_jobs_at_once_are_asked_for(asked, places):
    offer_places(asked, [])
    assert "".join(place.address for place in offered_places()) == places


def test_a_job_waits_for_a_card_and_a_killed_job_frees_it():
    os.environ[VISIBLE] = "2"
    offer_places(None, [])
    script = "from csi.planning.cluster.cards import take_card; print(flush=True); print(take_card('auto'), flush=True)"
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    options["env"] = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    with subprocess.Popen([sys.executable, "-c", f"{script}; input()"], **options) as first:
        assert [first.stdout.readline() for _ in range(2)] == ["\n", "auto\n"]
        with subprocess.Popen([sys.executable, "-c", script], **options) as second:
            second.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                second.wait(0.5)
            first.send_signal(signal.SIGKILL)
            assert second.communicate(timeout=60)[0] == "auto\n"


def test_a_job_with_no_card_sees_none_and_a_clusters_job_keeps_what_it_was_given():
    os.environ[VISIBLE] = "2"
    offer_places(None, [])
    assert (placed("cuda:0", cards=None, threads=1), os.environ[VISIBLE]) == ("cuda:0", "2")
    assert (placed("cuda:0", cards=0, threads=1), os.environ[VISIBLE]) == ("cpu", "")


@pytest.mark.parametrize(("chosen", "seen"), [("cpu", ""), ("cuda", "3"), ("cuda:1", "1")])
def test_extractions_workers_see_only_the_device_that_was_chosen(monkeypatch, chosen, seen):
    import torch

    os.environ[VISIBLE] = "3,1"
    monkeypatch.setattr("csi.models.devices.choose_device", torch.device)
    with workers_on(chosen):
        assert os.environ[VISIBLE] == seen
    assert os.environ[VISIBLE] == "3,1"
