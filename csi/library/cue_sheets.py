"""A set list as a file: a table, a cue sheet, or a label track for Audacity."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from csi.corpus.outputs import check_output, check_unedited, write_receipt
from csi.errors import CsiError
from csi.storage.atomic import write_text
from csi.storage.tables import Record, printable, write_csv

FORMATS = ".csv", ".cue", ".txt"
CUE_FRAMES = 75  # in a second
CUE_TRACKS, CUE_TEXT = 99, 80  # the most tracks of a sheet, and characters of a title

log = logging.getLogger(__name__)


def check_setlist_file(path: Path, recording: Path, columns: Sequence[str], force: bool) -> None:
    if path.suffix.lower() not in FORMATS:
        raise CsiError(f"{path} must end in .csv, .cue for a cue sheet, or .txt for Audacity's labels.")
    if path.is_file() and path.suffix.lower() != ".csv":  # people correct these by hand
        check_unedited(path, force)
        force = True  # it names recordings, but is ours and no manifest
    if path.suffix.lower() == ".cue":
        _file_in_sheet(path, recording)
    check_output(path, [recording], force, columns)


def _file_in_sheet(path: Path, recording: Path) -> str:
    """The way from the sheet to the recording, as the system follows it through linked folders."""
    name = os.path.relpath(recording.parent.resolve() / recording.name, path.parent.resolve())
    if '"' in name or printable(name) != name:
        raise CsiError(
            f"A cue sheet cannot name {printable(name)}: it has no way to write a double quote, a line break or a byte "
            "that is not UTF-8. Rename the recording or its folder, or write .csv or .txt."
        )
    return name


def _one_line(text: object) -> str:
    return " ".join(printable(str(text)).split())


def _quoted(text: object) -> str:
    """A cue sheet has no way to write a double quote within a name."""
    return '"' + _one_line(text)[:CUE_TEXT].replace('"', "'") + '"'


def _name(row: Record) -> str:
    """An id that is a full path would show the owner's folders, and a long one would be cut before its file's name."""
    track = str(row["track"])
    is_far = track.startswith(("/", "../")) or len(track) > CUE_TEXT
    return str(row.get("title") or (Path(track).name if is_far else track))


def _cue_time(seconds: float) -> str:
    whole, frames = divmod(round(seconds * CUE_FRAMES), CUE_FRAMES)
    return f"{whole // 60:02}:{whole % 60:02}:{frames:02}"


def _cue_sheet(path: Path, rows: Sequence[Record], recording: Path) -> list[str]:
    """What lies between two songs is the second one's pregap."""
    name = _file_in_sheet(path, recording)
    if rest := rows[CUE_TRACKS:]:
        log.warning(
            "A cue sheet holds at most %d tracks, so %s lacks the last %d, from %s on. A .csv or .txt file holds all.",
            *(CUE_TRACKS, path, len(rest), _cue_time(rest[0]["query_start"])[:-3]),
        )
    kind = {".mp3": "MP3", ".aif": "AIFF", ".aiff": "AIFF"}.get(recording.suffix.lower(), "WAVE")
    lines, end = [f'FILE "{name}" {kind}'], 0.0
    for number, row in enumerate(rows[:CUE_TRACKS], 1):
        lines += [f"  TRACK {number:02} AUDIO", f"    TITLE {_quoted(_name(row))}"]
        if row.get("artist"):
            lines.append(f"    PERFORMER {_quoted(row['artist'])}")
        if row["query_start"] > end:
            lines.append(f"    INDEX 00 {_cue_time(end)}")
        lines.append(f"    INDEX 01 {_cue_time(row['query_start'])}")
        end = row["query_end"]
    return lines


def write_setlist(path: Path, columns: Sequence[str], rows: Sequence[Record], recording: Path) -> None:
    if path.suffix.lower() == ".csv":
        write_csv(path, columns, rows)
        return
    if path.suffix.lower() == ".cue":
        lines = _cue_sheet(path, rows, recording)
    else:
        lines = [f"{row['query_start']:.6f}\t{row['query_end']:.6f}\t{_one_line(_name(row))}" for row in rows]
    write_text(path, "".join(f"{line}\n" for line in lines))
    write_receipt(path)
