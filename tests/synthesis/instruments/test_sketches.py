import numpy as np
import pytest

from csi.notes import as_notes
from csi.synthesis.instruments.sketches import BASS, CHORDS, MELODY, pack, shared_passages, sketch, unpack


def song(seed, shift=0, intro=0, bars=48, wide=False):
    """In quarters: a stepwise tune and its double, triads, a bass and drums. `intro` bars of one chord come first."""
    random, rows = np.random.default_rng(seed), []
    tune = 72 + np.cumsum(random.choice([-2, -1, 1, 2], 4 * bars)) % 9
    for bar, root in enumerate([50] * intro + list(random.integers(48, 60, bars))):
        start = 4.0 * bar
        rows += [(start, start + 4, root + shift + step + 12 * wide, 80, 0, 48, False) for step in (0, 4, 7)]
        rows += [(start, start + 2, root + shift - 14 + 2, 80, 1, 33, False), (start, start + 1, 36, 80, 2, 0, True)]
        for beat in range(4 * (bar >= intro)):
            pitch = tune[4 * (bar - intro) + beat] + shift
            rows += [(start + beat, start + beat + 1, pitch - 12 * part + 36, 80, part, 73, False) for part in (3, 4)]
    return as_notes(rows)


def test_parts_get_their_roles_and_doubles_and_drums_go():
    found = sketch(song(0), 0.5)
    assert found.step == 0.125
    assert {(program, role) for program, role, _, _ in found.parts} == {(73, MELODY), (48, CHORDS), (33, BASS)}
    assert len(found.notes) == 48 * (4 + 3 + 1)
    assert sketch(song(0, bars=4), 0.5) is None


def test_a_song_written_at_half_the_speed_is_the_same_sketch():
    notes = song(0)
    halved = notes.copy()
    halved["onset"], halved["offset"] = notes["onset"] / 2, notes["offset"] / 2
    np.testing.assert_array_equal(sketch(halved, 1.0).notes, sketch(notes, 0.5).notes)


def test_passages_link_arrangements_in_any_key_and_not_other_songs():
    links = shared_passages([sketch(each, 0.5) for each in (song(0), song(1), song(0, 5, intro=3, wide=True))])
    assert len(links) == 9
    assert {(a, b, int(there) - int(here)) for a, b, here, there in links} == {(0, 2, 3 * 16)}


@pytest.mark.parametrize("seed", range(3))
def test_packing_loses_nothing(seed):
    sketches = [sketch(song(seed, shift, intro=20 * shift), 0.4) for shift in range(seed + 1)]
    links = shared_passages(sketches)
    found, found_links = unpack(pack(sketches, links))
    np.testing.assert_array_equal(found_links, links)
    for one, other in zip(found, sketches, strict=True):
        assert one.step == pytest.approx(other.step)
        np.testing.assert_array_equal(one.notes, other.notes)
        np.testing.assert_array_equal(one.parts, other.parts)
