"""What Praat does for a singing set: it changes a voice, and measures how far labels lie from the sung pitch."""

import numpy as np
import parselmouth
from parselmouth.praat import call, run

from csi.errors import UnusableAudio
from csi.metrics.transcription import midi_pitch
from csi.singing.settings import Simulation

FLOOR, CEILING = 65, 1_000  # Hz
SHORTEST = 0.1  # seconds that Praat can analyse


def changed_voice(samples: np.ndarray, rate: int, change: Simulation) -> np.ndarray:
    """Praat's "Change gender", with the same duration and the same intervals."""
    sound = parselmouth.Sound(samples, rate)
    pitch = sound.to_pitch(0.01, FLOOR, CEILING) if sound.duration >= SHORTEST else None
    if not (pitch and pitch.count_voiced_frames()):
        raise UnusableAudio("Praat finds no pitch in it to change")
    median = call(pitch, "Get quantile", 0, 0, 0.5, "Hertz") * 2 ** (change.semitones / 12)
    run("random_initializeWithSeedUnsafelyButPredictably (0)")  # it cuts voiceless stretches at random
    return call([sound, pitch], "Change gender", change.formants, median, 1, 1).values[0].astype(np.float32)


def label_errors(samples: np.ndarray, rate: int, notes: np.ndarray) -> np.ndarray:
    """Each note's label less the median sung pitch, in semitones, where they agree to within one."""
    if len(samples) < SHORTEST * rate:
        return np.zeros(0)
    pitch = parselmouth.Sound(samples, rate).to_pitch(0.02, FLOOR, CEILING)
    voiced = pitch.selected_array["frequency"] > 0
    times, sung = pitch.xs()[voiced], midi_pitch(pitch.selected_array["frequency"][voiced])
    spans = np.searchsorted(times, notes[:, :2])
    errors = np.array([label - np.median(sung[a:b]) for (a, b), label in zip(spans, notes[:, 2], strict=True) if b > a])
    return errors[np.abs(errors) < 1]
