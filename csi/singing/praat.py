"""What Praat does for a singing set: it changes a voice, and measures how far labels lie from the sung pitch."""

import numpy as np
import parselmouth
from parselmouth.praat import call, run

from csi.corpus.clips import Simulation
from csi.errors import UnusableAudio
from csi.metrics.transcription import hertz, midi_pitch

SHORTEST = 0.2  # seconds that Praat can analyse at any pitch
NEAR = 2  # semitones between a label and the pitch that Praat hears, beyond which one of them is simply wrong
DRIFT = 0.05  # semitones by which a voice change may miss its aim
HEARD = 0.9  # the least share of a changed clip's notes that must sound as they are labelled


def tracked(sound: parselmouth.Sound, notes: np.ndarray, step: float, formants: float = 1) -> parselmouth.Pitch:
    """Within the labels' range, and with low thresholds: what Praat takes for voiceless keeps its old pitch."""
    floor, ceiling = hertz(np.array([notes[:, 2].min() - 4, notes[:, 2].max() + 4]))
    ceiling *= max(1, formants)  # a voice change scales the pitch by this first, and forgets what passes the ceiling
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
    pitch = tracked(sound, notes, 0.01, change.formants) if sound.duration >= SHORTEST else None
    before = label_errors(samples, rate, notes)
    if pitch and pitch.count_voiced_frames() and len(before):
        median, aim = call(pitch, "Get quantile", 0, 0, 0.5, "Hertz"), change.semitones
        for _ in range(2):  # Praat takes a median of its own, so it may need a corrected aim
            run("random_initializeWithSeedUnsafelyButPredictably (0)")  # it cuts voiceless stretches at random
            result = call([sound, pitch], "Change gender", change.formants, median * 2 ** (aim / 12), 1, 1)
            after = label_errors(changed := result.values[0].astype(np.float32), rate, moved)
            drift = np.median(after) - np.median(before) if len(after) else 0
            if len(after) >= HEARD * len(notes) and abs(drift) < DRIFT:
                return changed, moved
            aim += drift
    raise UnusableAudio("after Praat's voice change it does not sing its notes")
