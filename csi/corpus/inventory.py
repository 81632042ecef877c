"""The step from a manifest to a catalogue: where each track's audio is, and a key that names its content."""

import json
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from csi.corpus.designs import cost_of
from csi.corpus.downloading.audio_files import audio_files, locate
from csi.corpus.downloading.ledger import Attempt, read_ledger
from csi.corpus.rendering import rendered_path
from csi.corpus.sources import kind_of, read_listed
from csi.corpus.splits import parts, seen_shortfall
from csi.corpus.tracks import Entry, Track, portable, write_catalogue
from csi.corpus.walk import size_and_time
from csi.settings import Selection, Source, stable_hash
from csi.storage.atomic import file_digest, write_json
from csi.storage.video_ids import video_id

log = logging.getLogger(__name__)

FORMAT = 1
_SAVE_EVERY = 60  # seconds


@contextmanager
def _digests(side_file: Path) -> Iterator[Callable[[Path], str]]:
    """A `file_digest` that reads a file again only when its size or time has changed."""
    try:
        stored = json.loads(side_file.read_bytes())
        known = dict(stored["files"]) if stored["format"] == FORMAT else {}
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        known = {}  # all of it can be computed again
    saved = time.monotonic()

    def digest(path: Path) -> str:
        nonlocal saved
        name, now = str(portable(path)), size_and_time(path)
        if name not in known or known[name][0] != now:
            known[name] = [now, file_digest(path)]
            if time.monotonic() - saved > _SAVE_EVERY:
                write_json(side_file, {"format": FORMAT, "files": known})
                saved = time.monotonic()
        return str(known[name][1])

    yield digest
    write_json(side_file, {"format": FORMAT, "files": known})


def _absence(track: Track, ledger: dict[str, Attempt]) -> str:
    if not track.url:
        return "no file or url is known for it"
    record = ledger.get(video_id(track.url))
    return f"{record.outcome}: {record.message}" if record and record.outcome != "ok" else "not downloaded yet"


def _keyed(entry: Entry, path: Path, digest: Callable[[Path], str]) -> Entry:
    track = replace(entry.track, path=path)
    try:
        if path.is_file() and path.stat().st_size:
            whole = not track.start and not track.end
            key = digest(path) if whole else stable_hash(digest(path), track.start or 0, track.end)
            return Entry(track, entry.parts, stable_hash(key, track.chroma) if track.chroma else key)
        problem = "the file is empty" if path.is_file() else f"there is no file at {portable(path)}"
    except OSError as error:
        if error.filename != str(path):
            raise  # such as a full disk under the side file, which is no fault of this track
        problem = f"the file cannot be read: {error.strerror}"
    return Entry(track, entry.parts, problem=problem, lost=True)


def listed_entries(manifest: Path) -> list[Entry]:
    """Every track of a stored manifest with its parts, before any audio is looked for."""
    tracks = read_listed(manifest)
    return list(map(Entry, tracks, parts(tracks)))


def take_inventory(
    manifest: Path, wanted: list[Selection], source: Source, audio: Path, digests: Path, output: Path
) -> None:
    """Write a catalogue of every listed track. Only the tracks of the `wanted` parts are looked for."""
    from tqdm import tqdm

    entries = listed_entries(manifest)
    if any(each.split == "seen" and each.part != "all" for each in wanted) and (shortfall := seen_shortfall(entries)):
        log.warning(shortfall)
    for split in sorted({each.split for each in wanted if each.part != "all"}):
        if cost := cost_of(entries, source, split):
            log.info(cost)
    held, ledger = audio_files(source, audio), read_ledger(audio)
    with _digests(digests) as digest:
        for index, entry in enumerate(tqdm(entries, desc="inventory", unit="track", disable=None)):
            if not entry.within(*wanted):
                continue
            track = entry.track
            path = rendered_path(audio, source, track) if kind_of(source).rendered else locate(track, held)
            entries[index] = _keyed(entry, path, digest) if path else replace(entry, problem=_absence(track, ledger))
    write_catalogue(output, entries)
