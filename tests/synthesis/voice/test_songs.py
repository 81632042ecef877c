"""Songs with a band: their labels against Praat, their stems, and the pieces that training mixes from them."""

import numpy as np
import pytest
from tunes import RATE, midi, tune

from csi.corpus.clips import SungSource
from csi.singing import pieces, praat
from csi.singing.catalogue import STEMS, stored_clips
from csi.singing.preparation import prepare
from csi.singing.settings import SungRun, SungTraining
from csi.singing.transcriber import Transcriber
from csi.synthesis import studio
from csi.synthesis.voice.formants import FRAME_RATE
from csi.synthesis.voice.mannerisms import mannerisms


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("songs")
    for seed in range(6):
        line = tune(seed, 120)
        midi(folder / "midi" / f"Song {seed}.mid", line, (line[::4] + np.array([0, 1, -24]), 33, ""))
    prepare(SungSource("songs", folder / "midi"), folder, folder, folder, RATE, 0, folder / "catalogue.json")
    return stored_clips(folder / "catalogue.json", folder, RATE, "all")


def test_the_lead_sings_its_labels_and_the_stems_add_up(clips):
    assert len(clips) == 6
    for clip in clips:
        stems = [clip.stem(name, 0, clip.length) for name in STEMS]
        assert np.median(np.abs(praat.label_errors(stems[0], RATE, clip.notes))) < 0.3
        assert np.array_equal(clip.samples(0, clip.length), sum(stems)) and 0.5 < sum(stems).std() < 1.5


@pytest.mark.parametrize("kind", pieces.MIXES)
def test_a_piece_has_notes_unless_its_singer_is_left_out(clips, monkeypatch, kind):
    monkeypatch.setattr(pieces, "MIXES", {kind: 1})
    cut = pieces.Pieces(Transcriber(SungRun("compact3", training=SungTraining(augment=True))), clips, ())
    batch = cut.batch(0, 0)
    assert np.isfinite(batch["samples"]).all() and batch["pitch"].any() == (kind != "band")
    assert np.array_equal(batch["samples"], cut.batch(0, 0)["samples"])


def test_mannerisms_leave_the_middle_of_a_note_around_its_pitch():
    notes = np.array([[0.5, 2.5, 60], [3, 5, 64]])
    bends = np.array([mannerisms(notes, 1_200, np.random.default_rng(seed))[0] for seed in range(60)])
    middle = bends[:, round(1.1 * FRAME_RATE) : round(1.9 * FRAME_RATE)]
    assert np.abs(middle.mean(1)).max() < 0.2 and np.ptp(middle, axis=1).max() > 1.5
    assert bends[:, round(0.5 * FRAME_RATE)].min() < -2


def test_a_compressor_narrows_the_dynamics_and_a_growing_delay_lowers_the_pitch():
    time = np.arange(2 * RATE) / RATE
    tone = np.sin(2 * np.pi * 400 * time).astype(np.float32)
    soft, loud = np.split(studio.compressed(tone * np.where(time < 1, 0.1, 1), np.random.default_rng(0)), 2)
    assert 1 < loud.std() / soft.std() < 9
    assert np.abs(np.fft.rfft(studio.delayed(tone, 0.05 * time))).argmax() == 2 * 380
