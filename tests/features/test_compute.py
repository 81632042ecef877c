import subprocess
import sys

import numpy as np
import pytest
import soundfile

from csi import audio
from csi.corpus.tracks import Track
from csi.errors import CsiError, UnusableAudio
from csi.features import cqt
from csi.features.compute import compute, compute_many
from csi.settings import Recipe

ALL = ("cqt", "f0", "timbre")


def track(path, **span):
    return Track("t", "w", path, **span)


@pytest.mark.filterwarnings("ignore:n_fft")
@pytest.mark.parametrize("recipe", [Recipe(), Recipe("librosa", "reference", "reference"), Recipe("nnaudio")])
@pytest.mark.parametrize(("seconds", "rate", "frames"), [(0.24, 8000, 1), (19 * 512 / 22_050 + 2e-5, 48_000, 2)])
def test_every_recipe_gives_the_layout(recording, recipe, seconds, rate, frames):
    found = compute(track(recording(seconds=seconds, rate=rate)), ALL, recipe)
    assert {name: (array.shape, array.dtype) for each in found.values() for name, array in each.items()} == {
        "cqt": ((frames, 84), np.float16),
        "seconds": ((1,), np.float32),
        "f0": ((5 * frames,), np.float16),
        "timbre": ((256,), np.float32),
    }
    assert found["cqt"]["cqt"].max() == 1
    assert found["cqt"]["seconds"][0] == pytest.approx(seconds, abs=1e-4)


def test_one_streamed_decode_serves_all(recording, monkeypatch):
    path, calls, blocks = recording(seconds=6, rate=44_100), [], audio.blocks
    expected = cqt.stored(cqt.fast(*audio.decode(path, 1, 5)))
    monkeypatch.setattr(audio, "blocks", lambda *arguments: calls.append(1) or blocks(*arguments))
    together = compute(track(path, start=1, end=5), ALL, Recipe())
    assert len(calls) == 1
    np.testing.assert_allclose(together["cqt"]["cqt"], expected, atol=1e-3)
    for feature in ALL:
        np.testing.assert_equal(compute(track(path, start=1, end=5), [feature], Recipe()), {feature: together[feature]})


@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        (np.zeros(8000), "silent"),
        (np.full(8000, 0.1), "silent"),
        (np.tile([1, -1], 4000) / 32_768, "silent"),
        (np.sin(np.arange(1000)), "too short"),
    ],
)
def test_unusable_audio(tmp_path, samples, reason):
    soundfile.write(tmp_path / "a.wav", samples, 8000)
    with pytest.raises(UnusableAudio, match=reason):
        compute(track(tmp_path / "a.wav"), ALL, Recipe())


def test_npy_fills_the_stored_grid(tmp_path):
    pooled = np.random.default_rng(0).uniform(0, 9, (84, 30))
    np.save(path := tmp_path / "1_2.npy", pooled)
    found = compute(track(path), ["cqt"], Recipe())["cqt"]
    for copy in found["cqt"][::2], found["cqt"][1::2]:
        np.testing.assert_allclose(copy, pooled.T / pooled.max(), atol=1e-3)
    assert found["seconds"][0] == pytest.approx(30 * 0.4644, abs=1e-3)
    assert len(compute(track(path, start=4.64, end=9.28), ["cqt"], Recipe())["cqt"]["cqt"]) == 20
    with pytest.raises(CsiError, match="needs f0 and timbre") as raised:
        compute(track(path), ALL, Recipe())
    assert not isinstance(raised.value, UnusableAudio)


@pytest.mark.parametrize(
    ("array", "reason"),
    [
        (np.ones((30, 84)), "84 rows"),
        (np.ones((84, 0)), "empty"),
        (np.zeros((84, 3)), "silent"),
        (np.full((84, 3), -80.0), "logarithm"),
        (np.full((84, 3), np.nan), "NaN"),
        (np.array([{}]), "unreadable"),
        (b"", "unreadable"),
        (b"\x93NUMPY\x01\x00\x08\x00{'descr'", "unreadable"),
    ],
)
def test_bad_npy(tmp_path, array, reason):
    path = tmp_path / "a.npy"
    path.write_bytes(array) if isinstance(array, bytes) else np.save(path, array)
    with pytest.raises(UnusableAudio, match=reason):
        compute(track(path), ["cqt"], Recipe())


def test_a_vanished_file_is_raised(tmp_path):
    with pytest.raises(FileNotFoundError):
        list(compute_many([(track(tmp_path / "gone.wav"), ["cqt"])], Recipe(), 1))


def test_workers_serve_a_script_with_no_guard(recording, tmp_path):
    (tmp_path / "script.py").write_text(f"""
import numpy, torch
from pathlib import Path
from csi.corpus.tracks import Track
from csi.features.compute import compute, compute_many
from csi.settings import Recipe
torch.ones(500, 500).mm(torch.ones(500, 500))
good, bad = Track("", "", Path({str(recording())!r})), Track("", "", Path(__file__))
first, second = compute_many([(bad, ["cqt"]), (good, ["cqt"])], Recipe(), 2)
print(type(first).__name__, numpy.array_equal(second["cqt"]["cqt"], compute(good, ["cqt"], Recipe())["cqt"]["cqt"]))
""")
    done = subprocess.run(
        [sys.executable, "-X", "warm", tmp_path / "script.py"], capture_output=True, text=True, check=True
    )
    assert (done.stdout, done.stderr) == ("UnusableAudio True\n", "")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_an_hour_at_48_khz_fits_in_memory(tmp_path, tune):
    minute = np.repeat(tune(60, 48_000)[:, None], 2, axis=1)
    with soundfile.SoundFile(path := tmp_path / "hour.flac", "w", 48_000, 2) as file:
        for _ in range(60):
            file.write(minute)
    script = f"""
from pathlib import Path
from csi.corpus.tracks import Track
from csi.features.compute import compute
from csi.settings import Recipe
assert compute(Track("", "", Path({str(path)!r})), {ALL}, Recipe())["cqt"]["seconds"][0] == 3600
print(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""
    kilobytes = int(subprocess.check_output([sys.executable, "-c", script]))
    path.unlink()
    print(f"peak: {kilobytes} kB")
    assert kilobytes * 1024 < 2e9
