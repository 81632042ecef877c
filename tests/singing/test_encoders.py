import shutil

import librosa
import numpy as np
import pytest
import torch
from voices import TUNE, tiny_encoder, tones

import csi
from csi.errors import CsiError
from csi.features.checkpoints import CONVOLUTIONAL as TYPES
from csi.singing.cqt import ConstantQ
from csi.singing.inference import read_frames
from csi.singing.settings import SungRun, SungTraining
from csi.singing.transcriber import Transcriber, load_transcriber, save_transcriber


def test_the_baselines_cqt_is_librosas():
    samples, layer = tones(TUNE, 44_100), ConstantQ(44_100, 1_024, 36, 168)
    ours = layer(torch.from_numpy(np.pad(samples, (layer.reach, layer.reach + 1)))[None])[0] * layer.lengths.sqrt()
    theirs = librosa.cqt(
        samples, sr=44_100, hop_length=1_024, fmin=librosa.midi_to_hz(36), n_bins=168, bins_per_octave=24
    )
    assert np.linalg.norm(ours.numpy().T - np.abs(theirs)) < 0.02 * np.linalg.norm(theirs)


@pytest.mark.parametrize("kind", ["compact", "compact2", "compact3", "efficientnet", *TYPES])
def test_a_model_gives_a_frame_for_each_hop_and_its_file_stands_alone(tmp_path, kind):
    encoder = tiny_encoder(tmp_path / "encoder", kind) if kind in TYPES else kind
    model = Transcriber(SungRun(encoder, training=SungTraining(layers=1)))
    save_transcriber(model, tmp_path / "model.safetensors")
    shutil.rmtree(tmp_path / "encoder", ignore_errors=True)
    samples = np.random.default_rng(0).standard_normal(3 * model.encoder.hop + 17).astype(np.float32)
    frames = read_frames(model, [samples], 1)
    assert frames.shape == (4, 3) and np.array_equal(frames, read_frames(load_transcriber(tmp_path), [samples], 1))
    if kind in TYPES:
        assert (len(model.encoder.network.encoder.layers), model.frame_rate) == (1, 50)
    if kind == "efficientnet":  # B0's 5,288,548, less its classifier and two of its three input channels
        assert sum(each.numel() for each in model.encoder.parameters()) == 5_288_548 - 1_281_000 - 2 * 32 * 9


@pytest.mark.parametrize("name", ["voice-v1", "voice-v2", "voice-v3"])
def test_pieces_join_as_if_there_were_none(name):
    model, samples = load_transcriber(name), 8 * np.tile(tones(TUNE), 3)
    whole = read_frames(model, [samples], 1)
    model.encoder.piece = 70
    assert np.allclose(read_frames(model, np.array_split(samples, 37), 1), whole, atol=2e-4)


def test_the_overlap_holds_all_that_a_frame_of_compact3_sees():
    model = Transcriber(SungRun("compact3", training=SungTraining(width=0.25)))
    middle, overlap = model.encoder.overlap + 20, model.encoder.overlap
    samples = torch.randn(1, model.span(2 * middle + 1), generator=torch.Generator().manual_seed(0))
    hop = model.encoder.hop
    with torch.no_grad():
        whole, part = model.encoder(samples), model.encoder(samples[:, 20 * hop : -20 * hop])
    assert torch.allclose(whole[0, middle], part[0, overlap], atol=1e-5)
    assert not torch.allclose(whole[0, middle - overlap], part[0, 0], atol=1e-5)


def test_a_model_of_the_other_sort_is_named_as_such(tmp_path):
    save_transcriber(load_transcriber("voice"), tmp_path / "model.safetensors")
    with pytest.raises(CsiError, match="transcribes singing"):
        csi.load_model(tmp_path)
    with pytest.raises(CsiError, match="finds covers"):
        load_transcriber("starter")
