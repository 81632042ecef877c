"""The page's arithmetic, without a library."""

import io
from itertools import combinations

import numpy as np
import pytest
import soundfile
from libraries import tagged
from readers import Reader, page_logic
from songs import noise

from csi.audio.encodings import Encoding, encoding_of
from csi.channels.alignment import Grid, Picture, Route
from csi.channels.fusion import score_of
from csi.library.decision_tables import Decision
from csi.library.decisions import Decisions
from csi.library.review.clips import QUALITIES, joined_clip
from csi.library.review.figures import ticks
from csi.library.review.musical import best_excerpts
from csi.library.review.views.groups import Kept, best_first
from csi.library.review.views.setlist import gaps, pieces
from csi.library.review.words import clock, differences_in_words, score_in_words, shortfall_in_words


def test_numbers_in_words():
    assert [clock(seconds) for seconds in (-1, 59.6, 754, 3_725)] == ["0:00", "1:00", "12:34", "1:02:05"]
    assert differences_in_words(-1, 0.92) == "1 semitone lower and 8% slower"
    assert differences_in_words(0, 1.0) == "in the same key and at the same tempo"
    assert score_in_words(score_of(1 / 3_100)) == "about one unrelated song in 3,000 does as well"
    assert "often" in score_in_words(0) and "million" in score_in_words(1)


def test_a_good_score_that_is_no_match_says_what_one_needs():
    told = "Among 10,000 tracks that may still be luck: a match needs 0.75."  # which is one in a million
    assert [shortfall_in_words(score, 0.01, 10_000) for score in (0.3, 0.49, 0.8)] == [[], [told], []]
    assert shortfall_in_words(0.49, 0.01, 1) == []


def test_ticks_are_at_round_times():
    assert ticks(50, 250, 4) == [(5, "1:00"), (35, "2:00"), (65, "3:00"), (95, "4:00")]
    assert [label for _, label in ticks(0, 11 * 3600, 6)][-2:] == ["8:00:00", "10:00:00"]


def test_gaps_are_all_that_no_song_covers_but_for_pauses():
    assert gaps([(100, 150), (20, 98), (110, 120)], 240) == [(0, 20), (150, 240)]
    assert gaps([], 3) == [(0, 3)] and gaps([(0, 60)], 60) == []


def test_a_long_gap_is_heard_in_pieces(tmp_path):
    assert pieces((5, 50), 10) == [(5, 50)]
    assert pieces((5, 50), 20) == [(5, 15), (25, 35), (45, 50)]
    time = np.arange(50 * 8000) / 8000
    soundfile.write(tmp_path / "a.wav", 0.5 * np.sin(2 * np.pi * 200 * (1 + time // 5) * time), 8000)
    samples, rate = soundfile.read(io.BytesIO(joined_clip(tmp_path / "a.wav", pieces((5, 50), 20), QUALITIES[-1])))
    heard = np.abs(np.fft.rfft(samples[: 25 * rate].reshape(5, -1))).argmax(1) / 5
    assert heard.tolist() == [400, 600, 1200, 1400, 2000]


def test_the_first_clip_is_of_music_and_not_of_a_last_chord_and_applause():
    cells = np.full((100, 100), 0.1)  # a second each
    cells[80:], cells[:, 80:] = 0, 0
    picture = Picture(cells, Grid(1, 1, 1))
    ending, verse, whole = (Route.straight(times) for times in [(74, 100) * 2, (10, 40, 20, 50), (50, 100) * 2])
    first, second = best_excerpts([ending, verse], picture, (100, 100), 24)
    assert first.route is verse and first.heard[[0, -1]] == pytest.approx(np.array([(13, 23), (37, 47)]), abs=1)
    assert second.heard.min() >= 74 and second.heard.max() < 80
    first, _ = best_excerpts([whole, verse], picture, (100, 100), 24)
    assert first.route is whole and 50 <= first.heard.min() < first.heard.max() - 22 and first.heard.max() <= 80


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("a.flac", "FLAC, lossless"),
        ("a.wav", "PCM, lossless"),
        ("a.mp3", "MP3, "),
        ("a.m4a", "AAC, "),
        ("a.opus", "OPUS, "),
    ],
)
def test_a_files_encoding(tmp_path, name, said):
    encoding = encoding_of(file := tagged(tmp_path / name, noise(0, 10)))
    assert str(encoding).startswith(said)
    if not encoding.lossless:
        assert encoding.bit_rate == pytest.approx(8 * file.stat().st_size / 10, rel=0.15)


def test_the_best_copy_is_whole_then_lossless_then_of_the_higher_bit_rate():
    cd, studio = Encoding("FLAC", True, 1_411_200), Encoding("FLAC", True, 4_608_000)
    good, poor = Encoding("MP3", False, 320_000), Encoding("MP3", False, 96_000)
    in_order = [Kept(198, studio), Kept(200, cd), Kept(199, cd), Kept(200, good), Kept(201, poor), Kept(120, poor)]
    in_order += [Kept(30, studio), Kept(400, None)]
    shuffled = [in_order[at] for at in np.random.default_rng(0).permutation(len(in_order))]
    assert [shuffled[at] for at in best_first(shuffled)] == in_order


def test_the_page_finds_the_contradictions_that_a_library_would():
    random, found = np.random.default_rng(0), 0
    with page_logic() as call:
        for number in range(30):
            said = {ends: random.choice(["same", "different", "", ""]) for ends in combinations("abcdef", 2)}
            stored, shown = list(said)[::3], [ends for at, ends in enumerate(said) if at % 3]
            decided = [{"ends": ends, "decision": said[ends]} for ends in stored]
            call(str(number), "open", {"id": "", "file": "", "seen": "", "decided": decided})
            reader = Reader(call, str(number))
            reader.cards = [{"keys": ["".join(ends)], "ends": [*ends], "stored": "", "changes": []} for ends in shown]
            for at, ends in enumerate(shown):
                reader.decide(at, said[ends])
            chains = Decisions([Decision(*ends, said[ends], "", "") for ends in said if said[ends]]).contradictions()
            expected = [(shown.index(first[:2]) if first[:2] in shown else -1, len(rest)) for first, *rest in chains]
            own = [(-1 if first is None else first, len(rest)) for first, *rest in reader.contradictions()]
            assert sorted(own) == sorted(expected)
            found += len(own)
    assert found > 10
