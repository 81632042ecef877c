import json
import tracemalloc

import numpy as np
import pretty_midi
import pytest
import soundfile
from matplotlib.image import imread
from projects import Project
from voices import TUNE, tones, write_clip

import csi
from csi.metrics.transcription import note_scores
from csi.singing.labels import read_labels


@pytest.mark.parametrize(("rate", "gain"), [(8_000, 1), (44_100, 0.01)])
def test_the_shipped_model_hears_plain_tones_to_a_tenth_of_a_semitone(tmp_path, rate, gain):
    soundfile.write(tmp_path / "a.flac", gain * np.tile(tones(TUNE, rate), (2, 1)).T + 0.01, rate)
    assert (np.abs(csi.transcribe(tmp_path / "a.flac") - TUNE).max(0) < [0.05, 0.08, 0.1]).all()


@pytest.mark.parametrize(("samples", "level"), [(1, 0), (48_000, 0), (48_000, 3e-5), (160_000, 0.01)])
def test_silence_and_hiss_give_no_notes(tmp_path, samples, level):
    soundfile.write(tmp_path / "a.wav", level * np.random.default_rng(0).standard_normal(samples), 16_000)
    for name in ("a.mid", "a.csv", "a.png"):
        assert csi.transcribe(tmp_path / "a.wav", output=tmp_path / name).shape == (0, 3)
    assert (tmp_path / "a.csv").read_text() == "onset,offset,pitch\n"
    assert not pretty_midi.PrettyMIDI(str(tmp_path / "a.mid")).get_onsets().size


def test_each_format_holds_the_notes(tmp_path):
    audio = write_clip(tmp_path / "$a_{1$.wav")
    notes, *_ = (csi.transcribe(audio, output=tmp_path / "out" / name) for name in ("a.MID", "a.csv", "a.png"))
    assert np.allclose(read_labels(tmp_path / "out/a.csv").notes, notes, atol=1e-3)
    [track] = pretty_midi.PrettyMIDI(str(tmp_path / "out/a.MID")).instruments
    bends = [pretty_midi.pitch_bend_to_semitones(bend.pitch) for bend in track.pitch_bends]
    played = [(note.start, note.end, note.pitch + bend) for note, bend in zip(track.notes, bends, strict=True)]
    assert np.allclose(played, notes, atol=1e-3) and [note.pitch for note in track.notes] == [60, 62, 64, 57]
    red, _, blue = imread(tmp_path / "out/a.png")[..., :3].transpose(2, 0, 1)
    assert 0.005 < np.mean(red - blue > 0.05) < 0.1


def test_a_long_file_keeps_its_time_and_is_never_held_whole(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.tile(tones(TUNE, 8_000, seconds=5), 120), 8_000)
    csi.transcribe(write_clip(tmp_path / "short.wav"))  # loads the libraries
    tracemalloc.start()
    notes = csi.transcribe(tmp_path / "a.wav")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    expected = np.concatenate([TUNE + np.array([5 * at, 5 * at, 0]) for at in range(120)])
    assert note_scores(expected, notes)["COnPOff"] == 100 and peak < 600 * 16_000 * 4 / 3


def test_the_command(tmp_path):
    project = Project(tmp_path)
    write_clip(tmp_path / "a.wav")
    printed = project.csi("transcribe", "a.wav", "-o", "a.mid", "--json")
    assert [round(note["pitch"]) for note in json.loads(printed[printed.index("[") : printed.index("]") + 1])] == [
        60,
        62,
        64,
        57,
    ]
    assert (tmp_path / "a.mid").exists()
    assert "ends in one of .mid" in project.csi("transcribe", "a.wav", "-o", "a.wav", fails=True)


def test_a_file_that_is_no_audio_is_named(tmp_path):
    (tmp_path / "a.wav").write_text("words")
    with pytest.raises(csi.CsiError, match=r"a\.wav: unreadable"):
        csi.transcribe(tmp_path / "a.wav")
