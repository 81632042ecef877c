"""Which of a file's streams is heard, and whether all of it is there."""

import os
import struct

import av
import numpy as np
import pytest
import soundfile
from test_audio import encode, sweep

from csi import audio
from csi.audio.contents import read_contents
from csi.corpus.tracks import Track
from csi.errors import UnusableAudio
from csi.features.compute import compute_many
from csi.settings import Recipe

FORMATS = {
    "a.wav": "pcm_s16le",
    "a.w64": "pcm_s16le",
    "a.aiff": "pcm_s16be",
    "a.au": "pcm_s16be",
    "a.caf": "pcm_s16le",
    "a.avi": "pcm_s16le",
    "a.flac": "flac",
    "a.wv": "wavpack",
    "a.mp3": "libmp3lame",
    "a.opus": "libopus",
    "a.webm": "libopus",
}


def with_streams(path, sounds, default):
    with av.open(str(path), "w") as container:
        streams = [container.add_stream("alac", 8000, layout="mono") for _ in sounds]
        for number, stream in enumerate(streams):
            stream.disposition = av.stream.Disposition.default if number == default else av.stream.Disposition.comment
        for stream, sound in zip(streams, sounds, strict=True):
            frame = av.AudioFrame.from_ndarray(sound[None], "flt", "mono")
            frame.sample_rate, frame.pts = 8000, 0
            container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


@pytest.mark.parametrize("ending", [".mkv", ".mp4"])
@pytest.mark.parametrize("default", range(3))
def test_the_default_stream_is_heard_and_names_the_file(tmp_path, ending, default):
    sounds = [sweep(8, 8000) * level for level in (0, 1, -2)]
    file = with_streams(tmp_path / f"a{ending}", sounds, default)
    np.testing.assert_allclose(audio.decode(file)[0], sounds[default], atol=1e-4)
    np.testing.assert_allclose(audio.decode(file, 6, 7)[0], sounds[default][48_000:56_000], atol=1e-4)
    assert read_contents(file).digest == read_contents(with_streams(tmp_path / "b.mkv", [sounds[default]], 0)).digest


@pytest.mark.parametrize(("name", "codec"), FORMATS.items())
def test_a_file_is_called_cut_short_only_once_it_is(tmp_path, caplog, name, codec):
    file = encode(tmp_path / name, codec, sweep(8, 48_000))
    audio.decode(file), audio.decode(file, 6, 20)
    with pytest.raises(UnusableAudio, match=r"^no audio after"):
        audio.decode(file, 30)
    os.truncate(file, file.stat().st_size // 2)
    audio.decode(file, 0, 1)
    assert not caplog.messages
    seconds = audio.measure(file)
    assert 3 <= seconds < 5
    [message] = caplog.messages
    assert message.startswith(f"{file} is cut short, and ends at {seconds:.1f} s.")
    with pytest.raises(UnusableAudio, match="cut short"):
        audio.decode(file, 7)


def test_an_mp4_that_lost_its_index_is_called_cut_short(tmp_path):
    file = encode(tmp_path / "a.m4a", "aac", sweep(3, 48_000))
    os.truncate(file, file.stat().st_size // 2)
    with pytest.raises(UnusableAudio, match="cut short"):
        read_contents(file)


@pytest.mark.parametrize("size", [0, 0x7FFF_F000, 0x7FFF_FFFF, 0x8000_0000, 0xFFFF_FFFF, 16_044])
def test_a_header_from_a_pipe_is_no_cut(tmp_path, caplog, size):
    soundfile.write(file := tmp_path / "a.wav", sweep(1, 8000), 8000)
    file.write_bytes(file.read_bytes()[:40] + struct.pack("<I", size) + file.read_bytes()[44:])
    assert audio.measure(file) == 1
    assert not caplog.messages


def test_a_length_that_is_guessed_from_the_bit_rate_is_no_cut(tmp_path, caplog):
    for name, bit_rate in ("low.mp3", 32_000), ("high.mp3", 320_000):
        with av.open(str(tmp_path / name), "w", options={"write_xing": "0", "id3v2_version": "0"}) as container:
            stream = container.add_stream("libmp3lame", 44_100, layout="mono", bit_rate=bit_rate)
            frame = av.AudioFrame.from_ndarray(sweep(3, 44_100)[None], "flt", "mono")
            frame.sample_rate = 44_100
            container.mux([*stream.encode(frame), *stream.encode(None)])
    (file := tmp_path / "a.mp3").write_bytes((tmp_path / "low.mp3").read_bytes() + (tmp_path / "high.mp3").read_bytes())
    assert audio.measure(file) == pytest.approx(6, abs=0.2)
    assert not caplog.messages


def test_a_workers_warning_reaches_the_callers_log(tmp_path, caplog):
    file = encode(tmp_path / "a.flac", "flac", sweep(8, 8000), 8000)
    os.truncate(file, file.stat().st_size // 2)
    [found] = compute_many([(Track("a", "", file), ["cqt"])], Recipe(), 1)
    assert found["cqt"]["seconds"] < 6
    assert caplog.text.count("a.flac is cut short") == 1
