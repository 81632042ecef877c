"""Forms of one recording that must all give its answer: other levels, polarities, layouts, containers and headers."""

import json
import struct

import numpy as np
import pytest
import songs
import soundfile
from test_audio import encode
from voices import TUNE, tones

import csi
from csi import audio
from csi.corpus.tracks import Track
from csi.errors import UnusableAudio
from csi.features.compute import compute
from csi.settings import Recipe
from csi.singing.catalogue import Catalogue, Listed, worth_retrying, write_sung_catalogue

RATE = 44_100


def noise(seconds, seed=0, rate=RATE):
    return np.random.default_rng(seed).normal(0, 0.1, round(seconds * rate)).astype(np.float32)


def written(path, channels, rate=RATE, subtype="FLOAT", **options):
    soundfile.write(path, np.transpose(channels), rate, subtype, **options)
    return path


@pytest.mark.parametrize(
    ("gains", "hiss", "delay"),
    [((1, -1), 0, 0), ((1, -0.6), 0.02, 0), ((0.8, -1), 0.02, 5), ((1, 1, -1), 0, 0), ((0, 1, -1, 1, -1, 0), 0.02, 0)],
)
def test_inverted_channels_are_turned_back(tmp_path, gains, hiss, delay):
    voice = np.r_[np.zeros(4 * RATE), tones(TUNE, RATE)]
    channels = [gain * np.roll(voice, delay * number) for number, gain in enumerate(gains)]
    wired = np.array([each + hiss * noise(len(voice) / RATE, seed) for seed, each in enumerate(channels)])
    path = written(tmp_path / "a.wav", wired)
    expected = np.abs(gains) @ [np.roll(voice, delay * number) for number in range(len(gains))] / len(gains)
    for start, end in (0, 99), (4.5, 5.2):
        part = expected[round(start * RATE) : round(end * RATE)]
        samples = audio.decode(path, start, end)[0]
        assert min(np.std(samples - part), np.std(samples + part)) < 0.003  # nothing tells which channel was right


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg"])
def test_an_inverted_channel_in_a_lossy_file(tmp_path, name):
    voice = tones(TUNE, RATE)
    path = written(tmp_path / name, [voice, -voice], subtype=None)
    assert np.std(audio.decode(path)[0][: len(voice)] - voice) < 0.02


def test_a_tape_whose_second_side_alone_is_inverted(tmp_path):
    music = noise(200, rate=8000)
    path = written(tmp_path / "a.wav", [music, music * np.repeat([1, -1], len(music) // 2)], 8000)
    samples = audio.decode(path)[0]
    for side in slice(100 * 8000), slice(150 * 8000, None):
        np.testing.assert_array_equal(samples[side], music[side])


@pytest.mark.parametrize(("first", "last"), [(0, 7), (7, 15), (4, 11)])
def test_a_short_inverted_stretch_is_not_silence(tmp_path, first, last):
    music, signs = noise(15), np.ones(15 * RATE)
    signs[first * RATE : last * RATE] = -1
    samples = audio.decode(written(tmp_path / "a.wav", [music, music * signs]))[0]
    assert np.sum(samples != music) < 2 * RATE


def ordinary_stereo():
    centre, side = noise(20, 1), noise(20, 2)
    effect = np.r_[4 * side[: 3 * RATE], np.zeros(17 * RATE, np.float32)]
    yield centre + 1.3 * side, centre - 1.3 * side  # wide
    yield centre, -np.roll(centre, 700)  # widened by an echo
    yield centre + effect, centre - effect
    yield centre + effect[::-1], centre - effect[::-1]
    yield centre + 0.5, centre - 0.5  # only the offsets oppose


def test_ordinary_stereo_is_exactly_the_mean(tmp_path):
    for left, right in ordinary_stereo():
        path = written(tmp_path / "a.wav", [left, right])
        np.testing.assert_array_equal(audio.decode(path)[0], (left + right) / 2)
        np.testing.assert_array_equal(audio.decode(path, 1, 2)[0], ((left + right) / 2)[RATE : 2 * RATE])


SIZES = {  # the text before the sound's size, the bytes from its start, the size's type, and what else it counts
    "WAV": (b"data", 4, "<I", 0),
    "WAVEX": (b"data", 4, "<I", 0),
    "RF64": (b"ds64", 16, "<Q", 0),
    "W64": (b"data", 16, "<Q", 24),
    "AIFF": (b"SSND", 4, ">I", 8),
    "CAF": (b"data", 4, ">Q", 4),
    "AU": (b".snd", 8, ">I", 0),
}
LIST = b"LIST" + struct.pack("<I", 20_012) + b"INFOICMT" + struct.pack("<I", 20_000) + b"words" * 4000
ID3 = b"ID3\x03\x00\x00\x00\x01\x00\x00" + bytes(range(256)) * 64


def misstate(path, container, claimed):
    name, offset, kind, counted = SIZES[container]
    content = bytearray(path.read_bytes())
    struct.pack_into(kind, content, content.index(name) + offset, min(claimed + counted, 2**32 - 1) if claimed else 0)
    path.write_bytes(content)


@pytest.mark.parametrize("container", SIZES)
@pytest.mark.parametrize("claimed", [0, 48_000, 2**32 - 1])
def test_a_header_with_the_wrong_size_is_not_believed(tmp_path, container, claimed):
    path = written(tmp_path / "a", noise(30, rate=8000), 8000, "PCM_16", format=container)
    expected = soundfile.read(path, dtype="float32")[0]
    misstate(path, container, claimed)
    np.testing.assert_array_equal(audio.decode(path)[0], expected)
    np.testing.assert_array_equal(audio.decode(path, 20, 25)[0], expected[160_000:200_000])


@pytest.mark.parametrize("claimed", [0, 4000, 2**32 - 1])
@pytest.mark.parametrize("tail", [LIST, ID3, LIST + b"TAG" + b"x" * 125], ids=["list", "id3", "both"])
def test_tags_after_a_misstated_sound_are_not_sound(tmp_path, claimed, tail):
    path = written(tmp_path / "a.wav", noise(1))
    misstate(path, "WAV", claimed)
    path.write_bytes(path.read_bytes() + tail)
    np.testing.assert_array_equal(audio.decode(path)[0], noise(1))


def test_nothing_after_a_correct_sound_is_sound(tmp_path):
    path = written(tmp_path / "a.wav", noise(1)[:999], subtype="PCM_U8")  # an odd size, so a byte pads it
    content, unknown = path.read_bytes(), b"mine" + LIST[4:]
    chunks = [LIST, LIST[:15_000], ID3, unknown, unknown + bytes(50_000), bytes(50_000) + ID3]
    for tail in *chunks, b"\xff" * 50_000, b"?", b"<p>words</p>\n" * 2000, np.random.default_rng(0).bytes(50_000):
        for head in content, content[:-1]:
            path.write_bytes(head + tail)
            assert len(audio.decode(path)[0]) == 999


@pytest.mark.parametrize("container", ["NIST", "VOC", "IRCAM", "AVR", "PAF", "PVF", "SVX"])
def test_older_containers_under_any_name(tmp_path, container):
    path = written(tmp_path / "a.wav", noise(1), subtype="PCM_16", format=container)
    np.testing.assert_allclose(audio.decode(path)[0][:RATE], noise(1), atol=1e-4)
    assert ".sph" in audio.EXTENSIONS


@pytest.mark.parametrize(("name", "codec"), [("a.sox", "pcm_s32le"), ("a.nut", "flac"), ("a.rm", "ac3")])
def test_other_containers(tmp_path, name, codec):
    assert audio.measure(encode(tmp_path / name, codec, noise(1, rate=48_000))) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(("bits", "subtype"), [(16, "PCM_16"), (16, "FLOAT"), (24, "PCM_24")])
@pytest.mark.parametrize("shaped", [False, True])
def test_dither_alone_is_silent(tmp_path, bits, subtype, shaped):
    steps = np.random.default_rng(0).triangular(-1, 0, 1, 3 * RATE).round()
    path = written(tmp_path / "a.wav", (np.diff(steps) if shaped else steps) / 2 ** (bits - 1), subtype=subtype)
    assert not len(csi.transcribe(path))
    with pytest.raises(UnusableAudio, match="silent"):
        compute(Track("a", "a", path), ["cqt"], Recipe())


def forms(folder, samples, rate, count):
    """Seeded forms of one recording, from 90 dB down to 180 dB up."""
    random = np.random.default_rng(0)
    for number, decibels in enumerate([-90, -80, -60, 180, *random.uniform(-80, 0, count - 4)]):
        gains = [[1], [1, 1], [1, -1], [-0.7, 1], [0, 1], [1, -1, -1], [1, -1, 0, 0, 1, -1]][number % 7]
        containers = ["WAV", "AIFF", "W64", "CAF", "AU", "RF64"] + (["FLAC", "NIST"] if decibels < 0 else [])
        container = str(random.choice(containers))
        level = random.choice([1, -1]) * 10 ** (decibels / 20)
        subtype = "PCM_24" if decibels < 0 else "FLOAT"
        path = written(folder / f"{number}.wav", np.outer(gains, level * samples), rate, subtype, format=container)
        if container in SIZES and random.random() < 0.5:
            misstate(path, container, 7200)
        yield path


def test_no_form_changes_a_song_s_embedding_or_its_match(tmp_path):
    song = songs.song(1, 24)
    clean, cover = songs.write(tmp_path / "clean.wav", song), songs.write(tmp_path / "c.wav", songs.song(1, 24, 2))
    model = csi.load_model("starter")
    vector, answer = csi.embed([clean], model=model), csi.compare(clean, cover, model=model)
    for path in forms(tmp_path, song, songs.RATE, 7):
        assert np.vdot(csi.embed([path], model=model), vector) > 0.999, path.name  # both are of unit length
        found = csi.compare(path, cover, model=model)
        assert (found["match"], found["semitones"]) == (answer["match"], answer["semitones"]), path.name
        assert found["score"] == pytest.approx(answer["score"], abs=0.005), path.name


@pytest.mark.parametrize(("model", "tolerance"), [("voice-v2", 0.021), ("voice", 0.041)])  # one frame, or two
def test_no_form_changes_the_sung_notes(tmp_path, model, tolerance):
    voice = tones(TUNE) * np.linspace(1, 0.1, len(tones(TUNE)))
    notes = csi.transcribe(written(tmp_path / "clean.wav", voice, 16_000), model)
    assert len(notes) == len(TUNE)
    for path in forms(tmp_path, voice, 16_000, 14):
        np.testing.assert_allclose(csi.transcribe(path, model), notes, atol=tolerance, err_msg=path.name)


@pytest.mark.parametrize("problem", ["", "unreadable"])
def test_an_earlier_release_s_lost_clips_are_worth_another_try(tmp_path, problem):
    path = tmp_path / "list.json"
    write_sung_catalogue(path, Catalogue((Listed("a", "a", "", "test", problem=problem),), official=False))
    assert not worth_retrying(path)
    path.write_text(json.dumps({"format": 1, "catalogue": json.loads(path.read_text())["catalogue"]}))
    assert worth_retrying(path) == bool(problem)
