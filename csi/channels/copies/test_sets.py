"""Tracks of a test set that are one recording, so that finding one from the other says nothing of a model.

They are cut from one file, or hold the same sound: a copy in any format, or an excerpt saved as a file of its own.
This uses no model, so that all models are told the same.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from csi.corpus.tracks import Track, grouped
from csi.features.chroma import CLASSES, is_chroma
from csi.metrics.ranking import unit_rows
from csi.storage.video_ids import video_id

BANDS = 28  # the CQT's 84 bins, folded in three
PROBE, SHORTEST = 64, 16  # frames: 15 s and 4 s
# The least correlation. Sixty excerpts that were saved as small MP3s reached at least 0.82 with their source. Different
# recordings reached at most 0.69, and the demo's versions 0.74.
ALIKE = 0.8
SAME = 0.95  # the least for tracks of two works, since there are so many more such pairs
BLOCK = 1_000  # tracks that are compared at once
MOST_VERSIONS = 100  # of a work are compared by sound, since every pair is


def thumbnail(cqt: np.ndarray) -> np.ndarray:
    """(frames, bands): how each band or pitch class changes over a second. What lasts, such as a mix, drops out."""
    level = np.sqrt(cqt.astype(np.float32)).reshape(len(cqt), -1, CLASSES if is_chroma(cqt) else BANDS).sum(1)
    smooth = level[1:] + level[:-1]  # a copy's frames may fall between the original's
    return (smooth[4:] - smooth[: max(0, len(smooth) - 4)]).astype(np.float16)


def _middle(sound: np.ndarray) -> np.ndarray:
    first = max(0, (len(sound) - PROBE) // 2)
    return sound[first : first + PROBE]


def holds(longer: np.ndarray, shorter: np.ndarray) -> float:
    """The best correlation of the middle of one thumbnail with any stretch of another."""
    probe, track = _middle(shorter).astype(np.float32), longer.astype(np.float32)
    if len(probe) < SHORTEST or probe.shape[1] != track.shape[1]:
        return 0.0
    products = sliding_window_view(track @ probe.T, len(probe), axis=0).trace(axis1=1, axis2=2)
    energies = np.convolve(np.square(track).sum(1), np.ones(len(probe)), "valid")
    return float((products / (np.sqrt(energies) * np.linalg.norm(probe) + 1e-6)).max())


def _origin(track: Track) -> str:
    """Its video or file, however that is spelt or linked."""
    return video_id(track.url) or (str(track.path.resolve()) if track.path else track.track)


def _overlap(one: Track, other: Track) -> bool:
    return max(one.start or 0, other.start or 0) < min(one.end or math.inf, other.end or math.inf)


def _from_one_file(tracks: Sequence[Track]) -> Iterator[tuple[int, int]]:
    for members in grouped(range(len(tracks)), lambda row: _origin(tracks[row])).values():
        for a, b in combinations(members, 2):
            if tracks[a].work == tracks[b].work or _overlap(tracks[a], tracks[b]):  # else two songs of a concert
                yield a, b


def _equal_sounds(rows: list[int], middles: dict[int, np.ndarray]) -> Iterator[tuple[int, int]]:
    """Each of some tracks of one length with the first that sounds the same, whatever its level or format."""
    sounds = unit_rows(np.array([middles[row].ravel() for row in rows], np.float32))
    for start in range(0, len(rows), BLOCK):
        for place, same in enumerate(sounds[start : start + BLOCK] @ sounds.T >= SAME, start):
            if same[:place].any():
                yield rows[same.argmax()], rows[place]


def _by_sound(tracks: Sequence[Track], thumbnail_of: Callable[[int], np.ndarray]) -> Iterator[tuple[int, int]]:
    middles, shapes = {}, {}
    for members in grouped(range(len(tracks)), lambda row: tracks[row].work).values():
        sounds = {row: thumbnail_of(row) for row in members}
        for a, b in combinations(members[:MOST_VERSIONS], 2):
            least = ALIKE if sounds[a].shape[1] == BANDS else SAME  # a faithful cover has nearly the same chroma
            if holds(*sorted((sounds[a], sounds[b]), key=len, reverse=True)) >= least:
                yield a, b
        for row, sound in sounds.items():
            if sound.any():
                middles[row], shapes[row] = _middle(sound).copy(), sound.shape
    for rows in grouped(sorted(shapes), shapes.__getitem__).values():
        yield from _equal_sounds(rows, middles)


def same_recordings(
    tracks: Sequence[Track], thumbnail_of: Callable[[int], np.ndarray] | None = None
) -> list[tuple[Track, Track]]:
    """Pairs of one work that share a file or their sound, and any others that overlap in a file or are equal."""
    pairs = set(_from_one_file(tracks))
    if thumbnail_of:
        pairs.update(_by_sound(tracks, thumbnail_of))
    return [(tracks[a], tracks[b]) for a, b in sorted(pairs)]


def copies_warning(pairs: list[tuple[Track, Track]]) -> str:
    example = f"{pairs[0][0].track} and {pairs[0][1].track}"
    return (
        f"Pairs of test tracks that are one recording, or are cut from one file: {len(pairs):,}, such as {example}. "
        "Within a work they count as covers, which flatters the scores. Keep one of each."
    )
