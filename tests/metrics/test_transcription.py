import numpy as np
import pytest

from csi.metrics.transcription import note_scores


def test_a_worked_example():
    reference = np.array([[0, 1, 60], [1, 2, 62], [2, 3, 64], [3, 4, 65]], float)
    right, short, sharp, late = [0.04, 1.15, 60.4], [1, 1.7, 62], [2, 3, 64.6], [3.06, 4, 65]
    scores = note_scores(reference, np.array([right, short, sharp, late, [5, 6, 60], [7, 8, 60]]))
    assert scores == pytest.approx({"COnPOff": 20, "COnP": 40, "COn": 60})  # twice the matches, over 4 + 6 notes


def test_no_predicted_note_scores_nothing():
    assert set(note_scores(np.array([[0, 1, 60.0]]), np.zeros((0, 3))).values()) == {0}
