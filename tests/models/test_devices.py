"""A GPU that PyTorch cannot use. Its answers are replayed, so that no such machine is needed."""

import pytest
import torch

from csi.errors import CsiError
from csi.models.devices import ALLOTTED, choose_device
from csi.planning.calls import call

FAULTS = {  # what `is_available` says, and what the first computation raises
    "old driver": (False, RuntimeError("The NVIDIA driver on your system is too old (found version 12040). Please")),
    "old GPU": (True, RuntimeError("CUDA error: no kernel image is available for execution on the device\nFor")),
    "CPU build": (False, AssertionError("Torch not compiled with CUDA enabled")),
}


@pytest.fixture(params=FAULTS)
def reason(request, monkeypatch):
    available, error = FAULTS[request.param]

    def compute(*arguments, **options):
        raise error

    for name in (*ALLOTTED, "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: available)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", compute)
    return str(error)[:30]


def test_a_job_that_was_given_the_gpu_stops(reason, monkeypatch):
    monkeypatch.setenv("SLURM_STEP_GPUS", "0")
    for name in ("auto", "cuda"):
        with pytest.raises(CsiError, match=f"{reason}.*\nInstall a PyTorch"):
            choose_device(name)
    with pytest.raises(CsiError, match=reason):
        call(print, {}, [], workers_device="auto")
    assert choose_device("cpu").type == "cpu"


def test_elsewhere_the_cpu_is_used_with_a_warning(reason, caplog):
    assert choose_device("auto").type == "cpu"
    assert reason in caplog.text


def test_a_hidden_gpu_is_not_missed(reason, monkeypatch, caplog):
    monkeypatch.setenv("SLURM_STEP_GPUS", "0")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert choose_device("auto").type == "cpu" and not caplog.text
