"""Libraries of format 1: their tracks lack every channel but segments until `index` reads their files again."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from libraries import as_first_release, contents, happened, killed_before, tagged
from songs import song, write

import csi
from csi.channels import reading
from csi.library.folder import Folder


@pytest.fixture
def released(tmp_path, monkeypatch):
    """A `starter` library in format 1, and what it answered before it was made one."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(reading, "IN_PROCESS", 99)
    for work in range(3):
        tagged(Path(f"music/w{work}/a.flac"), song(work, 24), title=f"Song {work}")
    library = csi.Library("library")
    library.index("music")
    rows = library.query(write(Path("cover.wav"), song(0, 24, semitones=2)))
    as_first_release(Path("library"))
    return rows


def scores():
    return {row["track"]: row["score"] for row in csi.Library("library").query("cover.wav")}


def test_only_index_changes_the_answers_and_a_kill_loses_nothing(released):
    before, stored = scores(), contents(Path("library"))
    assert before != {row["track"]: row["score"] for row in released}
    assert [row["title"] for row in csi.Library("library").list()] == [""] * 3
    killed_before("COMMIT", 1, "index", "library")
    assert contents(Path("library")) == stored

    Path("d.csv").write_text("a,b,decision\ncover.wav,music/w1/a.flac,same\n")
    csi.Library("library").decide("d.csv")
    assert scores() == before
    killed_before("INSERT INTO tracks", 2, "index", "library")
    assert scores().keys() == before.keys()
    assert happened(csi.Library("library").index()) == {"tracks": 3, "upgraded": 2}
    Path("d.csv").write_text("a,b,decision\ncover.wav,music/w1/a.flac,\n")
    assert csi.Library("library").decide("d.csv")["taken_back"] == 1
    assert csi.Library("library").query("cover.wav") == released


def test_tracks_whose_audio_is_gone_are_found_and_then_known_at_their_new_place(released, caplog):
    shutil.move("music/w0", "elsewhere")
    Path("d.csv").write_text("a,b,decision\nmusic/w0/a.flac,music/w1/a.flac,same\n")
    library = csi.Library("library")
    library.decide("d.csv")
    assert happened(library.index("music")) == {"tracks": 3, "upgraded": 2}
    assert "whose files are gone: 1" in caplog.text
    [hit] = library.query("cover.wav", 1)
    assert (hit["work"], hit["match"], hit["relation"], hit["missing"]) == ("w0", True, None, True)

    assert happened(library.index("elsewhere")) == {"tracks": 3, "moved": 1, "upgraded": 1}
    [hit] = library.query("cover.wav", 1)
    assert (hit["title"], hit["relation"], hit["score"]) == ("Song 0", "version", released[0]["score"])
    assert [row["decided"] for row in library.query("elsewhere/a.flac")] == [None, "same", None]


def test_each_track_gains_the_mean_weight_of_its_segments(released):
    folder = Folder(Path("library"))
    for may_migrate in False, True:
        store = folder.store(may_migrate)
        tracks = store.described(folder.channels(store), [1, 3]).values()
        expected = [np.linalg.norm(track.channels["segments"], axis=1).mean() for track in tracks]
        assert store.weights("segments", [3, 9, 1]) == pytest.approx([expected[1], 0, expected[0]])
