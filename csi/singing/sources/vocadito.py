"""vocadito (Bittner and others; Zenodo 5578807, CC BY 4.0), with its first annotator's notes."""

from pathlib import Path

from csi.singing.labels import read_text
from csi.singing.settings import SungSource
from csi.singing.sources import Clip, files_under

COLUMNS = ("onset", "hertz", "duration")


def clips(source: SungSource, cache: Path) -> list[Clip]:
    audio = {path.stem: path for path in files_under(source.path)}
    files = {path.stem: path for path in files_under(source.path, [".csv"])}
    first = {stem.removesuffix("_notesA1"): path for stem, path in files.items() if stem.endswith("_notesA1")}
    return [Clip(name, read_text(path, COLUMNS), audio.get(name)) for name, path in first.items()]
