"""The `midi` source: a folder or archive of MIDI files, by default the clean subset of the Lakh MIDI Dataset.

A file's name is its title, `Title.1.mid` is a version of `Title`, and files of one normalised title are one work
whatever folder they lie in. Listing reads bytes only; a file is parsed when it is rendered.
Lakh is by Colin Raffel, under CC BY 4.0.
"""

import hashlib
import logging
import os
import random
import re
from collections import Counter
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from csi.corpus.downloading.fetch import as_folder
from csi.corpus.titles import normalise_title
from csi.corpus.tracks import Track, grouped
from csi.corpus.walk import size_and_time, walk
from csi.errors import CsiError, UnusableAudio
from csi.notes import ENDINGS, LARGEST, Notes, opening, read_midi, varied
from csi.settings import Source, stable_hash

LAKH = "http://hog.ee.columbia.edu/craffel/lmd/clean_midi.tar.gz"
LONGEST = 1200.0  # seconds, unless `seconds` is given; a damaged file can claim to last for days
USEFUL = 3  # versions; works with at least this many are chosen first

SEMITONES = 5  # a track is moved up or down by at most this
TEMPO = 1.2  # and is at most this many times faster or slower
SWAP = 0.5  # the chance that a part goes to another instrument of its kind
KINDS = (
    (*range(6), 11, *range(24, 31), 46),  # struck and plucked
    (*range(32, 40),),  # basses
    (16, 17, 18, 19, 20, 22, 40, 41, 42, *range(48, 55), *range(56, 76)),  # sustained
)

_VARIATION = stable_hash(1, LONGEST, SEMITONES, TEMPO, SWAP, KINDS)[:8]  # raise the number when `notes` changes
_VERSION = re.compile(r"(?<=.)(?<!\bno)(?<!\bnr)(?<!\bop)(?<!\bpt)\.\d{1,2}$", re.IGNORECASE)  # not "Mambo No.5"

log = logging.getLogger(__name__)


def tracks(source: Source, cache: Path, excluded: frozenset[str] = frozenset()) -> list[Track]:
    """Every distinct MIDI file, or those of `source.works` works that have several, less the `excluded` titles."""
    folder = as_folder(source.path, source.url or LAKH, cache / "midi")
    found = [track for name, _ in walk(folder, ENDINGS) if (track := _track(folder / name, folder))]
    if not found:
        raise CsiError(f"{source.path or folder} holds no MIDI files. Give the data set the `path` of some.")
    banned = {track.columns["digest"] for track in found if track.work in excluded}  # under whatever other name
    plainest_first = sorted(found, key=lambda track: (len(track.track), track.track))
    copies = grouped(plainest_first, lambda track: track.columns["digest"])
    works = grouped((same[0] for digest, same in copies.items() if digest not in banned), lambda track: track.work)

    chosen = list(works)
    if source.works:
        several = [work for work in works if len(works[work]) > 1]
        chosen = sorted(several, key=lambda work: (_tier(works[work]), stable_hash(work)))[: source.works]
        if chosen and len(chosen) < source.works:
            log.warning("Only %d works have several arrangements, not the %d asked for", len(chosen), source.works)
    if not chosen:
        raise CsiError(
            f"{source.path or folder} has no work left{' with two arrangements' if source.works else ''}. "
            "Name a work's files Title.mid, Title.1.mid and so on, and check `exclude`."
        )
    return [track for work in sorted(chosen) for track in _likeliest_first(works[work])[: source.versions]]


def file_of(track: Track, source: Source, cache: Path) -> Path:
    """The MIDI file behind a listed track."""
    folder = _folder(source, cache.absolute(), size_and_time(source.path or ""))
    file = folder / os.fsdecode(unquote_to_bytes(track.columns["file"]))
    listed = _track(file, folder)
    if listed is None or listed.columns["digest"] != track.columns["digest"]:
        raise UnusableAudio(f"{file} has changed or gone since it was listed")
    return file


def notes(track: Track, source: Source, cache: Path) -> Notes:
    """What is played in a listed track: its file's notes, in a key, tempo and scoring seeded by the file's bytes."""
    try:
        written = read_midi(file_of(track, source, cache))
    except CsiError as error:
        raise UnusableAudio(str(error)) from None

    draw = random.Random(track.columns["digest"])
    played = varied(written, draw.randint(-SEMITONES, SEMITONES), TEMPO ** draw.uniform(-1, 1))
    pitched, programs = ~played["drum"], played["program"].copy()
    for part, program in sorted(set(played[pitched][["part", "program"]].tolist())):
        for kind in KINDS:
            if program in kind and draw.random() < SWAP:
                played["program"][(played["part"] == part) & (programs == program)] = draw.choice(kind)
    return opening(played, source.seconds or LONGEST)


@lru_cache(maxsize=8)
def _folder(source: Source, cache: Path, modified: str) -> Path:
    """Remembered until the source's path is `modified`, since finding an archive's folder means hashing it."""
    return as_folder(source.path, source.url or LAKH, cache / "midi")


def _track(file: Path, folder: Path) -> Track | None:
    """None for anything but a MIDI file. Names need not be UTF-8, so the `file` column is percent-encoded."""
    inside = file.relative_to(folder)
    if not file.is_file():
        return None
    try:
        with file.open("rb") as stream:
            content = stream.read(min(file.stat().st_size, LARGEST) + 1)
    except OSError as error:
        log.warning("%s is left out: %s", file, error.strerror)
        return None
    if len(content) > LARGEST or b"MThd" not in content:
        log.warning("%s is left out: it is not a MIDI file of at most %d MB", file, LARGEST // 10**6)
        return None
    raw = os.fsencode(inside.as_posix())
    title = _VERSION.sub("", os.fsencode(file.stem).decode(errors="replace")).strip()
    columns = {"title": title, "file": quote(raw), "digest": hashlib.sha256(content).hexdigest()[:32]}
    columns["variation"] = _VARIATION
    work = normalise_title(title)
    return Track(raw.decode(errors="backslashreplace"), work, columns=columns) if work else None


def _artist(track: Track) -> str:
    return track.track.rpartition("/")[0]


def _tier(versions: list[Track]) -> int:
    """0 if one artist has a useful number of versions, 1 if several have them together, else 2."""
    if len(versions) < USEFUL:
        return 2
    return 0 if max(Counter(map(_artist, versions)).values()) >= USEFUL else 1


def _likeliest_first(versions: list[Track]) -> list[Track]:
    """The artist with the most files first: another artist's file may be another song of the same title."""
    files = Counter(map(_artist, versions))
    return sorted(versions, key=lambda each: (-files[_artist(each)], _artist(each), each.columns["digest"]))
