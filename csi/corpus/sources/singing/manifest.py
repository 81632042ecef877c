"""A user's own table: the columns `audio` and `notes`, and optionally `clip`, `singer`, `group` and `split`."""

from pathlib import Path
from typing import NamedTuple

from csi.corpus.clips import Clip, SungSource
from csi.corpus.manifest import locator, slashed, split_named
from csi.errors import CsiError
from csi.notes.labels import read_labels
from csi.storage.addresses import masked_message
from csi.storage.delimited import named_rows


class ClipRow(NamedTuple):
    line: int
    cells: dict[str, str]
    audio: Path
    notes: Path


def clip_rows(path: Path) -> list[ClipRow]:
    locate, found = locator(path.absolute().parent), []
    for line, row in named_rows(path, [{"audio", "path"}, {"notes"}]):
        cells = {column: masked_message(cell) for column, cell in row.items()}  # an address is no file, but is quoted
        files = cells.get("audio") or cells.get("path", ""), cells.get("notes", "")
        if not all(files):
            raise CsiError(f"{path}, line {line}: the row needs both audio and notes. Fill it in, or delete it.")
        found.append(ClipRow(line, cells, *(locate(slashed(file, locate)) for file in files)))
    return found


def tracks(source: SungSource, cache: Path) -> list[Clip]:
    assert source.path
    rows = {tuple(row.cells.items()): row for row in clip_rows(source.path)}.values()  # a repeated row counts once
    stems_differ = len({row.audio.stem for row in rows}) == len(rows)
    found = []
    for line, cells, audio, notes in rows:
        try:
            split, labels = split_named(cells.get("split", "")), read_labels(notes)
        except (ValueError, CsiError) as error:
            raise CsiError(f"{source.path}, line {line}: {error}") from None
        name = cells.get("clip") or (audio.stem if stems_differ else cells.get("audio") or cells["path"])
        singer, group = (" ".join(cells.get(key, "").casefold().split()) for key in ("singer", "group"))
        found.append(Clip(name, path=audio, split=split, labels=labels, singer=singer, group=group))
    return found
