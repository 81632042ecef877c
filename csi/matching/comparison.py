"""Two recordings against each other."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from csi.embedding.recordings import Heard
from csi.embedding.segments import Grid
from csi.matching.alignment import ANCHORS, key_and_tempo, located, passages
from csi.matching.scores import Stack, cosines, length, relative, segment_scores
from csi.matching.verdicts import chances
from csi.models.calibration import Calibration

MOST_PASSAGES = 20


@dataclass(frozen=True)
class Comparison:
    """Unless the verdict is "no match", `semitones` and `tempo_ratio` say how the second differs from the first."""

    score: float
    match: bool | None  # None: the model has no calibration
    semitones: int | None = None
    tempo_ratio: float | None = None
    passages: tuple[dict[str, float], ...] = ()

    def record(self) -> dict[str, Any]:
        return vars(self) | {"passages": list(self.passages)}


def compare_heard(first: Heard, second: Heard, grid: Grid, calibration: Calibration | None, rate: float) -> Comparison:
    if not (first.vectors.any() and second.vectors.any()):
        return Comparison(0.0, False)
    # The shorter one is the query, so the order of the two changes no score.
    query, longer = sorted((first.vectors, second.vectors), key=lambda rows: (length(rows), rows.sum()))
    other = Stack.of([longer])
    scores = segment_scores(query, other)
    match = bool(chances(calibration, scores, length(query), other.lengths)[0] <= rate) if calibration else None
    score = round(float(relative(scores, query)[0]), 4)
    if match is False:
        return Comparison(score, match)
    cells = cosines(first.vectors, second.vectors)
    found = sorted(islice(passages(cells), MOST_PASSAGES))
    names = "a_start", "a_end", "b_start", "b_end"
    where = [
        dict(zip(names, located(each, grid, (0, first.seconds), (0, second.seconds)), strict=True)) for each in found
    ]
    anchors = []
    for row in np.argsort(-cells.max(1))[:ANCHORS].tolist():
        column = int(cells[row].argmax())
        anchors.append((grid.span(row, row, first.seconds), grid.span(column, column, second.seconds)))
    semitones, ratio = key_and_tempo(first.cqt, second.cqt, anchors)
    return Comparison(score, match, semitones, round(ratio, 2), tuple(where))
