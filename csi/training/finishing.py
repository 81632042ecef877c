"""What turns a trained network into a model that searches: whitening and weighting, then a calibration.

The two are fitted on different works, since a song that is in the whitening's cohort scores too low.
"""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch

from csi.channels.calibration import ENOUGH_TRACKS
from csi.channels.frames import aligned
from csi.channels.frames.vectors import fit_frames, packed
from csi.channels.segments import scores
from csi.channels.segments.grid import frame_grid
from csi.channels.segments.vectors import segments_and_maps
from csi.channels.segments.whitening import fit_whitening
from csi.channels.vectors import embed_cqts
from csi.corpus.tracks import Entry, Track, grouped
from csi.features.inputs import Input
from csi.features.layout import FRAME_SECONDS
from csi.models.calibration import Calibration
from csi.models.cohort import cohort_of
from csi.models.model import Aligner, Model
from csi.models.shipped import calibrated
from csi.settings import stable_hash
from csi.training.cohort import make_cohort

LEAST_COHORT, COHORT = 200, 600  # works
LEAST_WORKS, MOST_TRACKS, MOST_VERSIONS = 8, 1_000, 4  # to calibrate on; few versions, so that there are many works
WANTED_TRACKS = ENOUGH_TRACKS + 20  # some may turn out to be silent or unreadable
LONGEST = 128  # segments of a track; the cost of calibrating grows with their square
MOST_SECONDS = 1_200  # of a track's CQT are held
COHORT_SECONDS = 120  # of each work, for the frames' projection and cohort
MOST_ALIGNED, SHORTEST = 520, round(8 / FRAME_SECONDS)  # tracks, of which every pair is aligned; frames of an excerpt

Songs = Sequence[tuple[Track, Input]]
Reader = Callable[[list[Entry], float], Iterable[tuple[Track, Input]]]  # at least so many seconds of those that exist

log = logging.getLogger(__name__)


def _shuffled(entries: Sequence[Entry]) -> list[Entry]:
    """Works in an order that is random and fixed, each with at most `MOST_VERSIONS`."""
    works = grouped(entries, lambda entry: entry.track.work)
    return [entry for work in sorted(works, key=stable_hash) for entry in works[work][:MOST_VERSIONS]]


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


def _segments(model: Model, songs: Songs) -> tuple[list[np.ndarray], list[str]]:
    """Of those that hold music, with their works."""
    embedded = embed_cqts(model, (cqt for _, cqt in songs), "segments")
    found = [(each.vectors[:LONGEST], track.work) for each, (track, _) in zip(embedded, songs, strict=True)]
    return [rows for rows, _ in found if rows.any()], [work for rows, work in found if rows.any()]


def _whiten(model: Model, cohort: Songs) -> None:
    """With too few works, the model keeps the whitening and weighting that it has, if any."""
    earlier, model.whitening = model.whitening, None
    tracks = _segments(model, cohort)[0]
    if len(tracks) >= LEAST_COHORT:
        model.whitening = fit_whitening(tracks).to(model.device)
        model.aligner, model.cohort = fit_aligner(model, cohort) if model.has_frames else None, None
        log.info("Learnt which passages many songs share, from %d works.", len(tracks))
        return
    model.whitening = earlier
    outcome = "keeps what it knew of that" if earlier else "gives all passages the same weight"
    log.info("Learning which passages many songs share takes %d spare works, so the model %s.", LEAST_COHORT, outcome)


def fit_aligner(model: Model, cohort: Songs) -> Aligner:
    found = (
        segments_and_maps(model, cqt[: round(COHORT_SECONDS / FRAME_SECONDS)], with_maps=True)[1] for _, cqt in cohort
    )
    projection, frames = fit_frames([maps for maps in found if maps is not None])
    stored = torch.from_numpy(packed(frames)[:, None].view(np.uint8))
    return Aligner(torch.from_numpy(projection), stored).to(model.device)


def calibrate_aligned(model: Model, songs: Songs) -> Calibration:
    """On each song, and an excerpt of it. That is embedded afresh, since a frame depends on its whole recording."""
    random, cqts, works = np.random.default_rng(0), [], []
    for track, cqt in songs[:: math.ceil(len(songs) / MOST_ALIGNED)]:
        whole = cqt[: round(aligned.LONGEST * frame_grid(model).hop * model.frame_seconds / FRAME_SECONDS)]
        frames = min(len(whole), round(SHORTEST * (len(whole) / SHORTEST) ** random.random()))
        cqts += [whole, whole[random.integers(len(whole) - frames + 1) :][:frames]]
        works += [track.work] * 2
    embedded = zip(embed_cqts(model, cqts, "aligned"), works, strict=True)
    tracks, labels = zip(*((track, work) for track, work in embedded if track.vectors.any()), strict=True)
    return aligned.calibrate(tracks, labels)


def finish(model: Model, training: Sequence[Entry], validation: Sequence[Entry], read: Reader) -> None:
    def songs(entries: list[Entry], seconds: float) -> Songs:
        return (
            [(track, cqt[: round(MOST_SECONDS / FRAME_SECONDS)].copy()) for track, cqt in read(entries, seconds)]
            if entries
            else []
        )

    cohort, calibrating = cohort_and_calibration(training, validation)
    model.run, model.calibrations = replace(model.run, release=calibrated(model.run.release)), {}
    _whiten(model, songs(cohort, COHORT_SECONDS))
    calibrated_on = songs(calibrating, MOST_SECONDS)
    tracks, works = _segments(model, calibrated_on)
    if len(set(works)) < LEAST_WORKS:
        log.warning(
            "No verdicts: calibrating needs %d works with music, and there are %d.", LEAST_WORKS, len(set(works))
        )
        return
    model.calibrations["segments"] = scores.calibrate(tracks, works)
    if model.aligner:
        model.calibrations["frames"] = calibrate_aligned(model, calibrated_on)
        if not (model.extractor or cohort_of(model)):  # the invented pieces are CQTs, and have no other feature
            model.cohort = make_cohort(model)
    rough = f" On fewer than {ENOUGH_TRACKS}, the false-match rate is rough." if len(tracks) < ENOUGH_TRACKS else ""
    log.info("Calibrated the verdicts on %d tracks.%s", len(tracks), rough)
