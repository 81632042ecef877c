"""N20EMv2 (Gu and others; Zenodo 10814703): `annotations.json`, and `data/<id>/vocals.wav`."""

from pathlib import Path

from csi.corpus.clips import Clip, SungSource
from csi.corpus.sources.singing import file_named, files_under
from csi.errors import CsiError
from csi.notes.labels import listed_labels, read_json

SPLITS = {"train": "train", "valid": "val", "test": "test"}


def tracks(source: SungSource, cache: Path) -> list[Clip]:
    listed = file_named(source.path, "annotations.json")
    audio = {path.parent.name: path for path in files_under(source.path) if path.stem.lower() == "vocals"}
    found = []
    for name, entry in read_json(listed).items():
        if not isinstance(entry, dict) or entry.get("split") not in SPLITS:
            raise CsiError(f"{listed}, id {name}: it needs `midi`, and a `split` of {', '.join(SPLITS)}.")
        labels = listed_labels(entry.get("midi"), f"{listed}, id {name}")
        split, singer = SPLITS[entry["split"]], name.partition("-")[0]
        found.append(Clip(name, path=audio.get(name), split=split, labels=labels, singer=singer))
    return found
