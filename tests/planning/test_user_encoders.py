"""A user's own encoder: which edits make a new run, and which mistakes `csi check` names."""

import hashlib
import re
import sys
from pathlib import Path

import pytest
from projects import Project

from csi.planning.forecast import forecast
from csi.planning.plan import load_plan

PACKAGE = {
    "own/__init__.py": "",
    "own/nets.py": "import json, numpy, csi.errors, absent, vendored\nfrom .parts import block\nfrom . import sizes",
    "own/sizes.py": "def later():\n    import own_far.away as far",
    "own/parts/__init__.py": "from .inner import *",
    "own/parts/inner.py": "from ..nets import Net\nfrom .... import nothing",
    "own_far/away.py": "raise SystemExit('planning ran this')",
    "own/unused.py": "",
    "vendored.py": "",
    "vendored-1.0.dist-info/METADATA": "",
}
NET = """import torch
class Net(torch.nn.Module):
    test_frames = 20
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Conv1d(84, 4, 8)
    def forward(self, cqt):
        return self.layer(cqt).mean(2)
"""


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def of(encoder, files):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        Project(tmp_path, train="demo", models=[encoder], seeds=[0, 1], training={"crops": [10, 30]})
        return load_plan(None)

    yield of
    sys.modules.pop("own_net", None)


@pytest.mark.parametrize("edited", PACKAGE)
def test_editing_what_an_encoder_imports_of_the_users_makes_a_new_run(plan, edited):
    before = plan("own.nets:Net", PACKAGE).runs.keys()
    after = plan("own.nets:Net", {edited: PACKAGE[edited] + "\nWIDTH = 2"}).runs.keys()
    assert (before == after) == edited.startswith(("own/unused", "vendored"))
    assert "own" not in sys.modules


def test_an_encoder_that_imports_only_libraries_is_known_by_its_file_alone(plan):
    runs = plan("own.nets:Net", {"own/__init__.py": "VERSION = 1", "own/nets.py": NET}).runs
    digests = {"own.nets": hashlib.sha256(NET.encode()).hexdigest()[:32]}
    assert runs and all(run.code == {"own.nets:Net": digests} for run in runs.values())


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("class Net", "class Nett", "has no attribute 'Net'"),
        ("(torch.nn.Module)", "", "must be a subclass"),
        ("import torch", "import torch, absent", "No module named 'absent'"),
        ("import torch", "import torch(", r"SyntaxError.*own_net.py, line 1"),
        ("import torch", "raise SystemExit(2)", r"SystemExit: 2 \(own_net.py, line 1\)"),
        ("__init__(self)", "__init__(self, depth)", "encoder_args: missing a required argument: 'depth'"),
        ("84, 4, 8", "84, 4, 1 // 0", r"ZeroDivisionError.*\(own_net.py, line 6\)"),
        (".mean(2)", "", r"turns \(2, 84, 20\) into \(2, 4, 13\)"),
        (".mean(2)", ".max(2)", "into a max"),
        (".mean(2)", ".flatten(1)", r"into \(3, 12\), not \(3, 52\)"),
        (".mean(2)", ".mean(2).squeeze()", r"turns \(1, 84, 20\) into \(4,\)"),
        (".mean(2)", ".mean(2) / 0", "not finite"),
        (".mean(2)", ".mean(2).detach()", "cannot learn"),
        (".mean(2)", ".sigmoid().mul_(2).mean(2)", "in the backward pass"),
        ("84, 4, 8", "84, 4, 12", r"on a crop of 10 frames.*line 8.*training.crops"),
    ],
)
def test_check_names_the_mistake_in_an_encoder(plan, right, wrong, message):
    [found] = forecast(plan("own_net:Net", {"own_net.py": NET.replace(right, wrong)}))["problems"]
    assert found["stops_the_run"] and re.fullmatch(f"The encoder own_net:Net .*{message}.*", found["problem"])


def test_a_sound_encoder_passes_and_its_prints_stay_out_of_the_results(plan, capsys):
    assert not forecast(plan("own_net:Net-dis", {"own_net.py": NET + "print('loaded')"}))["problems"]
    assert capsys.readouterr() == ("", "loaded\n")
