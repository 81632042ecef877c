"""Singing with words, from a stand-in for a Piper voice: each phoneme lasts 93 ms, and only vowels are loud."""

import json

import librosa
import numpy as np
import pytest
from loopback import Reply, serve
from onnx import TensorProto, helper, numpy_helper

from csi.corpus.clips import SungSource
from csi.singing.catalogue import stored_clips
from csi.singing.preparation import prepare
from csi.synthesis.voice import speech
from csi.synthesis.voice.formants import FRAME_RATE, RATE
from csi.synthesis.voice.melodies import performed, wandering
from csi.synthesis.voice.vocoder import sing_words

UNITS, PIPER_RATE, STRESS = 8, 22_050, "\u02c8"
PHONEME = UNITS * speech.PIPER_HOP / PIPER_RATE  # seconds


def stand_in():
    """The bytes of its model and of its settings."""
    vowels = set("".join(speech.VOWELS))
    symbols = sorted(set("_^$ ." + STRESS + "".join([*speech.OPENINGS, *speech.ENDINGS])) | vowels)
    phase = 2 * np.pi * 12 * np.arange(UNITS * speech.PIPER_HOP) / (UNITS * speech.PIPER_HOP)  # 129 Hz
    tables = {
        "units": [0 if each in "_ " + STRESS else UNITS - 0.5 for each in symbols],
        "gains": [[0.2 if each in vowels else 0.002] for each in symbols],
        "tone": sum(np.sin(each * phase) / each for each in range(1, 50)),
    }
    nodes = [
        helper.make_node("Gather", ["units", "input"], ["wanted"]),
        helper.make_node("Ceil", ["wanted"], ["lengths"]),
        helper.make_node("Cast", ["lengths"], ["heard"], to=TensorProto.BOOL),
        helper.make_node("Squeeze", ["heard"], ["kept"]),
        helper.make_node("Gather", ["gains", "input"], ["gain"]),
        helper.make_node("Mul", ["gain", "tone"], ["sounds"]),
        helper.make_node("Compress", ["sounds", "kept"], ["output"], axis=1),
    ]
    kinds = {"input": TensorProto.INT64, "input_lengths": TensorProto.INT64, "scales": TensorProto.FLOAT}
    inputs = [helper.make_tensor_value_info(name, kind, None) for name, kind in kinds.items()]
    weights = [numpy_helper.from_array(np.array(each, np.float32), name) for name, each in tables.items()]
    output = helper.make_tensor_value_info("output", TensorProto.FLOAT, None)
    graph = helper.make_graph(nodes, "voice", inputs, [output], weights)
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 15)])
    settings = {"phoneme_id_map": {each: [at] for at, each in enumerate(symbols)}, "audio": {"sample_rate": PIPER_RATE}}
    return model.SerializeToString(), json.dumps(settings).encode()


@pytest.fixture(scope="module")
def speak(tmp_path_factory):
    files = [tmp_path_factory.mktemp("piper") / name for name in ("a.onnx", "a.json")]
    for file, content in zip(files, stand_in(), strict=True):
        file.write_bytes(content)
    return speech.piper(*files)


@pytest.fixture(scope="module")
def said(speak):
    return speech.spoken(speak, 1.0, np.random.default_rng(0), phrases=4)


def test_the_voice_says_when_each_phoneme_begins(speak):
    samples, begins = speak("sta.")
    assert begins[:4] == pytest.approx(PHONEME * np.array([1, 2, 3, 4]))
    assert np.flatnonzero(np.abs(samples) > 0.05)[[0, -1]] / RATE == pytest.approx(begins[2:4], abs=0.002)


def test_a_syllables_vowel_is_where_the_sound_is_loud(said):
    assert len(said.syllables) > 30 and 0 < said.refrain.mean() < 0.5
    for _, vowel, ending, _ in said.syllables:
        loud = said.decibels.max(1) > 0
        assert loud[vowel + 1 : ending].all() and not loud[vowel - 5]
        assert min(abs((ending - vowel) / FRAME_RATE - count * PHONEME) for count in (1, 2)) < 0.025


@pytest.mark.parametrize(("seed", "middle"), [(0, 46), (1, 58), (2, 72)])
def test_words_are_sung_at_their_notes_pitch_and_time(said, seed, middle):
    random = np.random.default_rng(seed)
    line = performed(wandering(random), middle, random)
    samples, notes = sing_words(line, [said], seed, seed)
    assert np.allclose(notes[:, [0, 2]], line[:, [0, 2]], atol=0.003)
    assert (notes[:, 1] > notes[:, 0]).all() and (notes[1:, 0] >= notes[:-1, 1]).all()
    lowest = librosa.midi_to_hz(notes[:, 2].min() - 3)
    heard = librosa.hz_to_midi(librosa.yin(samples, fmin=lowest, fmax=1_200, sr=RATE, frame_length=800, hop_length=80))
    errors = [np.median(heard[round(200 * a) : round(200 * b)]) - pitch for a, b, pitch in notes]
    assert np.quantile(np.abs(errors), 0.75) < 0.2
    after_a_gap = np.rint(RATE * notes[1:, 0][notes[1:, 0] - notes[:-1, 1] > 0.05]).astype(int)
    assert np.median([samples[at : at + 480].std() / samples[at - 800 : at - 320].std() for at in after_a_gap]) > 3
    assert np.array_equal(samples, sing_words(line, [said], seed, seed)[0])


def test_a_set_with_words_fetches_its_voices_once_and_stores_the_notes_as_sung(tmp_path, monkeypatch):
    monkeypatch.setattr(speech, "VOICES", {"one": ("place", 1.0)})
    monkeypatch.setattr(speech.spoken, "__defaults__", (2,))
    stored = {}
    with serve(dict(zip(("/place/one.onnx", "/place/one.onnx.json"), map(Reply, stand_in()), strict=True))) as server:
        monkeypatch.setattr(speech, "PIPER", server.url(""))
        for words in True, False, True:
            source = SungSource("demo", clips=6, words=words, limit={"train": 1, "val": 1, "test": 1})
            prepare(source, tmp_path, tmp_path, tmp_path, RATE, 0, tmp_path / "list.json")
            stored[words] = stored_clips(tmp_path / "list.json", tmp_path, RATE, "all")[0].notes
        assert len(server.requests) == 2
    assert np.allclose(stored[True][:, 0], stored[False][:, 0], atol=0.003)
    assert not np.allclose(stored[True][:, 1], stored[False][:, 1], atol=0.01)
