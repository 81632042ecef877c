import numpy as np
import pytest
import soundfile
import torch
from toys import write_tune
from voices import tiny_encoder

from csi.corpus.tracks import Track
from csi.errors import CsiError
from csi.features import pretrained
from csi.features.checkpoints import CONVOLUTIONAL
from csi.features.compute import compute
from csi.features.extractors import at_frame_rate, built_in, extracted
from csi.features.inputs import WithFeature
from csi.features.layout import FRAME_SECONDS
from csi.settings import Extractor, Recipe

NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, 32_000).astype(np.float32)


def test_frames_are_averaged_or_repeated():
    values = np.arange(10.0)[:, None]
    assert at_frame_rate(values, 2.5, 1)[:, 0].tolist() == [1.5, 5.5]
    assert at_frame_rate(values[:3], 3, 2)[:, 0].tolist() == [0, 0, 1, 1, 2, 2]
    assert at_frame_rate(values, 0.3, 1).tolist() == [[4.5]]


def test_a_stored_frame_describes_its_own_moment():
    random = np.random.default_rng(0)
    for seconds, own, wanted in zip(random.uniform(1, 300, 200), *10 ** random.uniform(0, 2, (2, 200)), strict=True):
        count = max(1, round(seconds * own))
        stored = at_frame_rate((np.arange(count)[:, None] + 0.5) * seconds / count, seconds, wanted)[:, 0]
        assert len(stored) == int(seconds * wanted)
        assert np.abs(stored - (np.arange(len(stored)) + 0.5) / wanted).max() <= 0.501 * seconds / count


def test_a_cut_takes_the_same_seconds_of_both_features():
    cqt, values = np.arange(431) * FRAME_SECONDS, np.arange(1_000) / 10
    cut = WithFeature(cqt, values, 10)[100:][:50]
    assert len(cut) == 50 and len(cut.values) == 116 and abs(cut.values[0] - cut.cqt[0]) < 0.05


def spoiling(samples, rate):
    samples[:] = 0
    return torch.ones(len(samples) // 100, requires_grad=True)


def test_the_waveform_is_the_audio_and_no_feature_changes_another(tmp_path):
    track, own = Track("", "", write_tune(tmp_path / "a.wav", 0, 0, 3, 16_000)), own_feature("spoiling")
    found = compute(track, ["own", "waveform", "cqt"], Recipe(extractors=(own, built_in("waveform"))))
    samples = soundfile.read(track.path)[0]
    np.testing.assert_allclose(found["waveform"]["values"][:, 0], samples / np.abs(samples).max(), atol=1e-3)
    assert found["own"]["values"].tolist() == [[1]] * 15
    assert np.array_equal(found["cqt"]["cqt"], compute(track, ["cqt"], Recipe())["cqt"]["cqt"])


def own_feature(name, **args):
    return Extractor("own", f"{__name__}:{name}", 16_000, 5, args)


def faulty(samples, rate, kind):
    frames = samples[: len(samples) // 100 * 100].reshape(-1, 100)
    return {"turned": frames.T, "large": 1e6 * frames, "nan": np.nan * frames, "list": [1], "complex": 1j * frames}[
        kind
    ]


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("turned", "Time must be the first axis"),
        ("large", "too large for float16"),
        ("nan", "not finite"),
        ("list", "gives a list"),
        ("complex", "gives complex64"),
        ("other", r"fails: KeyError: 'other' \(test_extractors.py, line \d+\)"),
    ],
)
def test_a_functions_mistake_is_named(kind, message):
    with pytest.raises(CsiError, match=message):
        extracted(own_feature("faulty", kind=kind), NOISE)


def tiny_model(folder, kind):
    library = pretrained.import_transformers()
    if kind == "whisper":
        sizes = {"d_model": 12, "encoder_layers": 2, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
        library.WhisperModel(library.WhisperConfig(**sizes)).save_pretrained(folder)
        front_end = library.WhisperFeatureExtractor()
    else:
        tiny_encoder(folder, kind.removesuffix("-stable"))
        library.AutoConfig.from_pretrained(folder, do_stable_layer_norm="stable" in kind).save_pretrained(folder)
        front_end = library.Wav2Vec2FeatureExtractor()
    front_end.save_pretrained(folder)
    return front_end, library.AutoModel.from_pretrained(folder)


@pytest.mark.parametrize("kind", ["whisper", "wav2vec2-stable", *CONVOLUTIONAL])
def test_the_states_are_those_that_transformers_gives_for_each_layer(tmp_path, kind):
    front_end, network = tiny_model(tmp_path, kind)
    heard = front_end(NOISE, sampling_rate=16_000, return_tensors="pt")
    with torch.no_grad():
        expected = (network.encoder if kind == "whisper" else network)(**heard, output_hidden_states=True)
    for layer, states in {0: expected.hidden_states[0], -2: expected.hidden_states[1], 2: expected[0]}.items():
        found = pretrained.states(NOISE, 16_000, str(tmp_path), layer)
        np.testing.assert_allclose(found, states[0, :100], atol=1e-5)
    assert len(pretrained.states(np.tile(NOISE, 16), 16_000, str(tmp_path), 0)) in (1_598, 1_600)
    with pytest.raises(CsiError, match=r"no layer 3\. Choose from 0 to 2"):
        pretrained.states(NOISE, 16_000, str(tmp_path), 3)
    with pytest.raises(CsiError, match="hears 16000 samples a second"):
        pretrained.states(NOISE, 24_000, str(tmp_path), 0)
