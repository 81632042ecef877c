"""Discogs-VI-YT, from the three split files of its light metadata. A work is a clique, and a track a version.

Performers come from the full metadata, `Discogs-VI-YT-<date>.jsonl`, if that is there. It has 4 GB, so it is read once,
and never unpacked.

Cite: R. O. Araz, X. Serra and D. Bogdanov (2024), Discogs-VI: a musical version identification dataset based on
public editorial metadata, ISMIR.
Terms: the metadata is CC BY-NC-SA 4.0; the recordings are YouTube videos and stay their owners'.
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from csi.corpus.downloading.fetch import archive_members, as_folder
from csi.corpus.tracks import Track
from csi.corpus.walk import size_and_time
from csi.errors import CsiError
from csi.settings import Source, stable_hash
from csi.storage.atomic import write_json

URL = "https://zenodo.org/records/13983028/files/main.zip"
_ENDINGS = (".json.train", ".json.val", ".json.test")
_FULL = re.compile(r"(.*/)?Discogs-VI-YT-\d+\.jsonl")


def list_files(folder: Path) -> list[Path]:
    for depth in range(3):
        if found := [file for ending in _ENDINGS for file in sorted(folder.glob("*/" * depth + f"[!.]*{ending}"))]:
            return found
    return []


def _read_performers(cliques: Iterable[bytes], name: object) -> dict[str, str]:
    """By version, from the first of its releases. A track names its artists only if they are not the release's."""
    found = {}
    try:
        for line in filter(bytes.strip, cliques):
            for version in json.loads(line)["versions"]:
                first = version["tracks"][0]
                artists = first.get("track_artist_names") or first.get("release_artist_names") or []
                found[str(version["version_id"])] = " & ".join(sorted(artists))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise CsiError(
            f"Each line of {name} must be a clique, with versions and their tracks. Fetch it again."
        ) from None
    return found


def _performers(beside: Path, archive: Path, cache: Path) -> dict[str, str]:
    """From the full metadata `beside` the split files, or else in the archive."""
    file = next((each for each in sorted(beside.iterdir()) if _FULL.fullmatch(each.name)), archive)
    if not file.is_file():
        return {}
    kept = cache / f"performers-{stable_hash(file.name, size_and_time(file))[:12]}.json"
    with suppress(FileNotFoundError, ValueError):  # it can be read again
        return dict(json.loads(kept.read_bytes()))
    if file == archive:
        members = archive_members(archive)
        found = next((_read_performers(lines, name) for name, lines in members if _FULL.fullmatch(name)), {})
    else:
        with file.open("rb") as lines:
            found = _read_performers(lines, file)
    write_json(kept, found)
    return found


def tracks(source: Source, cache: Path) -> list[Track]:
    folder = as_folder(source.path, source.url or URL, cache, _ENDINGS)
    files = list_files(folder)
    if [f".json{file.suffix}" for file in files] != list(_ENDINGS):
        raise CsiError(f"{source.path or folder} must hold exactly one file ending in each of {', '.join(_ENDINGS)}.")
    performers, found = _performers(files[0].parent, source.path or folder.with_suffix(".archive"), cache), []
    for file in files:
        try:
            for work, versions in json.loads(file.read_text(encoding="utf-8-sig")).items():
                for version in versions:
                    url = f"https://www.youtube.com/watch?v={version['youtube_id']}" if version["youtube_id"] else ""
                    name = str(version["version_id"])
                    credits = {"title": version.get("track_title"), "performer": performers.get(name)}
                    columns = {column: text for column, text in credits.items() if text}
                    found.append(Track(name, work, None, url, file.suffix[1:], columns=columns))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise CsiError(
                f"{file} must be JSON that maps each work to objects with version_id and youtube_id. Fetch it again."
            ) from None
    return found
