"""Only music is evidence of a version, in a new library and in one that was stored with its talk and noise."""

import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from songs import RATE, recording, write
from sounds import PADDINGS, hum, talk

import csi
from csi.channels.copies.channel import CopyIndex
from csi.channels.segments import vectors
from csi.library.folder import Folder


def padded(samples, padding, seed):
    return np.concatenate([padding(seed, 20), samples, padding(seed + 50, 15)])


@pytest.fixture(scope="module")
def made(once):
    """The libraries `new` and `stored`, of five padded songs, three talks and a copy of one. Their audio is gone."""

    def build(folder):
        for work, padding in enumerate([*PADDINGS, talk]):
            write(folder / "music" / f"song{work}.wav", padded(recording(work, 40), padding, work))
        for seed in range(10, 13):
            write(folder / "music" / f"talk{seed}.wav", talk(seed, 40))
        write(folder / "music" / "talk10 again.wav", 0.5 * talk(10, 40)[5 * RATE :])
        write(folder / "music" / "hum.wav", hum(0))
        csi.Library(folder / "new").index(folder / "music")
        with mock.patch.object(vectors, "music_in", lambda cqt: [(0, len(cqt))]), mock.patch.object(CopyIndex, "add"):
            csi.Library(folder / "stored").index(folder / "music")
        with (store := Folder(folder / "stored").store()).writing():
            store.note(unsifted=store.count())  # as the migration leaves it
        shutil.rmtree(folder / "music")

    return once("non-music", build)


@pytest.fixture(params=["new", "stored", "read-only"])
def library(request, made, tmp_path, monkeypatch):
    if request.param == "read-only":
        monkeypatch.setattr("csi.library.folder.sift", lambda *_: None)
    return csi.Library(shutil.copytree(made / ("new" if request.param == "new" else "stored"), tmp_path / "library"))


def matches(library, path, samples):
    return [row for row in library.query(write(path, samples)) if row["match"]]


def test_only_the_copies_of_a_talk_are_grouped(library):
    works = {Path(row["path"]).stem: row["work"] for row in library.groups()}
    assert works["talk10"] == works["talk10 again"]
    assert len(set(works.values())) == len(works) - 1 == 10


def test_a_talk_matches_its_own_recording_alone(library, tmp_path):
    [row] = matches(library, tmp_path / "part.wav", talk(11, 40)[12 * RATE : 32 * RATE])
    assert (Path(row["path"]).stem, row["relation"]) == ("talk11", "same-recording")
    assert [row["start"], row["end"]] == pytest.approx([12, 32], abs=3)
    assert not matches(library, tmp_path / "talk.wav", talk(20))
    assert not matches(library, tmp_path / "hum.wav", hum(0))


def test_a_padded_cover_or_copy_is_found_at_the_right_time(library, tmp_path):
    cover = np.concatenate([talk(21, 30), recording(3, 40, semitones=2, take=1), hum(1, 10)])
    [row] = matches(library, tmp_path / "cover.wav", cover)
    assert (Path(row["path"]).stem, row["relation"]) == ("song3", "version")
    assert [row[key] for key in ("query_start", "query_end", "start", "end")] == pytest.approx([30, 70, 20, 60], abs=4)
    [row] = matches(library, tmp_path / "copy.wav", padded(recording(3, 40)[10 * RATE : 22 * RATE], talk, 22))
    assert (Path(row["path"]).stem, row["relation"]) == ("song3", "same-recording")
    assert [row[key] for key in ("query_start", "query_end", "start", "end")] == pytest.approx([20, 32, 30, 42], abs=3)


def test_two_songs_with_the_very_same_announcement_are_no_match(tmp_path):
    files = [write(tmp_path / f"{work}.wav", padded(recording(work, 30), talk, 0)) for work in (1, 2)]
    assert csi.compare(*files)["match"] is False


def test_a_long_talk_holds_its_excerpt_in_either_order(tmp_path):
    whole, part = write(tmp_path / "a.wav", talk(0, 120)), write(tmp_path / "b.wav", talk(0, 120)[: 33 * RATE])
    assert csi.compare(whole, part)["relation"] == csi.compare(part, whole)["relation"] == "same-recording"
