"""Manifests: a table with a row for each track, as users write it and as every source is stored.

Column names are read in lower case. Cells are text: `001` and `None` are ids like any other.
A track without an id is named `<work>/<path or video>`, so that neither new rows nor a moved project rename it.
"""

import json
import logging
import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

from csi.corpus.downloading.videos import video_id
from csi.corpus.tracks import Track
from csi.corpus.walk import stamp
from csi.errors import CsiError
from csi.settings import Source, fingerprint
from csi.storage.atomic import file_digest, write_json
from csi.storage.delimited import SEPARATORS, cells_of, read_lines, rows
from csi.storage.tables import unguarded, write_csv

log = logging.getLogger(__name__)

Need = Literal["both", "work", "path"]

OUTLINES, OUTLINE_FORMAT = Path(".snakemake", "csi", "outlines"), 1
_SMALL = 1 << 20  # bytes; such a manifest is parsed in a moment
_FIELDS = ("track", "work", "path", "url", "split", "start", "end", "role")
_NEEDED = {"both": [{"work"}, {"path", "url"}], "work": [{"work"}], "path": [{"path"}]}  # a column of each set
_HEADER_WITHIN = 100  # lines
_SPLITS = {"": "", "none": "", "train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(("val", "valid", "validation", "dev"), "val")
_ROLES = {"": "both", "both": "both", "query": "query", "reference": "reference"}
_TIME = re.compile(r"(?:(?:(\d+):(?=[0-5]?\d:))?(\d+):(?=[0-5]\d(?!\d)))?(\d+\.?\d*(?:[eE][+-]?\d\d?)?|\.\d+) ?s?")
_WEB = re.compile(r"https?://", re.IGNORECASE)


def seconds(text: str) -> float:
    """Read `83.5`, `83,5`, `1:23.5` or `0:01:23.5`. Raises ValueError with the mend."""
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"{text} could be {text.replace(',', '')} or {text.replace(',', '.')} seconds. Write which.")
    found = _TIME.fullmatch(text.replace(",", "."))
    if not found:
        raise ValueError(f"{text!r} is not a time. Write seconds, as in 83.5, or minutes and seconds, as in 1:23.5.")
    hours, minutes, rest = (float(part or 0) for part in found.groups())
    return 3600 * hours + 60 * minutes + rest


def split_named(text: str) -> str:
    """Raises ValueError with the mend."""
    if text.lower() not in _SPLITS:
        raise ValueError(f"split must be train, val, test or empty, not {text!r}.")
    return _SPLITS[text.lower()]


def _header(path: Path, lines: list[str], needed: Sequence[set[str]]) -> tuple[int, str, list[str]]:
    """The header's line number, separator and names."""
    for number, line in enumerate(lines[:_HEADER_WITHIN], 1):
        readings = [([unguarded(name).lower() for name in cells_of(line, each)], each) for each in SEPARATORS]
        fitting = [reading for reading in readings if all(group & set(reading[0]) for group in needed)]
        if fitting:
            names, separator = max(fitting, key=lambda reading: len(reading[0]))
            if twice := [name for name in names if name and names.count(name) > 1]:
                raise CsiError(f"{path}, line {number}: two columns are named {twice[0]}. Rename one.")
            return number, separator, names
    wanted = " and ".join(" or ".join(f"`{name}`" for name in sorted(group)) for group in needed)
    first = next((line for line in lines if line.strip()), "")
    raise CsiError(f"{path} needs a header row that names {wanted}. It begins: {first[:80]!r}")


def locator(base: Path) -> Callable[[str], Path]:
    """Turns a path cell into an absolute path, asking the file system at most once a folder."""

    @cache
    def folder(text: str) -> Path:
        joined = base / os.path.expanduser(text)  # noqa: PTH111 (Path's raises on a folder named ~something)
        plain = Path(os.path.normpath(joined))
        # `..` out of a linked folder: we write it as it reads, and users as the system follows it.
        return joined.resolve() if ".." in text and not plain.exists() and joined.exists() else plain

    def locate(text: str) -> Path:
        head, slash, name = text.rpartition("/")
        return folder(head + slash) / name

    return locate


def _track(row: dict[str, str], need: Need, locate: Callable[[str], Path]) -> Track:
    """One row's cells, none of them empty. Raises ValueError with the mend."""
    name, work, file, url, split, start, end, role = (row.pop(key, "") for key in _FIELDS)
    work = " ".join(unicodedata.normalize("NFC", work).split())
    if not url and _WEB.match(file):
        file, url = "", file
    if url.lower().startswith(("www.", "youtube.com/", "youtu.be/")):
        url = f"https://{url}"
    if "\\" in file and not os.path.lexists(locate(file)):
        file = file.replace("\\", "/")
    if not work and need != "path":
        raise ValueError("work is empty. Fill it in on every row, or delete the row.")
    if (need == "both" and not file and not url) or (need == "path" and not file):
        raise ValueError(
            f"the row has no {'path or url' if need == 'both' else 'path'}. Fill it in, or delete the row."
        )
    if url and need == "both" and not _WEB.match(url):
        raise ValueError(f"url {url!r} must start with http:// or https://. A file goes in the column `path`.")
    split = split_named(split)
    if role.lower() not in _ROLES:
        raise ValueError(f"role must be query, reference, both or empty, not {role!r}.")
    begins, ends = (seconds(text) if text else None for text in (start, end))
    if ends is not None and ends <= (begins or 0):
        raise ValueError(f"end ({end}) must come after start ({start or 0}).")
    if not name:
        name = file.removeprefix("./") or (url and video_id(url))
        name = name if not work or name.startswith(f"{work}/") else f"{work}/{name}"
        name += f"@{begins or 0:.10g}-{f'{ends:.10g}' if ends else ''}" if begins or ends else ""
    kind: Any = _ROLES[role.lower()]
    return Track(name, work, locate(file) if file else None, url, split, begins, ends, kind, row)


def named_rows(path: Path, needed: Sequence[set[str]]) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line, and its cells that are not empty. The header must name a column of each `needed` set."""
    lines = read_lines(path)
    first, separator, names = _header(path, lines, needed)
    width = max(index for index, name in enumerate(names, 1) if name)
    for number, cells in rows(path, lines, first, separator, width):
        if cells[0].lower() == names[0] and [cell.lower() for cell in cells] == names:
            continue  # the header again, where two lists were joined
        if any(cells[width:]):
            mend = f"Put quotes around text with {separator!r}."
            raise CsiError(f"{path}, line {number}: the row has more cells than the header. {mend}")
        yield number, {name: unguarded(cell) for name, cell in zip(names, cells, strict=False) if name and cell}


def _read(path: Path, need: Need) -> Iterator[tuple[int, bool, Track]]:
    """Each row's line, whether it gives its own id, and its track."""
    locate = locator(path.absolute().parent)
    for number, row in named_rows(path, _NEEDED[need]):
        try:
            yield number, "track" in row, _track(row, need, locate)
        except ValueError as error:
            raise CsiError(f"{path}, line {number}: {error}") from None


def read_manifest(path: Path, need: Need = "both") -> list[Track]:
    """The tracks of a manifest in the order of its rows, with absolute paths.

    Each row needs a work and a path or url (`both`), a `work` alone, or a `path` alone.
    A repeated row is dropped, except with `work`, where each row stands for one embedding.
    """
    found: dict[str, Track] = {}
    repeated = []
    for number, named, track in _read(path, need):
        if track.track in found and need == "work" and not named:
            track = replace(track, track=f"{track.track}#{number}")
        earlier = found.setdefault(track.track, track)
        if earlier is not track and (earlier != track or need == "work"):
            other = next(line for line, _, each in _read(path, need) if each.track == track.track)
            raise CsiError(
                f"{path}, lines {other} and {number}: both rows are the track {track.track!r}. "
                "Delete one, or give each its own id in the column `track`."
            )
        if earlier is not track:
            repeated.append(number)
    if not found:
        raise CsiError(f"{path} lists no tracks. Add a row for each below the header.")
    if repeated:
        log.warning("%s: left out %d repeated rows, the first on line %d.", path, len(repeated), repeated[0])
    spellings: dict[str, str] = {}
    for work in dict.fromkeys(track.work for track in found.values()):
        loosely = unicodedata.normalize("NFKC", work).casefold().replace("\u2019", "'").rstrip(".")
        if (alike := spellings.setdefault(loosely, work)) != work:
            log.warning("%s: %r and %r count as two works. If they are one, spell them alike.", path, alike, work)
            break
    return list(found.values())


def write_manifest(path: Path, tracks: Sequence[Track]) -> None:
    """Columns that no track uses are left out. Paths inside the working directory are relative to the manifest."""
    here, base = Path.cwd(), Path(os.path.normpath(path.absolute().parent))

    @cache
    def folder(text: str) -> str:
        whole = Path(os.path.normpath(here / text))
        if not (whole.is_relative_to(here) and base.is_relative_to(here)):
            return str(whole).rstrip("/")
        relative = os.path.relpath(whole, base)
        return f"./{relative}" if relative[0] in "~ " else relative

    def row(track: Track) -> dict[str, Any]:
        cells = {**track.columns, **{name: getattr(track, name) for name in _FIELDS}}
        if track.path:
            head, name = os.path.split(track.path)
            cells["path"] = f"{folder(head)}/{name}"
        return cells

    plain = Track("", "")
    used = [name for name in _FIELDS[2:] if any(getattr(track, name) != getattr(plain, name) for track in tracks)]
    others = dict.fromkeys(name for track in tracks for name in track.columns if name not in _FIELDS)
    write_csv(path, ["track", "work", *used, *others], map(row, tracks))


def tracks(source: Source, cache: Path) -> list[Track]:
    assert source.path
    return read_manifest(source.path)


class Outline(NamedTuple):
    """What planning asks of a user's manifest."""

    official: bool  # some row has a split
    urls: bool
    files: list[str]


@lru_cache(maxsize=16)
def _outline(path: Path, state: str) -> Outline:
    kept = OUTLINES / f"{fingerprint(path)}.json"
    with suppress(OSError, ValueError, KeyError, TypeError):  # all of it can be read again
        if (stored := json.loads(kept.read_bytes()))["state"] == [OUTLINE_FORMAT, state]:
            return Outline(*stored["outline"])
    official, urls, files = False, False, []
    for _, _, track in _read(path, "both"):
        official, urls = official or bool(track.split), urls or bool(track.url)
        files += [str(track.path)] if track.path else []
    if path.stat().st_size > _SMALL:
        with suppress(OSError):  # such as a working directory that is another user's
            write_json(kept, {"state": [OUTLINE_FORMAT, state], "outline": [official, urls, files]})
    return Outline(official, urls, files)


def outline(path: Path) -> Outline:
    """Every start and every cluster job plans, so a large manifest is parsed only once for each change to it."""
    small = path.is_file() and path.stat().st_size <= _SMALL
    return _outline(path.absolute(), file_digest(path) if small else stamp(path))


def has_official(path: Path) -> bool:
    return outline(path).official
