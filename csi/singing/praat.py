"""What Praat does for a singing set: it changes a voice, and measures how far labels lie from the sung pitch."""

import numpy as np
import parselmouth
from parselmouth.praat import call, run

from csi.errors import UnusableAudio
from csi.metrics.transcription import hertz, midi_pitch
from csi.singing.settings import Simulation

SHORTEST = 0.2  # seconds that Praat can analyse at any pitch
NEAR = 2  # semitones between a label and the pitch that Praat hears, beyond which one of them is simply wrong
HEARD = 0.9  # the least share of a changed clip's notes that must sound as they are labelled


def tracked(sound: parselmouth.Sound, notes: np.ndarray, step: float) -> parselmouth.Pitch:
    """Within the labels' range, and with low thresholds: what Praat takes for voiceless keeps its old pitch."""
    floor, ceiling = hertz(np.array([notes[:, 2].min() - 4, notes[:, 2].max() + 4]))
    return sound.to_pitch_ac(step, floor, silence_threshold=0.005, voicing_threshold=0.35, pitch_ceiling=ceiling)


def label_errors(samples: np.ndarray, rate: int, notes: np.ndarray) -> np.ndarray:
    """Each note's label less its median sung pitch, in semitones, where the two are near."""
    if len(samples) < SHORTEST * rate:
        return np.zeros(0)
    pitch = tracked(parselmouth.Sound(samples, rate), notes, 0.04)
    voiced = pitch.selected_array["frequency"] > 0
    times, sung = pitch.xs()[voiced], midi_pitch(pitch.selected_array["frequency"][voiced])
    spans = np.searchsorted(times, notes[:, :2])
    errors = np.array([label - np.median(sung[a:b]) for (a, b), label in zip(spans, notes[:, 2], strict=True) if b > a])
    return errors[np.abs(errors) < NEAR]


def changed_voice(
    samples: np.ndarray, rate: int, notes: np.ndarray, change: Simulation
) -> tuple[np.ndarray, np.ndarray]:
    """Praat's "Change gender", with the same duration and intervals, and the notes moved to match.

    It fails on noisy clips and below 50 Hz. Their labels would then be wrong, and would pass for a model's bias.
    """
    sound, moved = parselmouth.Sound(samples, rate), notes + np.array([0, 0, change.semitones])
    pitch = tracked(sound, notes, 0.01) if sound.duration >= SHORTEST else None
    if pitch and pitch.count_voiced_frames():
        median = call(pitch, "Get quantile", 0, 0, 0.5, "Hertz") * 2 ** (change.semitones / 12)
        run("random_initializeWithSeedUnsafelyButPredictably (0)")  # it cuts voiceless stretches at random
        changed = call([sound, pitch], "Change gender", change.formants, median, 1, 1).values[0].astype(np.float32)
        if len(label_errors(changed, rate, moved)) >= HEARD * len(notes):
            return changed, moved
    raise UnusableAudio("after Praat's voice change it does not sing its notes")
