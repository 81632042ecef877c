"""Copies are found by their sound, and covers are not taken for copies."""

import av
import numpy as np
import pytest
import songs
import soundfile
import soxr

from csi import audio
from csi.channels.copies import recording_index
from csi.channels.copies.recording_index import RecordingIndex, share_a_passage, sound_of
from csi.corpus.tracks import Track
from csi.features.compute import compute
from csi.features.layout import BINS
from csi.settings import Recipe

CODECS = [  # ending, codec, samples and bits a second
    ("mp3", "libmp3lame", 22_050, 32_000),
    ("m4a", "aac", 22_050, 48_000),
    ("opus", "libopus", 24_000, 24_000),
    ("mp2", "mp2", 32_000, 64_000),
    ("flac", "flac", 11_025, 0),
]


def cqt_of(path):
    return compute(Track("", "", path), ["cqt"], Recipe())["cqt"]["cqt"]


def planted_copy(original, folder, seed):
    """Its first minute in another codec, 30 dB softer to 6 dB louder, delayed or cut by up to a third at each end."""
    random = np.random.default_rng(seed)
    ending, codec, rate, bit_rate = CODECS[seed % len(CODECS)]
    samples, native = audio.decode(original, 0, 60)
    first, last = (random.uniform(0, 1 / 3, 2) * len(samples)).astype(int)
    samples = samples[first : len(samples) - last] if seed % 4 else np.r_[np.zeros(first // 4, np.float32), samples]
    samples = (soxr.resample(samples, native, rate) * 10 ** (random.uniform(-30, 6) / 20)).clip(-1, 1)
    path = folder / f"copy.{ending}"
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate, layout="mono", bit_rate=bit_rate)
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "flt", "mono")
        frame.sample_rate = rate
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def finder(cqts, shortest=None):
    """A function from a CQT to its copies among these."""
    index = RecordingIndex(map(sound_of, cqts), shortest)
    return lambda cqt: index.copies_of(sound_of(cqt))


def made_up(seed, frames=400):
    return np.random.default_rng(seed).random((frames, BINS)).astype(np.float16)


def test_copies_are_found_when_the_fingerprints_have_gone_to_a_file(monkeypatch):
    monkeypatch.setattr(recording_index, "IN_MEMORY", 10_000)
    cqts = [made_up(seed, 300 + 20 * seed) for seed in range(10)]
    copies_of = finder(cqts)
    assert [copies_of(cqt[50:]) for cqt in cqts] == [[track] for track in range(10)]
    assert copies_of(made_up(10)) == []


def test_copies_of_little_songs_are_found_and_their_covers_are_not(tmp_path):
    originals = [songs.write(tmp_path / f"{work}.wav", songs.song(work, 30)) for work in range(5)]
    copies_of = finder(list(map(cqt_of, originals)))
    for work, original in enumerate(originals):
        assert copies_of(cqt_of(planted_copy(original, tmp_path, work))) == [work]
        for change in {"semitones": 1}, {"speed": 1.1}:
            assert copies_of(cqt_of(songs.write(tmp_path / "cover.wav", songs.song(work, 30, **change)))) == []


@pytest.mark.parametrize("seed", range(5))
def test_the_index_finds_what_laying_every_pair_over_each_other_finds(seed):
    random = np.random.default_rng(seed)
    tracks = [made_up((seed, number), random.integers(30, 200)) for number in range(6)]
    copies_of = finder(tracks)
    for source in tracks:
        first = random.integers(len(source) - 25)
        excerpt = source[first : first + random.integers(25, 200)]
        ours, *all_theirs = (sound_of(each).bits for each in (excerpt, *tracks))
        slowly = [any(share_a_passage(ours, each, at) for at in range(-len(ours), len(each))) for each in all_theirs]
        assert copies_of(excerpt) == np.flatnonzero(slowly).tolist() != []


@pytest.mark.parametrize("frames", [25, 100])
def test_a_shared_jingle_silence_and_tiny_tracks_make_no_copy(frames):
    jingle, silence = made_up(0, frames), np.zeros((200, BINS), np.float16)
    copies_of = finder([np.r_[jingle, made_up(1)], np.r_[silence, jingle, made_up(2)], silence, made_up(3, 5)])
    for other in np.r_[jingle, made_up(4)], np.r_[silence, jingle, made_up(5)], silence, made_up(3, 5), silence[:0]:
        assert copies_of(other) == []
    assert finder([])(jingle) == []


@pytest.fixture(scope="module")
def real(real_data):
    originals = sorted((real_data / "covers80-half").rglob("*.mp3"))
    return originals, [cqt_of(path) for path in originals]


@pytest.mark.slow
def test_98_of_100_planted_copies_of_real_recordings_are_found_and_no_cover_is(real, tmp_path):
    originals, cqts = real
    copies_of = finder(cqts)
    assert [copies_of(cqt) for cqt in cqts] == [[row] for row in range(len(cqts))]
    rows = [seed % len(originals) for seed in range(100)]
    found = [copies_of(cqt_of(planted_copy(originals[row], tmp_path, seed))) for seed, row in enumerate(rows)]
    assert sum(copies == [row] for copies, row in zip(found, rows, strict=True)) >= 98


@pytest.mark.slow
def test_nine_in_ten_clips_of_8_seconds_are_found_in_whole_recordings(real, tmp_path):
    originals, cqts = (each[::4] for each in real)
    copies_of, found = finder(cqts, shortest=34), 0
    for row, original in enumerate(originals):
        samples, rate = audio.decode(original, 40 + 1.37 * row, 48 + 1.37 * row)
        soundfile.write(tmp_path / "clip.mp3", 0.7 * samples, rate)
        found += copies_of(cqt_of(tmp_path / "clip.mp3")) == [row]
    assert found >= 0.9 * len(originals)
