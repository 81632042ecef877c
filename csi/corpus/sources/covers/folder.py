"""The user's own recordings, as `<work>/<track>.<ext>`. Folders within a work's folder belong to that work."""

import logging
from dataclasses import replace
from pathlib import Path

from csi.corpus.albums import TaggedTrack, holds_songs, own_works
from csi.corpus.recordings import Recordings
from csi.corpus.tracks import Track, grouped
from csi.errors import CsiError
from csi.settings import Source

log = logging.getLogger(__name__)


def tracks(source: Source, cache: Path) -> list[Track]:
    assert source.path
    if not source.path.is_dir():
        raise CsiError(f"{source.path} is not a folder. Mend the data set's `path`.")
    found = Recordings().in_folder(source.path)
    filed = [replace(track, work=track.track.partition("/")[0]) for track in found if "/" in track.track]
    if not filed:
        raise CsiError(f"{source.path} holds no audio in subfolders. Put each recording at <work>/<track>.<ext>.")
    tops = {track.work for track in filed}
    if len(tops) == 1 and all(track.track.count("/") > 1 for track in filed):
        raise CsiError(f"All of {source.path} would be one work. Use the folder below it: {source.path / tops.pop()}")
    if loose := [track.track for track in found if "/" not in track.track]:
        log.warning("%s: left out %d files in no work's folder, such as %s.", source.path, len(loose), loose[0])
    own = _album_works(source.path, filed)
    return [replace(track, work=own.get(track.track, track.work)) for track in filed]


def _album_works(root: Path, tracks: list[Track]) -> dict[str, str]:
    """By id, for the songs of each image whose cue sheet shows an album, and not versions of its folder's work."""
    spans = [TaggedTrack(track, {}, root) for track in tracks if track.start or track.end]
    images = grouped(spans, lambda each: each.track.path).values()
    songs = [each for image in images if holds_songs(root / image[0].track.work, image) for each in image]
    return {each.track.track: work for each, work in zip(songs, own_works(songs), strict=True)}


def outline(folder: Path) -> list[object]:
    """Changes when `tracks` would: a file's name, and what a cue sheet says of it."""
    found = Recordings(quiet=True).in_folder(folder)
    return [(each.track, each.start, each.end, each.columns) if each.columns else each.track for each in found]
