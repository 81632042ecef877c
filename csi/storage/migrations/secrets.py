"""The passwords and tokens that releases up to 9a281c2 copied into ledgers, manifests, catalogues and logs.

Each file keeps its time and each video its name, so that nothing is downloaded or trained again.
"""

import json
import logging
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from csi.errors import CsiError
from csi.settings import stable_hash
from csi.storage.addresses import masked_cell, masked_message
from csi.storage.atomic import file_digest, locked, replacing, write_text
from csi.storage.delimited import cells_of, named_rows, read_lines
from csi.storage.tables import unguarded, write_csv
from csi.storage.video_ids import has_secrets, lasting_id, stored_address, stored_message, video_id

Row = dict[str, Any]

# An address with a login or a parameter, which is neither YouTube's usual one nor masked already.
_SUSPECT = re.compile(rb'://(?!www\.youtube\.com/watch\?v=[\w-]{11}[\s",])(?![^\s"]*\*\*\*)[^\s"]*[@?#=]')


log = logging.getLogger(__name__)


def _keeping_time(path: Path, write: Callable[[Path], object]) -> None:
    before = path.stat()
    with replacing(path) as temporary:
        write(temporary)
        os.utime(temporary, ns=(before.st_atime_ns, before.st_mtime_ns))


def _mask_lines(path: Path, masked: Callable[[Row], Row]) -> None:
    """Of a file of JSON lines. A torn line that has an address is left out, as it is on reading."""

    def mask(line: bytes) -> bytes:
        try:
            return json.dumps(masked(json.loads(line))).encode() + b"\n" if _SUSPECT.search(line) else line
        except (ValueError, KeyError, TypeError):
            return b""

    old = path.read_bytes()
    if (new := b"".join(map(mask, old.splitlines(keepends=True)))) != old:
        _keeping_time(path, lambda temporary: temporary.write_bytes(new))


def migrated_attempt(row: Row) -> Row:
    """A ledger's row of format 1. The first release confirmed no failure, so each is tried again."""
    row, url = {"confirmed": False} | row, row["url"]
    if not has_secrets(url):
        return row
    return row | {"url": stored_address(url, lasting_id(url)), "message": stored_message(row["message"], url)}


def _mask_ledger(path: Path) -> None:
    with locked(path.with_name(".download.lock"), f"Another run is downloading into {path.parent}; waiting for it."):
        _mask_lines(path, migrated_attempt)


def _stored_cell(column: str, cell: str) -> str:
    """Ids and works stay as they are, since scores and splits are tied to them."""
    if column == "url":
        return stored_address(cell, video_id(cell)) if has_secrets(cell) else cell
    return cell if column in ("track", "work", "path") else masked_cell(cell)


def _mask_catalogue(path: Path) -> None:
    def masked(row: Row) -> Row:
        track, url = row["track"], row["track"]["url"]
        columns = {name: masked_cell(cell) for name, cell in track["columns"].items()}
        outcome, colon, message = row["problem"].partition(": ")
        problem = outcome + colon + stored_message(message, url)
        return row | {"track": track | {"url": _stored_cell("url", url), "columns": columns}, "problem": problem}

    _mask_lines(path, masked)


def _mask_manifest(path: Path) -> None:
    rows = [cells for _, cells in named_rows(path, [{"work"}])]
    masked = [{name: _stored_cell(name, cell) for name, cell in row.items()} for row in rows]
    if masked != rows:
        columns = [unguarded(name) for name in cells_of(read_lines(path)[0], ",")]
        _keeping_time(path, lambda temporary: write_csv(temporary, columns, masked))


def _mask_log(path: Path) -> None:
    """The download step's, in which yt-dlp calls a file by the end of its address."""
    old = path.read_text(encoding="utf-8", errors="replace")
    if (new := masked_message(re.sub(r"\[generic\] \S*[?=]\S*: ", "[generic] ", old))) != old:
        _keeping_time(path, lambda temporary: temporary.write_text(new, encoding="utf-8"))


def _mask_file(path: Path, mask: Callable[[Path], None]) -> None:
    """An output's checksum follows it. One that is damaged must stay so, to be rebuilt."""
    checksum = Path(".snakemake/csi/seals", stable_hash(str(path)))
    is_output = checksum.exists()
    try:
        if is_output and checksum.read_bytes() != file_digest(path).encode():
            return
        checksum.unlink(missing_ok=True)
        mask(path)
        if is_output:
            write_text(checksum, file_digest(path))
    except (OSError, CsiError) as error:  # such as a folder of audio that is another user's
        log.warning("%s may hold a password or token, and cannot be cleaned: %s", path, error)


def _suspects(folder: Path, pattern: str) -> list[Path]:
    return [path for path in sorted(folder.glob(pattern)) if path.is_file() and _SUSPECT.search(path.read_bytes())]


def mask_project() -> None:
    masks = {
        "results/data/*/manifest.csv": _mask_manifest,
        "resources/sources/singing.*/videos.csv": _mask_manifest,
        "results/data/*/inventory.jsonl": _mask_catalogue,
        "results/data/*/catalogue.jsonl": _mask_catalogue,
    }
    for pattern, mask in masks.items():
        for path in _suspects(Path(), pattern):
            _mask_file(path, mask)
    for path in Path("logs/download").glob("*.log"):
        _mask_file(path, _mask_log)


def mask_ledgers(audio: Path) -> None:
    """Of every set. Projects may share a folder of audio, so a project's format says nothing of its ledgers."""
    for path in _suspects(audio, "*/ledger.jsonl"):
        _mask_file(path, _mask_ledger)
