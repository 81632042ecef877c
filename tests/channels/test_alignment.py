"""The key, the tempo and the passages of a pair tell one story."""

from functools import cache

import numpy as np
import pytest
from songs import RATE, song

import csi
from csi.channels.alignment import Grid
from csi.channels.channel import Descriptors
from csi.channels.chroma import Chromagram
from csi.channels.frames.alignment import FrameAlignment
from csi.channels.frames.vectors import SIZE, packed
from csi.channels.held_paths import Scale, best_path
from csi.channels.segments.alignment import SegmentAlignment
from csi.features import cqt
from csi.features.chroma import chroma_of
from csi.features.layout import FRAME_SECONDS

SEGMENTS, FRAMES = Grid(88, 24, FRAME_SECONDS), Grid(8, 8, FRAME_SECONDS)
MODELS = pytest.mark.parametrize("model", ["frames", "segments"])


@cache
def written():
    """For each half second of endless music: its chord, and what a model hears in it."""
    random = np.random.default_rng(0)
    return random.normal(size=(4_000, 12)), random.normal(size=(4_000, 12, SIZE)).astype(np.float32)


def played(start, seconds, speed=1.0):
    """The second of the written music that is heard in each frame."""
    return start + np.arange(0.5, seconds / speed / FRAME_SECONDS) * FRAME_SECONDS * speed


def track(*parts, semitones=0, take=0, chroma=True):
    """As a noisy model would describe it. A part of NaN is silence."""
    moments, random = np.concatenate(parts), np.random.default_rng(take)
    sounds = ~np.isnan(moments)
    chords, heard = (np.roll(each[(2 * np.nan_to_num(moments)).astype(int)], semitones, 1) for each in written())
    chords = chords + random.normal(0, 0.5, chords.shape)
    chords -= chords.mean(1, keepdims=True)
    chords *= 127 * sounds[:, None] / np.linalg.norm(chords, axis=1, keepdims=True)
    heard *= sounds[:, None, None]

    def pooled(rows, grid):
        starts = range(0, max(1, len(rows) - grid.frames + grid.hop), grid.hop)
        sums = np.array([rows[start : start + grid.frames].sum(0) for start in starts])
        return sums / np.linalg.norm(sums, axis=(1, 2), keepdims=True).clip(1e-9)

    frames = pooled(heard, FRAMES)
    frames += random.normal(0, 0.02, frames.shape) * frames.any((1, 2))[:, None, None]
    channels = {"segments": pooled(heard.sum(1, keepdims=True), SEGMENTS)[:, 0], "frames": packed(frames)}
    if chroma:
        channels["chroma"] = Chromagram(chords.astype(np.int8), False)
    return Descriptors(len(moments) * FRAME_SECONDS, channels)


def aligned(model, query, other, key=0):
    if model == "frames":
        return FrameAlignment(query, other, FRAMES, key % 12)
    return SegmentAlignment(query, other, SEGMENTS)


@pytest.mark.parametrize("seed", range(10))
def test_the_best_path_is_that_of_the_plain_recursion(seed):
    random = np.random.default_rng(seed)
    gains, scale = random.normal(size=random.integers(1, 25, 2)).astype(np.float32), Scale(1, 3, 0.25)

    @cache
    def total(block, place):
        if block < 0 or place < 0:
            return 0
        return gains[block, place] + max(
            0, *(total(block - 1, place - step) - 0.25 * (step != 3) for step in (2, 3, 4))
        )

    blocks, places, along = best_path(gains, scale)
    gain = along.sum()
    assert gain == pytest.approx(max(total(*cell) for cell in np.ndindex(gains.shape)), abs=1e-4)
    assert gain == pytest.approx(gains[blocks, places].sum() - 0.25 * (np.diff(places) != 3).sum(), abs=1e-4)


@MODELS
def test_covers_between_other_songs_have_their_keys_tempi_and_ends_in_both_orders(model):
    random, errors = np.random.default_rng(0), []
    for _ in range(10):
        key, speed, seconds = int(random.integers(-5, 6)), 1.8 ** random.uniform(-1, 1), random.uniform(40, 120)
        start, other_start = random.uniform(0, 20, 2)
        first = track(played(500, start), played(0, seconds), played(600, 9))
        second = track(played(700, other_start), played(0, seconds, speed), played(800, 9), semitones=key, take=1)
        there, back = aligned(model, first, second, key), aligned(model, second, first, -key)
        [times], [turned] = there.passages(), back.passages()
        assert turned == pytest.approx(times[2:] + times[:2])
        assert there.differences() == (key, pytest.approx(speed, rel=0.02))
        assert back.differences() == (-key, pytest.approx(1 / speed, rel=0.02))
        errors += np.subtract(times, (start, start + seconds, other_start, other_start + seconds / speed)).tolist()
    assert np.mean(np.abs(errors) <= 2) >= 0.95 and np.abs(errors).max() < 5


@MODELS
def test_passages_follow_a_change_of_order_and_a_repeat_but_no_other_tempo(model):
    verse, chorus = played(0, 70, 1.25), played(100, 45, 1.25)
    cover = track(chorus, played(900, 20), verse, played(950, 20), chorus, played(200, 30, 0.7), take=1)
    alignment = aligned(model, cover, track(played(0, 240)))
    assert alignment.differences() == (0, pytest.approx(0.8, abs=0.01))
    expected = [(0, 36, 100, 145), (56, 112, 0, 70), (132, 168, 100, 145)]
    assert np.array(sorted(alignment.passages())) == pytest.approx(np.array(expected), abs=2)


def test_the_route_follows_a_performance_that_slows_down():
    slowing = track(played(0, 60, 1.05), played(60, 60, 0.95), take=1)
    [route] = aligned("frames", track(played(0, 120)), slowing).routes()
    own, other = route.points.T
    assert np.abs(other - np.interp(own, [0, 60, 120], [0, 60 / 1.05, 60 / 1.05 + 60 / 0.95])).max() < 1
    assert np.abs(other - own / route.tempo_ratio).max() > 2  # a straight line would be out


@MODELS
def test_a_song_is_placed_late_in_a_long_recording_and_after_silence(model):
    concert = track(played(200, 900), np.nan * played(0, 40), played(0, 60, 1.2), played(1_200, 30), take=1)
    alignment = aligned(model, concert, track(np.nan * played(0, 25), played(0, 60)))
    assert list(alignment.passages()) == [pytest.approx((940, 990, 25, 85), abs=2)]
    assert alignment.differences() == (0, pytest.approx(1 / 1.2, rel=0.02))


@pytest.mark.parametrize(("model", "told"), [("frames", (2, pytest.approx(1.2, rel=0.05))), ("segments", (None, None))])
def test_a_stored_track_without_chroma_is_placed_by_the_model_alone(model, told):
    stored = track(played(500, 30), played(0, 90, 1.2), semitones=2, take=1, chroma=False)
    alignment = aligned(model, track(played(0, 90)), stored, 2)
    assert next(alignment.passages()) == pytest.approx((0, 90, 30, 105), abs=8)
    assert alignment.differences() == told


@MODELS
@pytest.mark.parametrize("seconds", [0.2, 0.5, 1, 3, 7])
def test_passages_of_the_shortest_tracks_lie_within_both(model, seconds):
    short = track(played(10, seconds))
    for other in short, track(played(0, 30), take=1):
        for route in aligned(model, short, other).routes():
            assert (np.diff(route.points, axis=0) > 0).all()
            assert (route.points >= 0).all() and (route.points <= (short.seconds, other.seconds)).all()


@pytest.mark.parametrize(("semitones", "speed"), [(0, 1), (5, 0.8), (-5, 1.25), (2, 1.07), (-3, 0.6)])
def test_the_chroma_of_audio_tells_the_key_and_tempo_where_all_segments_are_alike(semitones, speed):
    def described(samples):
        chroma = Chromagram(chroma_of(cqt.stored(cqt.fast(samples, RATE))), False)
        segments = np.ones((1 + (len(chroma.values) - 65) // 24, 1), np.float32)
        return Descriptors(len(samples) / RATE, {"segments": segments, "chroma": chroma})

    alignment = aligned("segments", described(song(1)), described(song(1, 45, semitones, speed)))
    assert alignment.differences() == (semitones, pytest.approx(speed, rel=0.015))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "second", "speed"), [("george*Faith", "limp*Faith", 1), ("bob*Watchtower", "jimi*Watchtower", 0.78)]
)
def test_real_pairs_of_few_chords_are_played_at_their_stated_tempo(real_data, starter, first, second, speed):
    result = csi.compare(*(next(real_data.glob(f"covers80-half/**/{name}.mp3")) for name in (first, second)), starter)
    ratio = result["tempo_ratio"]
    assert ratio == pytest.approx(speed, rel=0.07)
    slopes = [(each["a_end"] - each["a_start"]) / (each["b_end"] - each["b_start"]) for each in result["passages"]]
    assert slopes and slopes == pytest.approx([ratio] * len(slopes), rel=0.1)
