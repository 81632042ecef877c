"""With whisper-tiny from the Hugging Face hub, on speech that the tests make."""

import numpy as np
import pytest
import soundfile
import torch
from commands import as_json
from verses import FERRY, WINTER, spoken

import csi
from csi.channels.lyrics import hearing
from csi.channels.lyrics.hearing import RATE, model_folder, model_name, transcriber
from csi.channels.lyrics.phrases import place_of
from csi.channels.lyrics.transcriber import is_looping, windows_of
from csi.channels.lyrics.whisper import Decoder, Whisper
from csi.channels.lyrics.words import words_of

TINY = "openai/whisper-tiny"


def test_windows_cover_a_recording_whatever_its_pieces():
    samples = np.arange(65 * RATE, dtype=np.float32)
    starts, windows = zip(*windows_of(np.array_split(samples, 7)), strict=True)
    assert starts == (0, 30, 60) and np.array_equal(np.concatenate(windows), samples)


def test_a_loop_is_told_from_a_word_that_is_sung_twice():
    assert is_looping([9, *[1, 2, 3, 4] * 3]) and is_looping([9, *[1] * 5])
    assert not is_looping([9, *[1, 2, 3, 4] * 2]) and not is_looping([9, 1, 1, 1])


def test_a_model_is_named_by_size_name_or_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").mkdir()
    assert {model_name(each) for each in ("Tiny", "whisper-tiny", TINY)} == {TINY}
    assert model_name("mine") == str(tmp_path / "mine")
    with pytest.raises(csi.CsiError, match=r"lacks config\.json"):
        model_folder(model_name("mine"))


@pytest.mark.slow
def test_the_network_gives_the_logits_of_transformers():
    from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration

    folder, clips = model_folder(TINY), [spoken(FERRY[:1]), spoken(WINTER[:1])]
    tokens = [50258, 50259, 50359, 50364, 440, 2446]
    features = WhisperFeatureExtractor()(clips[1], sampling_rate=RATE, return_tensors="pt").input_features
    with torch.inference_mode():
        theirs = WhisperForConditionalGeneration.from_pretrained(folder)(
            features, decoder_input_ids=torch.tensor([tokens])
        )
        whisper = Whisper(folder, torch.device("cpu"), torch.float32)
        decoder = Decoder(whisper, torch.cat([whisper.encode(clip) for clip in clips]), len(tokens))
        ours = [decoder.step([token] * 2)[1] for token in tokens[:3]]
        decoder.drop(0)
        ours += [decoder.step([token])[0] for token in tokens[3:]]
    assert torch.allclose(torch.stack(ours), theirs.logits[0], atol=0.01)


def test_it_detects_the_language_and_writes_nothing_for_silence():
    german = ["Der Zug hat den Bahnhof am Morgen verlassen.", "Mein Bruder und ich gehen heute in den Garten."]
    heard = transcriber(TINY)([np.zeros(30 * RATE, np.float32), spoken(german, language="German")])
    place = place_of("meinbruderundich", heard.lines)
    assert heard.language == "de" and place.score > 0.7 and min(line.start for line in heard.lines) >= 30


@pytest.mark.slow
def test_a_library_hears_words_finds_them_as_text_and_matches_another_voice(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "music").mkdir()
    soundfile.write("music/ferry.wav", spoken(FERRY), RATE)
    soundfile.write("music/winter.wav", spoken(WINTER), RATE)
    soundfile.write("cover.wav", spoken(FERRY, "Female2"), RATE)
    assert as_json("index library music --lyrics-model tiny --lyrics")["lyrics"] == 2

    best = csi.Library("library").query_text("we carried water to the garden")[0]
    said = len(spoken(FERRY[:4])) / RATE
    assert best["track"] == "music/ferry.wav" and best["start"] - 1 <= said < best["end"]
    assert "garden" in words_of(best["words"])

    assert not any(row["match"] or row["evidence"] == "words" for row in csi.Library("library").query("cover.wav"))

    monkeypatch.setattr(hearing, "music_spans", lambda cqt: [(0, 60)])  # as if they were sung, for talk is no evidence
    compared = csi.compare("music/ferry.wav", "cover.wav", lyrics="tiny")
    assert (compared["match"], compared["evidence"]) == (True, "words")
