"""Tracks of a test set that are one recording, so that finding one from the other says nothing of a model.

They are cut from one file, or hold the same sound: a copy in any format, or an excerpt saved as a file of its own.
This uses no model, so that all models are told the same.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations

from csi.channels.copies.recording_index import RecordingIndex, Sound
from csi.corpus.tracks import Track, grouped
from csi.storage.video_ids import video_id


def _origin(track: Track) -> str:
    """Its video or file, however that is spelt or linked."""
    return video_id(track.url) or (str(track.path.resolve()) if track.path else track.track)


def _from_one_file(tracks: Sequence[Track]) -> Iterator[tuple[int, int]]:
    for members in grouped(range(len(tracks)), lambda row: _origin(tracks[row])).values():
        for a, b in combinations(members, 2):
            if tracks[a].work == tracks[b].work or tracks[a].overlaps(tracks[b]):  # else two songs of a concert
                yield a, b


def same_recordings(
    tracks: Sequence[Track], sound_at: Callable[[int], Sound] | None = None
) -> list[tuple[Track, Track]]:
    """Pairs that sound the same or overlap in a file, and those of one work that share a file."""
    pairs = set(_from_one_file(tracks))
    if sound_at:
        index = RecordingIndex(map(sound_at, range(len(tracks))))
        for row in range(len(tracks)):
            pairs.update((min(row, other), max(row, other)) for other in index.copies_of(sound_at(row), but=row))
    return [(tracks[a], tracks[b]) for a, b in sorted(pairs)]


def copies_warning(pairs: list[tuple[Track, Track]]) -> str:
    example = f"{pairs[0][0].track} and {pairs[0][1].track}"
    return (
        f"Pairs of test tracks that are one recording, or are cut from one file: {len(pairs):,}, such as {example}. "
        "Within a work they count as covers, which flatters the scores. Keep one of each."
    )
