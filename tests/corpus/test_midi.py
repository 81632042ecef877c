import functools
import http.server
import os
import shutil
import threading
from collections import Counter

import numpy as np
import pretty_midi
import pytest

from csi.corpus.sources.covers import midi
from csi.errors import CsiError, UnusableAudio
from csi.settings import Source

NAMES = [
    "Abba/One Song.mid",
    "Abba/One Song.1.mid",
    "Blur/one song!.MID",
    "Abba/Three.mid",
    "Abba/Three.1.mid",
    "Abba/Three.12.midi",
    "Cher/Pair.mid",
    "Cher/Pair.1.mid",
    "Lou/Mambo No.5.mid",
]


def write(path, pitch):
    """Twenty half-second notes and drum beats, after three seconds of silence."""
    song = pretty_midi.PrettyMIDI()
    for drum in (False, True):
        song.instruments.append(pretty_midi.Instrument(40, drum))
        song.instruments[-1].notes = [pretty_midi.Note(90, pitch, 3 + at / 2, 3.5 + at / 2) for at in range(20)]
    path.parent.mkdir(parents=True, exist_ok=True)
    song.write(str(path))


@pytest.fixture
def songs(tmp_path):
    for pitch, name in enumerate(NAMES, 50):
        write(tmp_path / "songs" / name, pitch)
    return tmp_path / "songs"


def sizes(songs, excluded=frozenset(), **settings):
    return Counter(track.work for track in midi.tracks(Source("midi", songs, **settings), songs.parent, excluded))


def test_works_are_titles_and_strays_and_copies_are_dropped(songs):
    shutil.copy(songs / "Cher/Pair.mid", songs / "Cher/Pair under another name.mid")
    write(songs / "Cher/._Pair.mid", 70)
    write(songs / "Cher/Pair.txt", 71)
    (songs / "Cher/Pair.2.mid").write_text("<html>")
    (songs / "Cher/Pair.3.mid").mkdir()
    assert sizes(songs) == {"onesong": 3, "three": 3, "pair": 2, "mambono5": 1}
    assert sizes(songs, frozenset({"pairunderanothername"}))["pair"] == 1


def test_a_title_or_artist_may_start_with_a_dot(tmp_path):
    kept = [".38 Special/Fantasy Girl.mid", "Britney/... Baby One More Time.1.mid", "Metallica/...and Justice.mid"]
    for pitch, name in enumerate([*kept, ".Trashes/Old.mid", "__MACOSX/Old.mid", "Britney/._Toxic.mid"], 50):
        write(tmp_path / name, pitch)
    source = Source("midi", tmp_path)
    listed = midi.tracks(source, tmp_path)
    assert sorted(track.track for track in listed) == kept
    assert all(len(midi.notes(track, source, tmp_path)) == 40 for track in listed)


def test_works_with_most_use_come_first_after_exclusion(songs, caplog):
    assert sizes(songs, works=1) == {"three": 3}
    assert sizes(songs, works=2, versions=2) == {"three": 2, "onesong": 2}
    assert sizes(songs, frozenset({"three"}), works=2) == {"onesong": 3, "pair": 2}
    assert len(sizes(songs, works=9)) == 3 and "Only 3 works" in caplog.text


def test_a_cap_keeps_the_artist_with_most_versions(songs):
    listed = midi.tracks(Source("midi", songs, versions=2), songs.parent)
    assert not any("Blur" in track.track for track in listed)


@pytest.mark.parametrize("kind", ["gztar", "xztar", "zip"])
def test_an_archive_gives_what_its_folder_does(songs, tmp_path, kind):
    folder = Source("midi", songs)
    archive = Source("midi", tmp_path / shutil.make_archive(tmp_path / "all", kind, songs))
    listed = midi.tracks(archive, tmp_path / "cache")
    assert listed == midi.tracks(folder, tmp_path)
    assert np.array_equal(midi.notes(listed[0], archive, tmp_path / "moved"), midi.notes(listed[0], folder, tmp_path))


def test_without_a_path_the_archive_is_downloaded_once(songs, tmp_path):
    shutil.make_archive(tmp_path / "all", "gztar", songs)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        source = Source("midi", url=f"http://127.0.0.1:{server.server_port}/all.tar.gz")
        listed = midi.tracks(source, tmp_path / "cache")
    assert len(listed) == len(NAMES) and midi.tracks(source, tmp_path / "cache") == listed
    assert len(midi.notes(listed[0], source, tmp_path / "cache")) == 40


def test_each_track_has_its_own_key_tempo_and_instruments(songs):
    source = Source("midi", songs, seconds=5)
    changes = []
    for track in midi.tracks(source, songs.parent):
        notes, written = midi.notes(track, source, songs.parent), 50 + NAMES.index(track.track)
        melody = notes[~notes["drum"]]
        assert (notes["onset"].min(), notes["offset"].max()) == (0, 5)
        assert set(notes["pitch"][notes["drum"]]) == {written}
        changes.append((int(melody["pitch"][0]) - written, 0.5 / melody["onset"][1], melody["program"][0]))
    shifts, tempi, programs = map(set, zip(*changes, strict=True))
    assert len(shifts) > 2 and shifts <= set(range(-5, 6))
    assert len(tempi) == len(NAMES) and 1 / 1.2 <= min(tempi) < 1 < max(tempi) <= 1.2
    assert 40 in programs and len(programs) > 1 and programs <= set(midi.KINDS[2])


def test_a_name_that_is_not_utf8_still_finds_its_file(tmp_path):
    write(tmp_path / os.fsdecode(b"Caf\xe9 100%.mid"), 60)
    (track,) = midi.tracks(Source("midi", tmp_path), tmp_path)
    assert (track.track + track.columns["title"]).encode() == "Caf\\xe9 100%.midCaf\ufffd 100%".encode()
    assert len(midi.notes(track, Source("midi", tmp_path), tmp_path)) == 40


def test_a_file_edited_after_listing_is_not_played_under_its_old_digest(songs):
    track = midi.tracks(Source("midi", songs), songs.parent)[0]
    write(songs / track.track, 99)
    with pytest.raises(UnusableAudio, match="has changed"):
        midi.notes(track, Source("midi", songs), songs.parent)


def test_mistakes_are_named(songs, tmp_path):
    (tmp_path / "empty").mkdir()
    for path, message in [("empty", "holds no MIDI"), ("absent", "does not exist"), ("songs/Lou", "two arrangements")]:
        with pytest.raises(CsiError, match=message):
            midi.tracks(Source("midi", tmp_path / path, works=1), tmp_path)


@pytest.mark.slow
def test_lakh_has_hundreds_of_works_with_three_arrangements(real_data, tmp_path):
    source = Source("midi", real_data / "lakh-clean-notes.tar.xz", works=500, versions=3, seconds=30)
    listed = midi.tracks(source, tmp_path)
    assert list(Counter(track.work for track in listed).values()) == [3] * 500
    assert all(len(midi.notes(track, source, tmp_path)) for track in listed[::10])
