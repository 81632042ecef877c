"""Manifests: a table with a row for each track, as users write it and as every source is stored.

Cells are text: `001` and `None` are ids like any other.
A track without an id is named `<work>/<path or video>`, so that neither new rows nor a moved project rename it.
"""

import logging
import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Literal

from csi.corpus.downloading.videos import without_secrets
from csi.corpus.tracks import Track
from csi.errors import CsiError
from csi.storage.addresses import masked_cell, masked_message
from csi.storage.delimited import named_rows
from csi.storage.tables import on_disk, write_csv
from csi.storage.video_ids import WEB, has_secrets, stored_address, video_id

log = logging.getLogger(__name__)

Demand = Literal["both", "work", "path"]  # what each row must give

_FIELDS = ("track", "work", "path", "url", "split", "start", "end", "role")
_NEEDED = {"both": [{"work"}, {"path", "url"}], "work": [{"work"}], "path": [{"path"}]}  # a column of each set
_SPLITS = {"": "", "none": "", "train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(("val", "valid", "validation", "dev"), "val")
_ROLES: dict[str, Any] = {"": "both", "both": "both", "query": "query", "reference": "reference"}
_TIME = re.compile(r"(?:(?:(\d+):(?=[0-5]?\d:))?(\d+):(?=[0-5]\d(?!\d)))?(\d+\.?\d*(?:[eE][+-]?\d\d?)?|\.\d+) ?s?")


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
        path = folder(head + slash) / name
        if "%" in text and (raw := on_disk(text)) != text and not os.path.lexists(path):
            unescaped = locate(raw)
            return unescaped if os.path.lexists(unescaped) else path
        return path

    return locate


def slashed(text: str, locate: Callable[[str], Path]) -> str:
    """A path cell with Windows' backslashes turned round, unless a file has that very name."""
    return text.replace("\\", "/") if "\\" in text and not os.path.lexists(locate(text)) else text


def _default_id(work: str, recording: str, start: float | None, end: float | None) -> str:
    name = recording if not work or recording.startswith(f"{work}/") else f"{work}/{recording}"
    if end:
        return f"{name}@{start or 0:.10g}-{end:.10g}"
    return f"{name}@{start:.10g}-" if start else name


def _track(row: dict[str, str], need: Demand, locate: Callable[[str], Path]) -> Track:
    """One row's cells, none of them empty. Raises ValueError with the mend."""
    name, work, file, url, split, start, end, role = (row.pop(key, "") for key in _FIELDS)
    work = " ".join(unicodedata.normalize("NFC", masked_cell(work)).split())
    if not url and WEB.match(file):
        file, url = "", file
    if url.lower().startswith(("www.", "youtube.com/", "youtu.be/")):
        url = f"https://{url}"
    file = slashed(masked_message(file), locate)
    if not work and need != "path":
        raise ValueError("work is empty. Fill it in on every row, or delete the row.")
    if need == "path" and not file:
        raise ValueError("the row has no path. Fill it in, or delete the row.")
    if need == "both" and not file and not url:
        raise ValueError("the row has no path or url. Fill it in, or delete the row.")
    if url and need == "both" and not WEB.match(url):
        raise ValueError("url must start with http:// or https://. A file goes in the column `path`.")
    split = split_named(split)
    if role.lower() not in _ROLES:
        raise ValueError(f"role must be query, reference, both or empty, not {role!r}.")
    begins, ends = (seconds(text) if text else None for text in (start, end))
    if ends is not None and ends <= (begins or 0):
        raise ValueError(f"end ({end}) must come after start ({start or 0}).")
    if "://" in name and has_secrets(name):
        name = stored_address(name, video_id(name))
    name = name or _default_id(work, file.removeprefix("./") or video_id(url), begins, ends)
    others = {column: masked_cell(cell) for column, cell in row.items()}
    return Track(name, work, locate(file) if file else None, url, split, begins, ends, _ROLES[role.lower()], others)


def manifest_rows(path: Path, need: Demand) -> Iterator[tuple[int, bool, Track]]:
    """Each row's line, whether it gives its own id, and its track."""
    locate = locator(path.absolute().parent)
    for number, row in named_rows(path, _NEEDED[need]):
        try:
            yield number, "track" in row, _track(row, need, locate)
        except ValueError as error:
            raise CsiError(f"{path}, line {number}: {masked_message(str(error))}") from None


def _warn_of_lookalikes(path: Path, works: Iterable[str]) -> None:
    spellings: dict[str, str] = {}
    for work in dict.fromkeys(works):
        loosely = unicodedata.normalize("NFKC", work).casefold().replace("\u2019", "'").rstrip(".")
        if (alike := spellings.setdefault(loosely, work)) != work:
            log.warning("%s: %r and %r count as two works. If they are one, spell them alike.", path, alike, work)
            return


def read_manifest(path: Path, need: Demand = "both", as_written: bool = False) -> list[Track]:
    """The tracks of a manifest in the order of its rows, with absolute paths.

    Each row needs a work and a path or url (`both`), a `work` alone, or a `path` alone.
    A repeated row is dropped, except with `work`, where each row stands for one embedding.
    Passwords and tokens in the column `url` are masked, unless it is asked for `as_written`.
    """
    found: dict[str, Track] = {}
    repeated = []
    for number, named, track in manifest_rows(path, need):
        if track.track in found and need == "work" and not named:
            track = replace(track, track=f"{track.track}#{number}")
        if track.track not in found:
            found[track.track] = track
        elif need != "work" and found[track.track] == track:
            repeated.append(number)
        else:
            other = next(line for line, _, each in manifest_rows(path, need) if each.track == track.track)
            raise CsiError(
                f"{path}, lines {other} and {number}: both rows are the track {track.track!r}. "
                "Delete one, or give each its own id in the column `track`."
            )
    if not found:
        raise CsiError(f"{path} lists no tracks. Add a row for each below the header.")
    if repeated:
        log.warning("%s: left out %d repeated rows, the first on line %d.", path, len(repeated), repeated[0])
    _warn_of_lookalikes(path, (track.work for track in found.values()))
    tracks = list(found.values())
    return tracks if as_written else without_secrets(tracks, {})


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
