"""Tracks of a test set that are one recording, so that finding one from the other says nothing of a model.

They are cut from one file, or hold the same sound: a copy in any format, or an excerpt saved as a file of its own.
This uses no model, so that all models are told the same.
"""

import math
from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from csi.corpus.downloading.videos import video_id
from csi.corpus.tracks import Track, grouped

BANDS = 28  # the CQT's 84 bins, folded in three
PROBE, SHORTEST = 64, 16  # frames: 15 s and 4 s
ALIKE = 0.8  # the least correlation; docs/scores.md says how copies and covers lie to either side
MOST_VERSIONS = 100  # of a work are compared by sound, since every pair is


def thumbnail(cqt: np.ndarray) -> np.ndarray:
    """(frames, BANDS): how each band changes over a second. What lasts, such as a key or a mix, drops out."""
    level = np.sqrt(cqt.astype(np.float32)).reshape(len(cqt), -1, BANDS).sum(1)
    smooth = level[1:] + level[:-1]  # a copy's frames may fall between the original's
    return (smooth[4:] - smooth[: max(0, len(smooth) - 4)]).astype(np.float16)


def holds(longer: np.ndarray, shorter: np.ndarray) -> float:
    """The best correlation of the middle of one thumbnail with any stretch of another."""
    first = max(0, (len(shorter) - PROBE) // 2)
    probe, track = shorter[first : first + PROBE].astype(np.float32), longer.astype(np.float32)
    if len(probe) < SHORTEST:
        return 0.0
    products = sliding_window_view(track @ probe.T, len(probe), axis=0).trace(axis1=1, axis2=2)
    energies = np.convolve(np.square(track).sum(1), np.ones(len(probe)), "valid")
    return float((products / (np.sqrt(energies) * np.linalg.norm(probe) + 1e-6)).max())


def _origin(track: Track) -> str:
    """Its video or file, however that is spelt or linked."""
    return video_id(track.url) or (str(track.path.resolve()) if track.path else track.track)


def _overlap(one: Track, other: Track) -> bool:
    return max(one.start or 0, other.start or 0) < min(one.end or math.inf, other.end or math.inf)


def same_recordings(tracks: Sequence[Track], thumbnail_of: Callable[[int], np.ndarray]) -> list[tuple[Track, Track]]:
    """Pairs of one work that share a file or their sound, and any others that overlap in a file or are identical."""
    rows, pairs, contents = range(len(tracks)), set[tuple[int, int]](), dict[int, int]()
    for members in grouped(rows, lambda row: _origin(tracks[row])).values():
        for a, b in combinations(members, 2):
            if tracks[a].work == tracks[b].work or _overlap(tracks[a], tracks[b]):  # else two songs of a concert
                pairs.add((a, b))
    for members in grouped(rows, lambda row: tracks[row].work).values():
        sounds = {row: thumbnail_of(row) for row in members}
        contents |= {row: hash(sound.tobytes()) for row, sound in sounds.items() if sound.any()}
        for a, b in combinations(members[:MOST_VERSIONS], 2):
            if holds(*sorted((sounds[a], sounds[b]), key=len, reverse=True)) >= ALIKE:
                pairs.add((a, b))
    for members in grouped(sorted(contents), contents.__getitem__).values():
        pairs.update((members[0], row) for row in members[1:])
    return [(tracks[a], tracks[b]) for a, b in sorted(pairs)]


def copies_warning(pairs: list[tuple[Track, Track]]) -> str:
    example = f"{pairs[0][0].track} and {pairs[0][1].track}"
    return (
        f"Pairs of test tracks that are one recording, or are cut from one file: {len(pairs):,}, such as {example}. "
        "Within a work they count as covers, which flatters the scores. Keep one of each."
    )
