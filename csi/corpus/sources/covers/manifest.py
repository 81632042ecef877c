"""The user's own table of tracks, and what planning asks of it."""

import json
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from csi.corpus.manifest import manifest_rows, read_manifest
from csi.corpus.tracks import Track
from csi.corpus.walk import size_and_time
from csi.settings import Source, stable_hash
from csi.storage.atomic import file_digest, write_json

OUTLINES, OUTLINE_FORMAT = Path(".snakemake", "csi", "outlines"), 2
_SMALL = 1 << 20  # bytes; such a manifest is parsed in a moment


def tracks(source: Source, cache: Path) -> list[Track]:
    assert source.path
    return read_manifest(source.path, as_written=True)


class Outline(NamedTuple):
    official: bool  # some row has a split
    urls: bool
    files: list[str]
    columns: list[str]  # the others that some row fills


@lru_cache(maxsize=16)
def _outline(path: Path, state: str) -> Outline:
    kept = OUTLINES / f"{stable_hash(path)}.json"
    with suppress(OSError, ValueError, KeyError, TypeError):  # all of it can be read again
        if (stored := json.loads(kept.read_bytes()))["state"] == [OUTLINE_FORMAT, state]:
            return Outline(*stored["outline"])
    official, urls, files, columns = False, False, [], set[str]()
    for _, _, track in manifest_rows(path, "both"):
        official, urls = official or bool(track.split), urls or bool(track.url)
        columns.update(track.columns)
        if track.path:
            files.append(str(track.path))
    found = Outline(official, urls, files, sorted(columns))
    if path.stat().st_size > _SMALL:
        with suppress(OSError):  # such as a working directory that is another user's
            write_json(kept, {"state": [OUTLINE_FORMAT, state], "outline": list(found)})
    return found


def outline(path: Path) -> Outline:
    """Every start and every cluster job plans, so a large manifest is parsed only once for each change to it."""
    small = path.is_file() and path.stat().st_size <= _SMALL
    return _outline(path.absolute(), file_digest(path) if small else size_and_time(path))


def has_official(path: Path) -> bool:
    return outline(path).official
