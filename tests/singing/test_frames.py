import numpy as np
import pytest
import torch

from csi.singing.frames import find_notes, label_frames
from csi.singing.heads import BINS, QuarterTones, Semitones


def test_the_papers_rules_on_a_worked_example():
    onset = [0, 0.9, 0.5, 0, 0, 0.39, 0, 0, 0, 0.4, 0, 0, 0, 0, 0.8, 0, 0, 0, 0.7, 0.7, 0]
    silence = [1, 0.6, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0.49, 0.5, 1, 0, 0, 0, 0, 0, 0, 0]
    pitch = [0, 59, 60, 60, 60, 0, 0, 0, 0, 62, 62, 62, 62, 0, 0, 0, 0, 0, 64, 64, 64]
    notes = find_notes(np.array([onset, silence, pitch]).T, 10, fractional=False)
    assert notes.tolist() == [[0.1, 0.9, 60], [0.9, 1.2, 62], [1.8, 2.1, 64]]  # the note at 1.4 s has no votes


def test_a_note_shorter_than_a_frame_leaves_the_next_alone():
    onset, pitch = label_frames(np.array([[0.1, 0.104, 50], [0.104, 0.16, 60], [0.2, 0.205, 70]]), 12, 50)
    assert np.flatnonzero(onset).tolist() == [5, 10] and pitch.tolist() == [0] * 5 + [60] * 3 + [0, 0, 70, 0]


@pytest.mark.parametrize(("head", "within"), [(Semitones(4), 0.5), (QuarterTones(BINS + 4), 0.01)])
@pytest.mark.parametrize("seed", range(3))
def test_targets_read_back_as_their_notes_even_an_hour_in(head, within, seed):
    random = np.random.default_rng(seed)
    lengths, rests = random.uniform(0.1, 1, 30), random.choice([0, 0.2], 30)
    ends = np.cumsum(lengths + rests)
    notes = np.column_stack([ends - lengths, ends, random.uniform(36, 83, 30)])
    labels = label_frames(notes + np.array([3600, 3600, 0]), 181_500, 50)
    targets = head.targets(*(torch.from_numpy(each[180_000:])[None] for each in labels))[0]
    frames = torch.column_stack([targets[:, :2], head.pitch(targets.clamp_min(1e-30).log())])
    found = find_notes(frames.numpy(), 50, head.fractional)
    assert (np.abs(found - notes).max(0) <= [0.0101, 0.0101, within]).all()


def test_the_papers_loss_against_torchs_own():
    head, logits = Semitones(4), torch.randn(1, 3, 20, generator=torch.Generator().manual_seed(0))
    losses = head.losses(logits, head.targets(torch.tensor([[1.0, 0, 0]]), torch.tensor([[59.6, 47.2, 0]])))
    chance, entropy = logits[0].sigmoid(), torch.nn.functional.cross_entropy
    assert losses["onset"] == pytest.approx(-(15 * chance[0, 0].log() + (1 - chance[1:, 0]).log().sum()) / 3)
    assert losses["silence"] == pytest.approx(-((1 - chance[:2, 1]).log().sum() + chance[2, 1].log()) / 3)
    octave, name = (
        entropy(logits[0, :, 2:7], torch.tensor([2, 0, 4])),
        entropy(logits[0, :, 7:], torch.tensor([0, 11, 12])),
    )
    assert losses["pitch"] == pytest.approx(octave + name)
