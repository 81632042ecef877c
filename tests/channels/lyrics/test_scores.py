from itertools import combinations

import numpy as np
import pytest
from verses import FERRY, WINTER, made_up, misheard

from csi.channels.fusion import ROOM, Evidence, Match, joined
from csi.channels.lyrics.alignment import WordAlignment
from csi.channels.lyrics.chains import MISSED, SEED, SHIFTED, chain_score, seeds_of
from csi.channels.lyrics.channel import cohort_of, tempering
from csi.channels.lyrics.hearing import marked
from csi.channels.lyrics.phrases import edit_distances, place_of
from csi.channels.lyrics.scores import Words, words_chance
from csi.channels.lyrics.words import Line, Transcript, words_of


def timed(lines, start=0):
    return tuple(Line(start + 3 * at, start + 3 * at + 3, line) for at, line in enumerate(lines))


def words(lines, start=0):
    return Words(Transcript(timed(lines, start), "lrc"))


def test_spelling_makes_no_difference():
    assert words_of("Don\u2019t — STOP, café ♪ 🎵") == words_of("dont stop cafe") == ["dont", "stop", "cafe"]
    assert words_of("火車") == words_of("火车") == ["huo", "che"]
    assert words_of("Река") == ["reka"]


def test_a_chains_score_by_hand():
    def score(one, other):
        return chain_score(seeds_of(one), seeds_of(other))

    assert score("abcdefgh", "zzabcdefghz") == 8
    assert score("abcdefg12hijklmn", "abcdefg3456hijklmn") == pytest.approx(14 - 2 * MISSED - 2 * SHIFTED)
    assert score("abcdefg1hijklmno", "hijklmno2abcdefg") == 8  # out of order
    assert score("abcdefg1abcdefg2", "abcdefg3abcdefg4") == pytest.approx(7 - MISSED, abs=SEED / 2)  # a refrain
    assert score("abc", "abc") == score("", "abcdefg") == 0


def test_a_misheard_cover_is_a_match_among_a_million_and_unrelated_songs_keep_their_rate():
    songs = [made_up(seed) for seed in range(60)]
    described = [words(lines) for lines in songs]
    for seed in range(5):
        cover = words(misheard(songs[seed], seed))
        assert words_chance(cover, described[seed]) == pytest.approx(words_chance(described[seed], cover))
        assert words_chance(cover, described[seed]) < 1e-8
    chances = np.array([words_chance(*pair) for pair in combinations(described, 2)])
    assert (chances < 0.01).mean() <= 0.01 and chances.min() > 1 / len(chances) / 10


def test_a_refrain_that_any_song_may_have_makes_no_match():
    refrain = ["Oh yeah baby", "Oh oh oh yeah", "Come on baby"] * 6
    chance = words_chance(words(FERRY + refrain), words(WINTER + refrain))
    assert joined(0.5, chance) > 0.01
    assert words_chance(words(refrain), words(refrain)) == 1


def test_talk_and_lone_phrases_are_no_evidence():
    def heard(lines, music):
        return Words(Transcript(marked(lines, music), "whisper"))

    talk = timed(made_up(0, 10))
    one, other = (heard(talk + timed(lines, 30), [(30, 60)]) for lines in (FERRY, WINTER))
    assert [line.text for line, _ in one.sung] == FERRY and words_chance(one, other) > ROOM
    assert words_chance(heard(talk, []), heard(talk, [])) == 1

    stock = ["Thank you for watching, and see you next time!", "Subtitles were made by the whole community"]
    instrumental = [Line(30 * at + after, 30 * at + 9, stock[at % 2]) for at in range(6) for after in (0, 5)]
    assert not heard(instrumental, [(0, 180)]).sung


def test_words_only_help_and_add_at_most_their_share_of_false_matches():
    music, chance = np.random.default_rng(0).random((2, 200_000))
    both = np.array([*map(joined, music, chance)])
    assert (both <= music).all()
    assert 0 < ((both <= 0.01) & (music > 0.01)).mean() <= 0.01 * ROOM

    def match(music, words):
        return Match([Evidence.of(music), Evidence(words, 0, kind="words")])

    assert (match(1e-3, 0.05).chance, match(1e-3, 0.05).evidence) == (1e-3, "music")
    assert (match(1e-3, 1e-4).verdict(1e-4), match(1e-3, 1e-4).evidence) == (True, "music+words")
    assert (match(0.9, 1e-9).verdict(1e-4), match(0.9, 1e-9).evidence) == (True, "words")


def test_a_library_whose_songs_share_whole_lines_makes_the_chances_stricter():
    stock = made_up(999, 20)
    songs = [made_up(seed, stock=stock) for seed in range(201)]
    library = [words(lines) for lines in songs[1:]]
    chances = [words_chance(words(songs[0]), other) for other in library]
    power = tempering(cohort_of(chances, len(library)))
    assert joined(1, min(chances)) * len(library) < 1 < joined(1, min(chances) ** power) * len(library)
    assert tempering(cohort_of([0.3] * 200, 200)) == tempering(cohort_of([1e-9] * 10, 10)) == 1


def test_the_shared_lines_and_their_times():
    alignment = WordAlignment(words(FERRY), words([*WINTER, *FERRY[2:5]], 100))
    assert [(one.text, other.text) for one, other in alignment.lines()] == [(line, line) for line in FERRY[2:5]]
    assert list(alignment.passages()) == [(6, 15, 118, 127)]


def test_edit_distances_equal_the_plain_recurrence():
    random = np.random.default_rng(0)
    for _ in range(20):
        phrase, text = ("".join(random.choice(list("abc"), size)) for size in (6, 15))
        row = [0] * (len(text) + 1)
        for letter in phrase:
            above, row = row, [row[0] + 1]
            for at, other in enumerate(text):
                row.append(min(row[-1] + 1, above[at + 1] + 1, above[at] + (letter != other)))
        assert edit_distances(phrase, text).tolist() == row


def test_a_phrase_is_placed_across_lines():
    place = place_of("".join(words_of("the windos while the yellow")), timed(FERRY))
    assert place.lines == timed(FERRY)[2:4] and place.score == pytest.approx(1 - 1 / 23)
