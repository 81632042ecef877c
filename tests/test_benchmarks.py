"""The benchmarks run at toy size, and their conditions hold. No time is judged."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from songs import song, write

from csi.planning.costs import SPEED

ROOT = Path(__file__).parents[1]
BLOCKED = (
    "faiss librosa av symusic pydantic snakemake soxr parselmouth soundfile safetensors tensorboard yaml scipy tqdm"
)


def bench(module, options, blocked=""):
    script = f"import runpy, sys; sys.modules.update(dict.fromkeys({blocked.split()}));"
    script += f"runpy.run_module('{module}', run_name='__main__')"
    return subprocess.run([sys.executable, "-c", script, *options], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout


def test_embedding_needs_only_torch_numpy_and_h5py_and_agrees_with_one_track_at_a_time():
    result = json.loads(bench("benchmarks.embedding", ["--width=0.125", "--tracks=6"], BLOCKED))
    assert result["cosine"] > 0.999


@pytest.mark.slow
def test_training_needs_only_torch_numpy_and_h5py():
    options = ["--width=0.0625", "--steps=1", "--tracks=32", "--seeds=2"]
    result = json.loads(bench("benchmarks.training", options, BLOCKED))
    assert list(result["crops_a_second"]) == ["baseline", "cqtnet", "cqtnet-dis"]
    assert [len(each) for each in result["maps"].values()] == [2, 2]


def test_the_readers_crops_are_those_of_whole_tracks():
    rows = json.loads(bench("benchmarks.reader", ["--tracks=8", "--epochs=1"], BLOCKED))["rows"]
    assert [row["condition"].split()[0] for row in rows] == ["identical"] * 2


def test_the_plain_scores_are_ours():
    [row] = json.loads(bench("benchmarks.metrics", ["--tracks=300", "--large=300"]))["rows"]
    assert row["condition"].startswith("identical")


@pytest.mark.slow
def test_qmaxs_alignment_is_the_baselines(tmp_path):
    for work in range(3):
        write(tmp_path / f"{work}.wav", song(work))
    rows = json.loads(bench("benchmarks.qmax", [str(tmp_path), "--tracks=3"]))["rows"]
    assert rows[0]["condition"] == "identical"


def test_the_table_keeps_earlier_rows_and_says_what_was_not_measured(tmp_path):
    row = {"work": "CQT", "baseline": "librosa", "ratio": 4.9, "target": "at least 5", "condition": "", "met": False}
    (tmp_path / "bench.json").write_text(json.dumps({"extraction": {"rows": [row], "synthetic_audio": True}}))
    bench("benchmarks", ["--output", str(tmp_path), "--only", "transcription"])
    table = (tmp_path / "bench.md").read_text()
    assert "| CQT (on synthetic audio) | librosa | 4.9 | at least 5 |  | no |" in table
    assert "`transcription` is not measured: it needs SSVD" in table


def test_estimates_use_the_rates_that_the_manual_gives():
    manual = (ROOT / "docs/reference/estimates.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \| `(\w+)` \| ([\d,]+) \|$", manual, re.MULTILINE)
    assert {(feature, method): int(rate.replace(",", "")) for feature, method, rate in rows} == SPEED
