import os
import subprocess
import sys
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile

from csi import audio
from csi.errors import UnusableAudio


def sweep(seconds, rate):
    time = np.arange(round(seconds * rate)) / rate
    return (0.3 * np.sin(2 * np.pi * (200 * time + 20 * time**2))).astype(np.float32)


def encode(path, codec, samples, rate=48_000, layout="stereo", picture=None):
    """`samples` in every channel; `picture` is the codec of a video stream that comes first."""
    with av.open(str(path), "w") as container:
        if picture:
            video = container.add_stream(picture, rate=1, width=16, height=16)
            video.pix_fmt = "rgb24" if picture == "png" else "yuv420p"
        if codec:
            stream = container.add_stream(codec, rate=rate, layout=layout)
        if picture:
            image = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8), format="rgb24")
            container.mux([*video.encode(image), *video.encode(None)])
        if codec:
            packed = np.repeat(samples, av.AudioLayout(layout).nb_channels)[None]
            frame = av.AudioFrame.from_ndarray(packed, format="flt", layout=layout)
            frame.sample_rate, frame.pts = rate, 0
            container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp3", "libmp3lame", {}),
        ("a.m4a", "aac", {}),
        ("a.webm", "libopus", {}),
        ("a.opus", "libopus", {}),
        ("a.flac", "flac", {}),
        ("a.wav", "pcm_s16le", {}),
        ("surround.m4a", "alac", {"layout": "5.1"}),
        ("eight.wv", "wavpack", {"layout": "7.1"}),
        ("video.mp4", "aac", {"picture": "mpeg4"}),
        ("cover.mp3", "libmp3lame", {"picture": "png"}),
    ],
)
def test_formats_give_the_signal_whole_and_by_span(tmp_path, name, codec, options):
    signal = sweep(8, 48_000)
    path = encode(tmp_path / name, codec, signal, **options)
    samples, rate = audio.decode(path)
    assert (rate, samples.dtype) == (48_000, np.float32)
    assert path.suffix in audio.EXTENSIONS
    assert audio.measure(path) == pytest.approx(8, abs=0.03)
    assert np.std(samples[: len(signal)] - signal) < 0.03
    span, _ = audio.decode(path, 5.5, 7)
    assert len(span) == 72_000
    lags = range(264_000 - 48, 264_000 + 49)  # WebM's clock counts milliseconds
    assert min(np.std(span - samples[lag : lag + 72_000]) for lag in lags) < 0.005


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
@pytest.mark.parametrize(("channels", "rate"), [(1, 8000), (2, 44_100), (6, 96_000), (11, 12_345)])
def test_agrees_with_libsndfile(tmp_path, subtype, channels, rate):
    path = tmp_path / "a.wav"
    soundfile.write(path, np.random.default_rng(0).uniform(-1, 1, (70_000, channels)), rate, subtype)
    samples, found = audio.decode(path)
    assert found == rate
    np.testing.assert_allclose(samples, soundfile.read(path, always_2d=True)[0].mean(axis=1), atol=1e-6)


def test_random_spans_are_exact(tmp_path):
    path = encode(tmp_path / "a.flac", "flac", sweep(30, 8000), 8000)
    whole, _ = audio.decode(path)
    for start, length in np.random.default_rng(0).uniform(0.1, 29, (20, 2)):
        span, _ = audio.decode(path, start, start + length)
        np.testing.assert_array_equal(span, whole[round(start * 8000) : round((start + length) * 8000)])
    with pytest.raises(UnusableAudio, match="no audio after 31 s"):
        audio.decode(path, 31)


@pytest.mark.parametrize(
    "name", ["夜に駆ける 'live' \"1\".WAV", "pipe:0", "concat:a|b", "-%03d?#.wav", "caf\udce9.wav", "a.mp3"]
)
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    soundfile.write("plain.wav", sweep(1, 8000), 8000)
    assert audio.measure(Path("plain.wav").rename(name)) == 1


@pytest.mark.parametrize(
    "text",
    [
        "ffconcat version 1.0\nfile other.mp3\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.mp3\n#EXT-X-ENDLIST\n",
    ],
)
@pytest.mark.parametrize("name", ["list.mp3", "list.m3u8"])
def test_a_playlist_opens_nothing(tmp_path, text, name):
    encode(tmp_path / "other.mp3", "libmp3lame", sweep(1, 48_000))
    (tmp_path / name).write_text(text)
    with pytest.raises(UnusableAudio, match="unreadable"):
        audio.decode(tmp_path / name)


def test_joined_files_keep_the_first_rate(tmp_path):
    first = encode(tmp_path / "1.mp3", "libmp3lame", sweep(3, 44_100), 44_100)
    second = encode(tmp_path / "2.mp3", "libmp3lame", sweep(2, 32_000), 32_000, "mono")
    (tmp_path / "both.mp3").write_bytes(first.read_bytes() + second.read_bytes())
    samples, rate = audio.decode(tmp_path / "both.mp3")
    assert len(samples) / rate == pytest.approx(5, abs=0.2)


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "libmp3lame"), ("a.webm", "libopus"), ("a.flac", "flac")])
def test_a_cut_file_measures_what_it_holds(tmp_path, name, codec):
    path = encode(tmp_path / name, codec, sweep(8, 48_000))
    os.truncate(path, path.stat().st_size // 2)
    assert 3 < audio.measure(path) < 5


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "libmp3lame"), ("a.m4a", "aac"), ("a.webm", "libopus")])
def test_random_damage_gives_samples_or_a_reason(tmp_path, name, codec):
    path = encode(tmp_path / name, codec, sweep(1, 48_000))
    clean, random, outcomes = np.fromfile(path, np.uint8), np.random.default_rng(0), set()
    for _ in range(40):
        damaged = clean.copy()
        damaged[random.integers(len(clean), size=30)] = random.integers(256, size=30)
        damaged[: random.choice([len(clean), 100])].tofile(path)
        try:
            outcomes.add(bool(np.isfinite(audio.decode(path)[0]).all()))
        except UnusableAudio:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_bad_files_name_their_fault(tmp_path):
    (tmp_path / "empty.mp3").touch()
    (tmp_path / "page.mp3").write_text("<html>Not found</html>" * 100)
    soundfile.write(tmp_path / "header.wav", np.zeros(0), 8000)
    soundfile.write(tmp_path / "nan.wav", np.full(8000, np.nan), 8000, "FLOAT")
    soundfile.write(tmp_path / "long.wav", np.zeros(7 * 3600), 1)
    encode(tmp_path / "mute.mp4", None, None, picture="mpeg4")
    os.mkfifo(tmp_path / "fifo.wav")
    for name, reason in {
        "empty.mp3": "empty",
        "page.mp3": "unreadable",
        "header.wav": "empty",
        "nan.wav": "NaN",
        "long.wav": "longer than 6 hours",
        "mute.mp4": "no audio stream",
        "fifo.wav": "not a regular file",
    }.items():
        with pytest.raises(UnusableAudio, match=reason):
            audio.decode(tmp_path / name)
    assert len(audio.decode(tmp_path / "long.wav", 23_000, 23_100)[0]) == 100


def test_a_missing_file_is_not_a_bad_track(tmp_path):
    with pytest.raises(FileNotFoundError):
        audio.decode(tmp_path / "gone.mp3")


def test_importing_loads_no_decoder():
    subprocess.run([sys.executable, "-c", "import csi.audio, sys; assert 'av' not in sys.modules"], check=True)
