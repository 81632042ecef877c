"""Masks the passwords and tokens that earlier releases copied into ledgers, manifests, catalogues and logs.

Each file keeps its time and each video its name, so that nothing is downloaded or trained again.
"""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from csi.corpus.downloading import ledger
from csi.storage.addresses import masked_cell, masked_message
from csi.storage.atomic import replacing
from csi.storage.delimited import cells_of, named_rows, read_lines
from csi.storage.tables import unguarded, write_csv
from csi.storage.video_ids import has_secrets, lasting_id, stored_address, stored_message, video_id

Row = dict[str, Any]

# An address with a login or a parameter, which is neither YouTube's usual one nor masked already.
_SUSPECT = re.compile(rb'://(?!www\.youtube\.com/watch\?v=[\w-]{11}[\s",])(?![^\s"]*\*\*\*)[^\s"]*[@?#=]')


def may_hold_secrets(path: Path) -> bool:
    """A quick look, since every run asks it of files that can be large."""
    return path.is_file() and bool(_SUSPECT.search(path.read_bytes()))


def _keeping_time(path: Path, write: Callable[[Path], object]) -> None:
    before = path.stat()
    with replacing(path) as temporary:
        write(temporary)
        os.utime(temporary, ns=(before.st_atime_ns, before.st_mtime_ns))


def _clean_lines(path: Path, cleaned: Callable[[Row], Row]) -> None:
    """Of a file of JSON lines. A torn line that has an address is left out, as it is on reading."""

    def clean(line: bytes) -> bytes:
        try:
            return json.dumps(cleaned(json.loads(line))).encode() + b"\n" if _SUSPECT.search(line) else line
        except (ValueError, KeyError, TypeError):
            return b""

    old = path.read_bytes()
    if (new := b"".join(map(clean, old.splitlines(keepends=True)))) != old:
        _keeping_time(path, lambda temporary: temporary.write_bytes(new))


def clean_ledger(audio: Path) -> None:
    def cleaned(row: Row) -> Row:
        if not has_secrets(url := row["url"]):
            return row
        return row | {"url": stored_address(url, lasting_id(url)), "message": stored_message(row["message"], url)}

    with ledger.writing(audio):
        _clean_lines(audio / ledger.NAME, cleaned)


def _stored_cell(column: str, cell: str) -> str:
    """Ids and works stay as they are, since scores and splits are tied to them."""
    if column == "url":
        return stored_address(cell, video_id(cell)) if has_secrets(cell) else cell
    return cell if column in ("track", "work", "path") else masked_cell(cell)


def clean_catalogue(path: Path) -> None:
    def cleaned(row: Row) -> Row:
        track, url = row["track"], row["track"]["url"]
        columns = {name: masked_cell(cell) for name, cell in track["columns"].items()}
        outcome, colon, message = row["problem"].partition(": ")
        problem = outcome + colon + stored_message(message, url)
        return row | {"track": track | {"url": _stored_cell("url", url), "columns": columns}, "problem": problem}

    _clean_lines(path, cleaned)


def clean_manifest(path: Path) -> None:
    rows = [cells for _, cells in named_rows(path, [{"work"}])]
    cleaned = [{name: _stored_cell(name, cell) for name, cell in row.items()} for row in rows]
    if cleaned != rows:
        columns = [unguarded(name) for name in cells_of(read_lines(path)[0], ",")]
        _keeping_time(path, lambda temporary: write_csv(temporary, columns, cleaned))


def clean_log(path: Path) -> None:
    """The download step's, in which yt-dlp calls a file by the end of its address."""
    old = path.read_text(encoding="utf-8", errors="replace")
    if (new := masked_message(re.sub(r"\[generic\] \S*[?=]\S*: ", "[generic] ", old))) != old:
        _keeping_time(path, lambda temporary: temporary.write_text(new, encoding="utf-8"))
