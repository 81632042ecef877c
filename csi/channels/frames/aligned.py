"""The matching `aligned`: segments choose the likeliest tracks, and those are aligned frame by frame.

A pair has two scores: how well its segments match in any order, and the root of its best path's gain. Each is
standardised against unrelated pairs of the same two lengths, and their sum is the pair's evidence. Nothing in it
depends on which of the two is the query, or on any other track. A stranger is a track of another work.
"""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from csi.channels.embedded import Embedded
from csi.channels.frames.paths import best_paths
from csi.channels.frames.vectors import spectrum, unpacked
from csi.channels.segments.scores import Stack, mutual_scores
from csi.channels.verdicts import fit_tail
from csi.cores import cores, one_blas_thread
from csi.metrics.ranking import Similarity
from csi.models.calibration import AlignedCalibration, Strangers

LONGEST = 320  # frames that are aligned, ten minutes; of a longer track, the stretch where its segments match best
EVALUATED = 100  # tracks that are aligned with each query of a test set


class Aligned(NamedTuple):
    """A value for each track."""

    evidence: np.ndarray
    keys: np.ndarray  # semitones above the query, 0 to 11


def frame_count(track: Embedded) -> int:
    return int(np.count_nonzero(track.frames["weight"]))


def stretch(track: Embedded, other: Embedded) -> tuple[int, Embedded]:
    """The part of a track that is aligned with another, and the frame at which it begins."""
    if len(track.frames) <= LONGEST:
        return 0, track
    frames_a_segment = len(track.frames) / len(track.vectors)
    count = round(LONGEST / frames_a_segment)
    best = (track.vectors @ other.vectors.T).max(1).clip(0)
    first = int(np.convolve(best**2, np.hanning(count + 2)[1:-1] ** 0.25, "valid").argmax())  # centred on the match
    start = round(first * frames_a_segment)
    return start, Embedded(track.vectors[first : first + count], track.frames[start : start + LONGEST])


def _terms(own: int, counts: np.ndarray) -> np.ndarray:
    """Of the two tracks' numbers of frames."""
    both = np.log(np.array([np.minimum(own, counts), np.maximum(own, counts)]).clip(4, LONGEST))
    shorter, longer = both - np.log(32)  # a minute is zero
    return np.column_stack([np.ones(len(counts)), shorter, longer, shorter * longer, shorter**2])


def _standard(scores: np.ndarray, terms: np.ndarray, strangers: Strangers) -> np.ndarray:
    return (scores - terms @ strangers.centre) / np.exp(terms @ strangers.log_spread)


def segment_evidence(query: Embedded, stack: Stack, counts: np.ndarray, calibration: AlignedCalibration) -> np.ndarray:
    """The first of the two scores, for tracks of so many frames."""
    return _standard(mutual_scores(query.vectors, stack), _terms(frame_count(query), counts), calibration.segments)


def spectrum_of(track: Embedded) -> np.ndarray:
    return spectrum(unpacked(track.frames))


def _both_scores(
    query: Embedded, tracks: Sequence[Embedded], spectrum_of: Callable[[Embedded], np.ndarray] = spectrum_of
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The segments' score, the path's, the terms of the lengths, and the key, for tracks of up to `LONGEST` frames."""
    gains, keys = best_paths(spectrum_of(query), [spectrum_of(track) for track in tracks])
    segments = mutual_scores(query.vectors, Stack.of([track.vectors for track in tracks]))
    return segments, np.sqrt(gains), _terms(frame_count(query), np.array([*map(frame_count, tracks)])), keys


def align(query: Embedded, tracks: Sequence[Embedded], calibration: AlignedCalibration) -> Aligned:
    if len(query.frames) > LONGEST:  # each track has its own stretch of the query
        each = [align(stretch(query, track)[1], [track], calibration) for track in tracks]
        return Aligned(*map(np.concatenate, zip(*each, strict=True)))
    segments, paths, terms, keys = _both_scores(query, [stretch(track, query)[1] for track in tracks])
    return Aligned(_standard(segments, terms, calibration.segments) + _standard(paths, terms, calibration.paths), keys)


def in_threads(function: Callable[[int], np.ndarray], numbers: Sequence[int]) -> list[np.ndarray]:
    """A core for each query is quicker than all cores on one small product."""
    with one_blas_thread(), ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(function, numbers))


def similarity(
    tracks: Sequence[Embedded], calibration: AlignedCalibration, excerpts: Mapping[int, Embedded] | None = None
) -> Similarity:
    """A track that is not among a query's `EVALUATED` likeliest is credited with the path of an average stranger."""
    stack, counts = Stack.of([track.vectors for track in tracks]), np.array([*map(frame_count, tracks)])

    def scores(row: int) -> np.ndarray:
        query = (excerpts or tracks)[row]
        evidence = segment_evidence(query, stack, counts, calibration)
        least = np.sort(evidence)[-EVALUATED:][0]
        likeliest = np.flatnonzero(evidence.round(4) >= least.round(4))[: 2 * EVALUATED]  # equal tracks stay equal
        evidence[likeliest] = align(query, [tracks[each] for each in likeliest], calibration).evidence
        return evidence

    return lambda rows: np.stack(in_threads(scores, rows.tolist())).astype(np.float32).round(3)


def _strangers(scores: np.ndarray, terms: np.ndarray) -> Strangers:
    """A least-squares fit with a slight pull towards no effect of length, for sets whose tracks are all of one."""
    ridge = np.diag([0, *[1e-3 * len(terms)] * (terms.shape[1] - 1)])
    centre = np.linalg.solve(terms.T @ terms + ridge, terms.T @ scores)
    distances = np.abs(scores - terms @ centre) + 1e-6
    log_spread = np.linalg.solve(terms.T @ terms + ridge, terms.T @ np.log(distances))
    log_spread[0] += np.log(np.square(distances / np.exp(terms @ log_spread)).mean()) / 2  # to a standard deviation
    return Strangers(tuple(centre.round(5).tolist()), tuple(log_spread.round(5).tolist()))


def fit_aligned(tracks: Sequence[Embedded], works: Sequence[str], solos: float) -> AlignedCalibration:
    """From tracks and excerpts of up to `LONGEST` frames. Pairs of one work are left out."""
    spectra = {id(track): spectrum_of(track) for track in tracks}

    def against_earlier(row: int) -> np.ndarray:
        others = [track for track, work in zip(tracks[:row], works, strict=False) if work != works[row]]
        return np.column_stack(_both_scores(tracks[row], others, lambda track: spectra[id(track)])[:3])

    rows = [row for row in range(len(tracks)) if set(works[:row]) - {works[row]}]
    table = np.concatenate(in_threads(against_earlier, rows))
    segments, paths, terms = table[:, 0], table[:, 1], table[:, 2:]
    fitted = _strangers(segments, terms), _strangers(paths, terms)
    evidence = _standard(segments, terms, fitted[0]) + _standard(paths, terms, fitted[1])
    return AlignedCalibration(*fitted, *fit_tail(evidence, len(set(works))), round(solos, 3))
