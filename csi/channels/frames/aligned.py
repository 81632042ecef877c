"""The statistic of a pair that is aligned, for a search and for the matching `aligned`.

A pair has two scores: how well its segments match in any order, and the root of its best path's gain. Nothing in them
depends on which of the two is the query, or on any other track.
"""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from csi.channels.calibration import fit_calibration, standardised
from csi.channels.embedded import Embedded, EmbeddedSet
from csi.channels.frames.paths import best_paths
from csi.channels.frames.vectors import spectrum, unpacked
from csi.channels.segments.scores import Stack, mutual_scores
from csi.cores import cores, one_blas_thread
from csi.metrics.ranking import Similarity
from csi.models.calibration import Calibration

LONGEST = 320  # frames that are aligned, ten minutes; of a longer track, the stretch where its segments match best
EVALUATED = 100  # tracks that are aligned with each query of a test set


class Aligned(NamedTuple):
    """A value for each track."""

    statistics: np.ndarray
    keys: np.ndarray  # semitones above the query, 0 to 11
    paths: np.ndarray  # the path's share of the statistic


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


def segment_statistics(
    query: np.ndarray, count: int, stack: Stack, counts: np.ndarray, calibration: Calibration
) -> np.ndarray:
    """By the first of the two scores alone, from the segments of a query and of tracks, and their numbers of frames."""
    return standardised(calibration.impostors[:1], [mutual_scores(query, stack)], _terms(count, counts))


def spectrum_of(track: Embedded) -> np.ndarray:
    return spectrum(unpacked(track.frames))


def _both_scores(
    query: Embedded, tracks: Sequence[Embedded], spectrum_of: Callable[[Embedded], np.ndarray] = spectrum_of
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The segments' score, the path's, the terms of the lengths, and the key, for tracks of up to `LONGEST` frames."""
    gains, keys = best_paths(spectrum_of(query), [spectrum_of(track) for track in tracks])
    segments = mutual_scores(query.vectors, Stack.of([track.vectors for track in tracks]))
    return segments, np.sqrt(gains), _terms(frame_count(query), np.array([*map(frame_count, tracks)])), keys


def align(query: Embedded, tracks: Sequence[Embedded], calibration: Calibration) -> Aligned:
    if len(query.frames) > LONGEST:  # each track has its own stretch of the query
        each = [align(stretch(query, track)[1], [track], calibration) for track in tracks]
        return Aligned(*map(np.concatenate, zip(*each, strict=True)))
    segments, paths, terms, keys = _both_scores(query, [stretch(track, query)[1] for track in tracks])
    statistics = standardised(calibration.impostors, [segments, paths], terms)
    return Aligned(statistics, keys, standardised(calibration.impostors[1:], [paths], terms))


def best_key(query: Embedded, track: Embedded) -> int:
    """The one that `align` finds."""
    own = stretch(query, track)[1]
    _, keys = best_paths(spectrum_of(own), [spectrum_of(stretch(track, own)[1])])
    return int(keys[0])


def in_threads(function: Callable[[int], np.ndarray], numbers: Sequence[int]) -> list[np.ndarray]:
    """A core for each query is quicker than all cores on one small product."""
    with one_blas_thread(), ThreadPoolExecutor(cores()) as pool:
        return list(pool.map(function, numbers))


def similarity(embedded: EmbeddedSet, excerpts: Mapping[int, Embedded] | None) -> Similarity:
    """A track that is not among a query's `EVALUATED` likeliest is credited with the path of an average impostor."""
    tracks, _, calibration = embedded
    assert calibration
    stack, counts = Stack.of([track.vectors for track in tracks]), np.array([*map(frame_count, tracks)])

    def scores(row: int) -> np.ndarray:
        query = (excerpts or tracks)[row]
        statistics = segment_statistics(query.vectors, frame_count(query), stack, counts, calibration)
        least = np.sort(statistics)[-EVALUATED:][0]
        likeliest = np.flatnonzero(statistics.round(4) >= least.round(4))[: 2 * EVALUATED]  # equal tracks stay equal
        statistics[likeliest] = align(query, [tracks[each] for each in likeliest], calibration).statistics
        return statistics

    return lambda rows: np.stack(in_threads(scores, rows.tolist())).astype(np.float32).round(3)


def calibrate(tracks: Sequence[Embedded], works: Sequence[str]) -> Calibration:
    """From tracks and excerpts of up to `LONGEST` frames. Pairs of one work are left out."""
    spectra = {id(track): spectrum_of(track) for track in tracks}

    def against_earlier(row: int) -> np.ndarray:
        others = [track for track, work in zip(tracks[:row], works, strict=False) if work != works[row]]
        return np.column_stack(_both_scores(tracks[row], others, lambda track: spectra[id(track)])[:3])

    rows = [row for row in range(len(tracks)) if set(works[:row]) - {works[row]}]
    table = np.concatenate(in_threads(against_earlier, rows))
    return fit_calibration([table[:, 0], table[:, 1]], table[:, 2:], len(set(works)))
