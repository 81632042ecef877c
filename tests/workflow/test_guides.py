"""The guides' commands, as they are written. `test_install.py` follows those on methods and features, from a wheel."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml
from guides import follow, with_a_small_demo
from projects import ROOT, Project, environment
from songs import noise, song, write
from tunes import midi, sung, tune, wav
from voices import with_band, write_clip

import csi

pytestmark = pytest.mark.slow


@pytest.fixture
def installed():
    return environment() | {"PATH": f"{Path(sys.executable).parent}:{os.defpath}"}


def table(folder, name):
    return Project(folder, **yaml.safe_load((folder / "config.yaml").read_text())).table(name)


def test_search(tmp_path, installed):
    for work in range(8):
        write(tmp_path / "covers" / str(work) / "a.wav", song(work + 10, 25))
    for work in range(3):
        write(tmp_path / "music" / f"{work}.wav", song(work))
    write(tmp_path / "song.mp3", song(1, semitones=2, speed=1.1))
    write(tmp_path / "other.mp3", song(1))
    write(tmp_path / "concert.flac", np.append(noise(0, 20), song(2)))
    (tmp_path / "Downloads").mkdir()
    (tmp_path / "Downloads" / "review-decisions.csv").write_text("a,b,decision\nmusic/0.wav,music/2.wav,different\n")
    _, printed = follow("search", tmp_path, installed)
    assert f"{tmp_path}/music/1.wav True version" in printed
    assert (tmp_path / "concert.cue").read_text().count("TRACK") == 1
    assert all((tmp_path / name).exists() for name in ("pair.png", "works.csv", "review.html"))
    assert [row["decision"] for row in csi.Library(tmp_path / "new").decisions()] == ["different"]


def test_humming(tmp_path, installed):
    midi(tmp_path / "midi" / "air.mid", tune(0))
    wav(tmp_path / "field-recordings" / "tape.wav", sung(tune(1)))
    wav(tmp_path / "music" / "song.wav", with_band(tune(2, 20), 2))
    wav(tmp_path / "hum.wav", sung(tune(1), 8, 8, -5, 0.9))
    _, printed = follow("humming", tmp_path, installed)
    first = next(line for line in printed.splitlines() if line.startswith("hum.wav,1,"))
    assert "tape.wav" in first and ",version,5," in first and (tmp_path / "hum.html").exists()
    assert any(line.startswith("hum.wav,") and "song.wav" in line for line in printed.splitlines())


def test_paper(tmp_path, installed):
    folder, printed = follow("paper", tmp_path, installed, with_a_small_demo)
    rows = [row for row in table(folder, "discover-table4") if row["test"]]
    assert len([row for row in rows if row["map"]]) == 4 and "GPU" in printed.upper()
    assert (folder / "results" / "report.html").exists()
    shipped = yaml.safe_load((ROOT / "workflow" / "configs" / "paper.yaml").read_text())
    del shipped["datasets"]  # they are the default ones
    assert yaml.safe_load((folder / "paper.yaml").read_text()) == shipped


def test_singing(tmp_path, installed):
    def smaller(config):
        config["singing"]["datasets"]["voices"]["clips"] = 24
        config["singing"]["training"] |= {"steps": 2, "width": 0.25}
        return config

    write_clip(tmp_path / "solo.wav")
    for name in "ab":
        write_clip(tmp_path / "takes" / f"{name}.wav", tmp_path / "references" / f"{name}.txt")
    (tmp_path / "singers.csv").write_text("clip,group\na,alto\nb,bass\n")
    folder, printed = follow("singing", tmp_path, installed, smaller)
    assert "COnPOff,2," in printed and (tmp_path / "solo.mid").exists()
    assert {row["model"] for row in table(folder, "singing")} == {"Compact ERM", "ncal", "rebalanced"}


def test_cluster(tmp_path, installed):
    _, printed = follow("cluster", tmp_path, installed)
    assert "rule train:" in printed and "runtime=" in printed and "mem_mb=" in printed
    assert "Warning" not in printed
