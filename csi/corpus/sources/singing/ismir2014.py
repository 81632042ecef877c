"""The ISMIR2014 singing set (Molina, Barbancho, Tardón and Barbancho): `<name>.GroundTruth.txt` and `<name>.wav`."""

from pathlib import Path

from csi.corpus.clips import Clip, SungSource
from csi.corpus.sources.singing import files_under
from csi.notes.labels import read_text

GROUPS = {"afemale": "female", "amale": "male", "child": "child"}


def tracks(source: SungSource, cache: Path) -> list[Clip]:
    audio = {path.stem.lower(): path for path in files_under(source.path)}
    found = []
    for path in files_under(source.path, [".txt"]):
        name, _, kind = path.stem.lower().partition(".")
        if kind == "groundtruth":
            group = GROUPS.get(name.rstrip("0123456789"), "")
            found.append(Clip(name, path=audio.get(name), labels=read_text(path), group=group))
    return found
