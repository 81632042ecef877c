"""How well one clip's notes were transcribed: mir_eval's F-measures at its defaults, in percent.

Notes are (n, 3): onset and offset in seconds, and a MIDI pitch that may be fractional. An onset may be 50 ms off, a
pitch 50 cents, and an offset 50 ms or a fifth of the note. With no note on either side, every score is 0.
"""

import numpy as np

METRICS = ("COnPOff", "COnP", "COn")


def hertz(pitch: np.ndarray) -> np.ndarray:
    return 440 * 2 ** ((pitch - 69) / 12)


def midi_pitch(frequency: np.ndarray) -> np.ndarray:
    return 69 + 12 * np.log2(frequency / 440)


def note_scores(reference: np.ndarray, estimate: np.ndarray) -> dict[str, float]:
    from mir_eval import transcription

    if not (len(reference) and len(estimate)):
        return dict.fromkeys(METRICS, 0.0)
    both = reference[:, :2], hertz(reference[:, 2]), estimate[:, :2], hertz(estimate[:, 2])
    scores = (
        transcription.precision_recall_f1_overlap(*both),
        transcription.precision_recall_f1_overlap(*both, offset_ratio=None),
        transcription.onset_precision_recall_f1(reference[:, :2], estimate[:, :2]),
    )
    return {name: 100 * each[2] for name, each in zip(METRICS, scores, strict=True)}
