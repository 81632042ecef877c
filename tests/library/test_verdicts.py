"""What `query`, `compare` and `setlist` say of copies, covers, clips and concerts."""

import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr
from songs import RATE, noise, recording, song, write

import csi
from csi.channels.channel import Found, Index
from csi.channels.copies.channel import CopyIndex
from csi.channels.frames import channel as frames
from csi.channels.segments.index import SegmentIndex
from csi.corpus.tracks import Track
from csi.features import cqt
from csi.features.windows import windows
from csi.library import answers
from csi.library.folder import STORE
from csi.library.review import cards
from csi.library.setlist import Played, set_list
from csi.settings import Recipe


@pytest.fixture
def music(indexed):
    return sorted(indexed.glob("music/w*/a.wav"))


@pytest.fixture
def library(shared_library):
    return shared_library


@pytest.mark.parametrize(("form", "speed"), [("wav", 1), ("mp3", 1), ("hiss", 1), ("wav", 1.03), ("wav", 0.97)])
def test_ten_seconds_of_a_copy_are_the_same_recording_and_are_placed(library, tmp_path, form, speed):
    clip = soxr.resample(recording(3)[round(31.3 * RATE) :][: 10 * RATE], RATE * speed, RATE)
    if form == "hiss":
        clip += np.random.default_rng(0).normal(0, clip.std() / 10**0.5, len(clip))
    best, second = library.query(write(tmp_path / f"q.{'mp3' if form == 'mp3' else 'wav'}", clip), 2)
    assert (best["work"], best["match"], best["relation"], best["score"]) == ("w3", True, "same-recording", 1)
    assert [best[key] for key in ("query_start", "query_end", "start", "end")] == pytest.approx(
        [0, 10, 31.3, 41.3], abs=0.6
    )
    assert best["tempo_ratio"] == pytest.approx(1 / speed, abs=0.016)
    assert second["relation"] != "same-recording"


def test_a_clip_finds_its_source_beyond_the_tracks_that_are_aligned(library, tmp_path, monkeypatch):
    search = SegmentIndex.search

    def source_last(self, query, count, without):
        found = search(self, query, 5, without)
        return found._replace(candidates=dict([*found.candidates.items()][::-1][:count]))

    monkeypatch.setattr(SegmentIndex, "search", source_last)
    monkeypatch.setattr(CopyIndex, "search", Index.search)
    monkeypatch.setattr(frames, "MOST", 2)
    [best] = library.query(write(tmp_path / "clip.wav", recording(3)[20 * RATE : 35 * RATE]), 1)
    assert (best["work"], best["relation"]) == ("w3", "same-recording")


@pytest.mark.parametrize(("start", "speed"), [(20, 1), (22.9, 1), (31.3, 1.04), (40.1, 0.97)])
def test_a_clips_fingerprint_finds_a_source_that_segments_do_not_offer(library, tmp_path, monkeypatch, start, speed):
    monkeypatch.setattr(SegmentIndex, "search", lambda *_: Found())
    clip = soxr.resample(recording(3)[round(start * RATE) :][: 10 * RATE], RATE * speed, RATE)
    [only] = library.query(write(tmp_path / "clip.mp3", clip))
    assert (only["work"], only["relation"]) == ("w3", "same-recording")


def test_tracks_that_were_stored_without_codes_gain_them_at_the_next_index(music, tmp_path, monkeypatch):
    library, clip = csi.Library(tmp_path / "library"), write(tmp_path / "clip.wav", recording(3)[: 12 * RATE])
    with monkeypatch.context() as earlier:
        earlier.setattr(CopyIndex, "add", Index.add)
        earlier.setattr(CopyIndex, "refit", Index.refit)
        library.index(music[3])
    monkeypatch.setattr(SegmentIndex, "search", lambda *_: Found())
    assert library.query(clip)[0]["track"] is None
    library.index(music[3])
    assert library.query(clip)[0]["relation"] == "same-recording"


@pytest.mark.parametrize("start", [3.1, 27.7, 47.4])
def test_a_whole_recording_finds_its_excerpt_and_groups_join_the_two(music, tmp_path, start):
    clip = write(tmp_path / "clip.wav", recording(3)[round(start * RATE) :][: 10 * RATE])
    library = csi.Library(tmp_path / "library")
    library.index(clip)
    [hit] = library.query(music[3])
    assert (hit["relation"], hit["tempo_ratio"]) == ("same-recording", 1)
    assert hit["query_start"] - hit["start"] == pytest.approx(start, abs=0.5)
    library.index(music[3])
    assert len({row["work"] for row in library.groups(rate=1e-30)}) == 1


def test_shared_silence_makes_no_copy(tmp_path, starter):
    pair = [np.concatenate([recording(work, 4), np.zeros(9 * RATE), recording(work, 4)]) for work in (1, 2)]
    files = [write(tmp_path / f"{name}.wav", each) for name, each in zip("ab", pair, strict=True)]
    assert csi.compare(*files, starter)["relation"] != "same-recording"


def test_a_cover_is_a_version_and_compare_says_the_same(library, music, tmp_path, starter):
    cover = write(tmp_path / "cover.wav", recording(2, semitones=-2, speed=1.1, take=1))
    best, second = library.query(cover, 2)
    assert (best["work"], best["relation"], best["semitones"]) == ("w2", "version", 2)
    assert best["tempo_ratio"] == pytest.approx(1 / 1.1, abs=0.02)
    assert [second[key] for key in ("match", "relation", "semitones", "tempo_ratio")] == [False, None, None, None]
    pair, turned = csi.compare(cover, music[2], starter), csi.compare(music[2], cover, starter)
    for key in "score", "match", "relation", "semitones", "tempo_ratio":
        assert pair[key] == pytest.approx(best[key], abs=0.002)
    passage = [best[key] for key in ("query_start", "query_end", "start", "end")]
    assert [list(each.values()) for each in pair["passages"]] == [passage]
    assert passage == pytest.approx([0, 60 / 1.1, 0, 60], abs=2)
    assert (turned["score"], turned["semitones"]) == (pair["score"], -2)


def test_query_and_compare_differ_by_the_size_of_the_library_alone(library, tmp_path, starter):
    stranger = write(tmp_path / "stranger.wav", recording(40, 25))
    hit = library.query(stranger, 5)[0]
    chance = (1 - hit["score"]) ** 10
    assert chance * len(library) < 0.8
    for factor, expected in (0.8, False), (1.2, True):
        assert csi.compare(stranger, hit["path"], starter, rate=factor * chance)["match"] is expected
        assert library.query(stranger, 5, rate=factor * chance * len(library))[0]["match"] is expected


def test_a_four_minute_track_takes_under_100_kilobytes(tmp_path):
    library = csi.Library(tmp_path / "library")
    library.index(write(tmp_path / "0.wav", song(0, 20)))
    before, samples = (tmp_path / "library" / STORE).stat().st_size, song(1, 240)
    library.index([write(tmp_path / f"{number}.wav", np.roll(samples, number * RATE)) for number in range(1, 3)])
    assert 50e3 < ((tmp_path / "library" / STORE).stat().st_size - before) / 2 < 100e3


@pytest.fixture(scope="module")
def concert(tmp_path_factory):
    """A cover from 10 s to 70 s, an unknown song, and 25 s of an indexed recording from 115 s."""
    parts = (
        noise(0, 10),
        recording(2, 66, 3, 1.1, take=1),
        recording(41, 35),
        noise(1, 10),
        recording(3)[20 * RATE : 45 * RATE],
        noise(2, 8),
    )
    return write(tmp_path_factory.mktemp("concert") / "live show.wav", np.concatenate(parts))


def test_a_set_list_names_what_is_played_when_and_nothing_else(library, concert, tmp_path):
    rows = library.setlist(concert, output=tmp_path / "show.cue")
    assert list(rows[0])[:7] == ["query_start", "query_end", "track", "work", "path", "score", "relation"]
    assert [(row["work"], row["relation"]) for row in rows] == [("w2", "version"), ("w3", "same-recording")]
    assert [row[key] for row in rows for key in ("query_start", "query_end")] == pytest.approx(
        [10, 70, 115, 140], abs=8
    )
    assert (tmp_path / "show.cue").read_text().count("INDEX 01") == 2
    (tmp_path / "show.cue").write_text("REM corrected by hand")
    for name, message in ("show.cue", "is not as csi wrote it"), ("show.doc", "must end in"):
        with pytest.raises(csi.CsiError, match=message):
            library.setlist(concert, output=tmp_path / name)


def test_a_query_on_a_long_recording_finds_its_songs_and_points_to_the_set_list(library, concert, caplog, monkeypatch):
    monkeypatch.setattr(answers, "LONG", 120)
    monkeypatch.setattr(cards, "LONG", 120)
    hits = library.query(concert, 3, html=concert.with_suffix(".html"))
    assert "The query may hold several songs" in concert.with_suffix(".html").read_text()
    assert [(hit["work"], hit["match"]) for hit in hits[:2]] == [("w3", True), ("w2", True)]
    assert "`csi setlist`" in caplog.text


def test_silence_has_an_empty_set_list_and_bad_audio_is_named(library, tmp_path):
    assert library.setlist(write(tmp_path / "silence.wav", np.zeros(40 * RATE))) == []
    (tmp_path / "bad.mp3").write_text("no audio")
    with pytest.raises(csi.CsiError, match=r"bad\.mp3: unreadable"):
        library.setlist(tmp_path / "bad.mp3")


def test_passages_are_joined_and_the_stronger_match_keeps_a_contested_time():
    def played(start, end, track, chance):
        return Played(start, end, track, None, 1 - chance, "version", (-chance, 1 - chance))

    found = [
        played(0, 50, 1, 1e-9),
        played(70, 110, 1, 1e-7),
        played(10, 60, 2, 1e-6),
        played(100, 200, 3, 1e-8),
        played(400, 450, 1, 1e-7),
    ]
    assert [(row.start, row.end, row.id) for row in set_list(found)] == [(0, 100, 1), (100, 200, 3), (400, 450, 1)]


def test_windows_hold_what_those_seconds_alone_would_give(tmp_path):
    samples = song(3, 50, aimless=True)
    found = list(windows(Track("", "", write(tmp_path / "a.wav", samples)), Recipe(), [20, 60]))
    assert sorted((each.start, round(each.seconds)) for each in found) == [
        (0, 20),
        (0, 50),
        (10, 20),
        (20, 20),
        (30, 20),
    ]
    for start, seconds, _, heard, _ in found:
        alone = cqt.stored(cqt.fast(samples[round(start * RATE) : round((start + seconds) * RATE)], RATE))
        np.testing.assert_allclose(heard, alone[: len(heard)], atol=0.01)


def test_windows_of_a_longer_recording_take_no_more_memory(tmp_path):
    peaks = []
    for minutes in 1, 2, 8:  # the first fills the caches
        soundfile.write(tmp_path / "long.wav", noise(0, 60 * minutes), RATE)
        tracemalloc.start()
        assert sum(1 for _ in windows(Track("", "", tmp_path / "long.wav"), Recipe(), [30])) >= 4 * minutes - 1
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]
