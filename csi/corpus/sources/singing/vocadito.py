"""vocadito (Bittner and others; Zenodo 5578807, CC BY 4.0), with its first annotator's notes."""

import logging
from pathlib import Path

from csi.corpus.clips import Clip, SungSource
from csi.corpus.sources.singing import files_under
from csi.notes.labels import VOCADITO_COLUMNS, read_text
from csi.storage.delimited import named_rows

METADATA = "vocadito_metadata"

log = logging.getLogger(__name__)


def singers_in(metadata: Path) -> dict[str, str]:
    """By clip. Some people sang several, which must stay in one part."""
    rows = [row for _, row in named_rows(metadata, [{"track_id"}, {"singer_id"}])]
    return {f"vocadito_{row.get('track_id')}": row.get("singer_id", "") for row in rows}


def tracks(source: SungSource, cache: Path) -> list[Clip]:
    audio = {path.stem: path for path in files_under(source.path)}
    files = {path.stem: path for path in files_under(source.path, [".csv"])}
    first = {stem.removesuffix("_notesA1"): path for stem, path in files.items() if stem.endswith("_notesA1")}
    singers = singers_in(files[METADATA]) if METADATA in files else {}
    if unknown := [name for name in first if not singers.get(name)]:
        text = "%s: no %s.csv names the singer of %d clips, such as %s. One singer may be in two parts."
        log.warning(text, source.path, METADATA, len(unknown), unknown[0])
    return [
        Clip(name, path=audio.get(name), labels=read_text(path, VOCADITO_COLUMNS), singer=singers.get(name, ""))
        for name, path in first.items()
    ]
