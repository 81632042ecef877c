"""Discogs-VI-YT, from the three split files of its light metadata. A work is a clique, and a track a version.

Cite: R. O. Araz, X. Serra and D. Bogdanov (2024), Discogs-VI: a musical version identification dataset based on
public editorial metadata, ISMIR.
Terms: the metadata is CC BY-NC-SA 4.0; the recordings are YouTube videos and stay their owners'.
"""

import json
from pathlib import Path

from csi.corpus.downloading.fetch import as_folder
from csi.corpus.tracks import Track
from csi.errors import CsiError
from csi.settings import Source

URL = "https://zenodo.org/records/13983028/files/main.zip"
_ENDINGS = (".json.train", ".json.val", ".json.test")


def list_files(folder: Path) -> list[Path]:
    for depth in range(3):
        if found := [file for ending in _ENDINGS for file in sorted(folder.glob("*/" * depth + f"[!.]*{ending}"))]:
            return found
    return []


def tracks(source: Source, cache: Path) -> list[Track]:
    folder = as_folder(source.path, source.url or URL, cache, _ENDINGS)
    files = list_files(folder)
    if [f".json{file.suffix}" for file in files] != list(_ENDINGS):
        raise CsiError(f"{source.path or folder} must hold exactly one file ending in each of {', '.join(_ENDINGS)}.")
    found = []
    for file in files:
        try:
            for work, versions in json.loads(file.read_text(encoding="utf-8-sig")).items():
                for version in versions:
                    url = f"https://www.youtube.com/watch?v={version['youtube_id']}" if version["youtube_id"] else ""
                    columns = {"title": version["track_title"]} if version.get("track_title") else {}
                    found.append(Track(str(version["version_id"]), work, None, url, file.suffix[1:], columns=columns))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise CsiError(
                f"{file} must be JSON that maps each work to objects with version_id and youtube_id. Fetch it again."
            ) from None
    return found
