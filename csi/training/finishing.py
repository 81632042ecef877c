"""What turns a trained network into a model that searches: whitening and weighting, then a calibration.

The two are fitted on different works, since a song that is in the cohort of commonplace segments scores too low.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from csi.corpus.tracks import Entry, Track, grouped
from csi.embedding.commonplace import fit_commonplace
from csi.matching.verdicts import ENOUGH_TRACKS, fit_calibration
from csi.models.model import Model
from csi.settings import fingerprint

LEAST_COHORT, COHORT = 200, 600  # works
LEAST_WORKS, MOST_TRACKS, MOST_VERSIONS = 8, 1_000, 4  # to calibrate on; few versions, so that there are many works
WANTED_TRACKS = ENOUGH_TRACKS + 20  # some may turn out to be silent or unreadable
LONGEST = 128  # segments of a track; the cost of calibrating grows with their square

Segments = Callable[[list[Entry]], list[tuple[Track, np.ndarray]]]  # by the model as it stands

log = logging.getLogger(__name__)


def _shuffled(entries: Sequence[Entry]) -> list[Entry]:
    """Works in an order that is random and fixed, each with at most `MOST_VERSIONS`."""
    works = grouped(entries, lambda entry: entry.track.work)
    return [entry for work in sorted(works, key=fingerprint) for entry in works[work][:MOST_VERSIONS]]


def cohort_and_calibration(training: Sequence[Entry], validation: Sequence[Entry]) -> tuple[list[Entry], list[Entry]]:
    """One track of each work of the cohort, and the tracks to calibrate on.

    Those are the validation tracks, which the network has not learnt. Training works fill them up if they are few.
    With no validation tracks, they are all that the cohort leaves.
    """
    training, validation = _shuffled(training), _shuffled(validation)
    calibrating = validation + training[::-1][: max(0, WANTED_TRACKS - len(validation))]
    taken = {entry.track.work for entry in calibrating}
    others = {entry.track.work: entry for entry in training if entry.track.work not in taken}
    cohort = list(others.values())[:COHORT] if len(others) >= LEAST_COHORT else []
    if not validation:
        in_cohort = {entry.track.work for entry in cohort}
        calibrating = [entry for entry in training[::-1] if entry.track.work not in in_cohort]
    return cohort, calibrating[:MOST_TRACKS]


def _with_music(entries: list[Entry], segments: Segments) -> tuple[list[np.ndarray], list[str]]:
    found = [(rows[:LONGEST], track.work) for track, rows in segments(entries) if rows[:LONGEST].any()]
    return [rows for rows, _ in found], [work for _, work in found]


def _whiten(model: Model, cohort: list[Entry], segments: Segments) -> None:
    """With too few works, the model keeps the whitening and weighting that it has, if any."""
    earlier, model.commonplace = model.commonplace, None
    tracks = _with_music(cohort, segments)[0] if cohort else []
    if len(tracks) >= LEAST_COHORT:
        model.commonplace = fit_commonplace(tracks).to(model.device)
        log.info("Fitted the whitening and weighting on %d works.", len(tracks))
        return
    model.commonplace = earlier
    outcome = "keeps those that it started with" if earlier else "has none"
    log.info("Whitening and weighting need %d works besides the calibration's, so the model %s.", LEAST_COHORT, outcome)


def finish(model: Model, training: Sequence[Entry], validation: Sequence[Entry], segments: Segments) -> None:
    cohort, calibrating = cohort_and_calibration(training, validation)
    model.run, model.calibration = replace(model.run, release=None), None
    _whiten(model, cohort, segments)
    tracks, works = _with_music(calibrating, segments)
    if len(set(works)) < LEAST_WORKS:
        log.warning(
            "No verdicts: calibrating needs %d works with music, and there are %d.", LEAST_WORKS, len(set(works))
        )
        return
    model.calibration = fit_calibration(tracks, works)
    rough = f" On fewer than {ENOUGH_TRACKS}, the false-match rate is rough." if len(tracks) < ENOUGH_TRACKS else ""
    log.info("Calibrated the verdicts on %d tracks.%s", len(tracks), rough)
