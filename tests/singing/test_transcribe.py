import json
import tracemalloc

import numpy as np
import pretty_midi
import pytest
import soundfile
from matplotlib.image import imread
from projects import Project
from songs import song, write
from tunes import midi, tune, wav
from voices import TUNE, tones, with_band, write_clip

import csi
from csi.audio import resampled
from csi.metrics.transcription import note_scores
from csi.notes.labels import read_labels
from csi.singing import inference
from csi.singing.outputs import MidiStyle, write_notes
from csi.singing.transcriber import load_transcriber


@pytest.mark.parametrize(("rate", "gain"), [(8_000, 1), (44_100, 0.01)])
def test_the_shipped_model_hears_plain_tones_to_a_tenth_of_a_semitone(tmp_path, rate, gain):
    soundfile.write(tmp_path / "a.flac", gain * np.tile(tones(TUNE, rate), (2, 1)).T + 0.01, rate)
    assert (np.abs(csi.transcribe(tmp_path / "a.flac") - TUNE).max(0) < [0.05, 0.08, 0.1]).all()


@pytest.mark.parametrize(("samples", "level"), [(1, 0), (48_000, 0), (48_000, 3e-5), (160_000, 0.01)])
def test_silence_and_hiss_give_no_notes(tmp_path, caplog, samples, level):
    soundfile.write(tmp_path / "a.wav", level * np.random.default_rng(0).standard_normal(samples), 16_000)
    for name in ("a.mid", "a.csv", "a.png"):
        assert csi.transcribe(tmp_path / "a.wav", output=tmp_path / name).shape == (0, 3)
    assert (tmp_path / "a.csv").read_text() == "onset,offset,pitch\n" and "No singer is heard" in caplog.text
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


def test_a_short_file_is_decoded_once_and_gives_the_notes_that_streaming_does(tmp_path, monkeypatch):
    audio, model, decoded = write_clip(tmp_path / "a.wav"), load_transcriber("voice"), []
    monkeypatch.setattr(inference, "resampled", lambda *given: decoded.append(given) or resampled(*given))
    notes = inference.transcribe_file(model, audio)
    assert len(decoded) == 1 and len(notes) == len(TUNE)
    monkeypatch.setattr(inference, "MOST_HELD", 0)
    assert np.array_equal(inference.transcribe_file(model, audio), notes) and len(decoded) > 2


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


def test_a_folder_is_written_into_a_folder_and_one_bad_file_costs_the_others_nothing(tmp_path):
    project = Project(tmp_path)
    write_clip(tmp_path / "takes" / "monday" / "a.1.wav", notes=TUNE[:3])
    write_clip(tmp_path / "b.flac")
    (tmp_path / "takes" / "bad.mp3").write_text("words")
    printed = project.csi("transcribe", "takes", "b.flac", "-o", "out", "--format", "CSV", fails=True)
    assert "bad.mp3: unreadable" in printed and "2 of 3 recordings: 7 notes" in printed
    assert [len(read_labels(tmp_path / "out" / name).notes) for name in ("monday/a.1.csv", "b.csv")] == [3, 4]


def test_only_a_midi_file_that_csi_wrote_is_replaced_unless_forced(tmp_path):
    audio, target = write_clip(tmp_path / "a.wav"), midi(tmp_path / "score.mid", tune(0))
    score = target.read_bytes()
    with pytest.raises(csi.CsiError, match="MIDI file that csi did not write"):
        csi.transcribe(audio, output=target)
    assert target.read_bytes() == score
    csi.transcribe(audio, output=target, force=True, tempo=77)
    slower = target.read_bytes()
    csi.transcribe(audio, output=target)
    assert len({score, slower, target.read_bytes()}) == 3


@pytest.mark.parametrize("table", ["onset,offset,pitch\n1,2,60\n", "1,2,60\n", "clip,group\na,female\n"])
def test_only_a_table_that_csi_wrote_and_nobody_corrected_is_replaced_unless_forced(tmp_path, table):
    audio, target = write_clip(tmp_path / "a.wav"), tmp_path / "notes.csv"
    for _ in "before csi wrote it", "after":
        target.write_text(table)
        with pytest.raises(csi.CsiError, match="no table that csi wrote, or has been edited"):
            csi.transcribe(audio, output=target)
        assert target.read_text() == table
        csi.transcribe(audio, output=target, force=True)
        csi.transcribe(audio, output=target)
        assert len(read_labels(target).notes) == 4


def test_a_folder_keeps_its_files_unless_forced_and_no_two_recordings_share_one(tmp_path):
    audio = write_clip(tmp_path / "a.wav")
    csi.transcribe(write_clip(tmp_path / "other" / "a.flac", notes=TUNE[:2]), output=tmp_path / "a.mid")
    labels = (tmp_path / "a.mid").read_bytes()
    for names, output, message in (
        (audio, tmp_path, r"a\.mid already exists"),
        ([audio, tmp_path / "other"], tmp_path / "out", "would both be written"),
        (audio, tmp_path / "all.json", "the output is a folder"),
    ):
        with pytest.raises(csi.CsiError, match=message):
            csi.transcribe_all(names, output=output)
    assert (tmp_path / "a.mid").read_bytes() == labels
    assert np.array_equal(csi.transcribe_all(audio, output=tmp_path, force=True)[audio], csi.transcribe(audio))
    assert len(pretty_midi.PrettyMIDI(str(tmp_path / "a.mid")).get_onsets()) == 4


@pytest.mark.parametrize("tempo", [20, 93.5, 400])
def test_a_tempo_leaves_the_seconds_alone(tmp_path, tempo):
    notes = csi.transcribe(write_clip(tmp_path / "a.wav"), output=tmp_path / "a.mid", tempo=tempo)
    midi = pretty_midi.PrettyMIDI(str(tmp_path / "a.mid"))
    assert midi.get_tempo_changes()[1] == pytest.approx([tempo], abs=1e-3)
    assert np.allclose([(note.start, note.end) for note in midi.instruments[0].notes], notes[:, :2], atol=1e-3)


@pytest.mark.parametrize("tempo", [0, -60, 5_000, float("nan")])
def test_an_impossible_tempo_is_refused(tmp_path, tempo):
    with pytest.raises(csi.CsiError, match="tempo must be from 20 to 400"):
        csi.transcribe(write_clip(tmp_path / "a.wav"), tempo=tempo)


@pytest.mark.parametrize(("start", "drift"), [(0, 0), (0.42, 0), (-0.45, 0), (0.6, -1.2)])
def test_a_tune_sung_between_the_keys_keeps_its_intervals_and_its_sound(tmp_path, start, drift):
    random, seconds = np.random.default_rng(0), np.arange(0, 80, 0.5)
    meant = random.integers(55, 67, len(seconds))
    sung = meant + start + drift * seconds / 80 + random.uniform(-0.25, 0.25, len(seconds))
    write_notes(tmp_path / "a.mid", np.column_stack([seconds, seconds + 0.4, sung]), tmp_path)
    [track] = pretty_midi.PrettyMIDI(str(tmp_path / "a.mid")).instruments
    assert [note.pitch for note in track.notes] == meant.tolist()
    assert np.allclose(read_labels(tmp_path / "a.mid").notes[:, 2], sung, atol=1e-3)


@pytest.mark.parametrize("tempo", [120, 400])
def test_two_hours_of_notes_open_in_pretty_midi_and_standard_tuning_takes_the_nearest_keys(tmp_path, tempo):
    notes = np.array([[1, 2, 60.45], [2, 3, 62.55], [7_200, 7_201, 60]])
    write_notes(tmp_path / "a.mid", notes, tmp_path, MidiStyle(tempo, "standard"))
    [track] = pretty_midi.PrettyMIDI(str(tmp_path / "a.mid")).instruments
    assert [note.pitch for note in track.notes] == [60, 63, 60] and track.notes[-1].start == pytest.approx(7_200)


def test_a_singer_is_followed_through_a_band_with_no_warning(tmp_path, caplog):
    right = {}
    for name in "voice", "voice-v2":
        mixes = ((tune(seed, 24), wav(tmp_path / "mix.wav", with_band(tune(seed, 24), seed))) for seed in range(3))
        scores = [note_scores(notes + np.array([1, 0.92, 0]), csi.transcribe(mix, name)) for notes, mix in mixes]
        right[name] = np.mean([each["COnP"] for each in scores])
        assert name != "voice" or not caplog.text
    assert right["voice"] > max(60, right["voice-v2"] + 15)


def test_a_band_alone_gets_hardly_any_notes(tmp_path):
    notes = np.concatenate([csi.transcribe(write(tmp_path / "band.wav", song(seed, 20))) for seed in range(3)])
    assert np.diff(notes[:, :2]).sum() < 0.2 * 60


def test_a_model_for_solos_warns_of_accompaniment_and_names_the_remedy(tmp_path, caplog):
    left_running = np.concatenate([tones(TUNE), np.random.default_rng(0).normal(0, 3e-4, 30 * 16_000)])
    soundfile.write(tmp_path / "solo.wav", left_running, 16_000)
    csi.transcribe(tmp_path / "solo.wav", "voice-v2")
    assert not caplog.text
    csi.transcribe(write(tmp_path / "band.wav", song(0, 20)), "voice-v2")
    assert "band.wav seems to have accompaniment" in caplog.text and "`voice` follows" in caplog.text


def test_earlier_voices_stay_loadable_by_name(tmp_path):
    audio = write_clip(tmp_path / "a.wav")
    found = [csi.transcribe(audio, name) for name in ("voice-v1", "voice-v2", "voice-v3")]
    assert np.allclose(found, TUNE, atol=0.1) and len({each.tobytes() for each in found}) == 3
    assert np.array_equal(found[-1], csi.transcribe(audio))


def test_a_file_that_is_no_audio_is_named(tmp_path):
    (tmp_path / "a.wav").write_text("words")
    with pytest.raises(csi.CsiError, match=r"a\.wav: unreadable"):
        csi.transcribe(tmp_path / "a.wav")


@pytest.mark.slow
def test_on_phone_recordings_the_second_voice_is_ten_points_above_the_first(tmp_path, real_data, caplog):
    utility = {}
    for name in "voice-v1", "voice-v2":
        csi.transcribe_all(real_data / "singreal", name, output=tmp_path / name)
        rows = csi.audit(tmp_path / name, real_data / "singreal")
        utility[name] = next(row["utility"] for row in rows if row["metric"] == "COnPOff")
    assert utility["voice-v2"] >= utility["voice-v1"] + 10 and "accompaniment" not in caplog.text
