"""A user's own table: the columns `audio` and `notes`, and optionally `clip`, `singer`, `group` and `split`."""

import os
from pathlib import Path

from csi.corpus.manifest import locator, named_rows, split_named
from csi.errors import CsiError
from csi.singing.labels import read_labels
from csi.singing.settings import SungSource
from csi.singing.sources import Clip


def rows_of(path: Path) -> list[tuple[int, dict[str, str], Path, Path]]:
    """Each row's line and cells, with its audio and its notes."""
    locate, found = locator(path.absolute().parent), []
    for number, row in named_rows(path, [{"audio", "path"}, {"notes"}]):
        files = row.get("audio") or row.get("path", ""), row.get("notes", "")
        if not all(files):
            raise CsiError(f"{path}, line {number}: the row needs both audio and notes. Fill it in, or delete it.")
        audio, notes = (locate(each if os.path.lexists(locate(each)) else each.replace("\\", "/")) for each in files)
        found.append((number, row, audio, notes))
    return found


def clips(source: SungSource, cache: Path) -> list[Clip]:
    assert source.path
    rows = list({tuple(row[1].items()): row for row in rows_of(source.path)}.values())  # a repeated row counts once
    stems_differ = len({audio.stem for _, _, audio, _ in rows}) == len(rows)
    found = []
    for number, row, audio, notes in rows:
        try:
            split = split_named(row.get("split", ""))
            labels = read_labels(notes)
        except (ValueError, CsiError) as error:
            raise CsiError(f"{source.path}, line {number}: {error}") from None
        name = row.get("clip") or (audio.stem if stems_differ else row.get("audio") or row["path"])
        singer, group = (" ".join(row.get(key, "").casefold().split()) for key in ("singer", "group"))
        found.append(Clip(name, labels, audio, split=split, singer=singer, group=group))
    return found
