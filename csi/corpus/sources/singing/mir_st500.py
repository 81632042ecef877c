"""MIR-ST500 (Wang and Jang, ICASSP 2021): 500 pop songs, of which the last 100 are the test part.

A song's audio is `<id>/Vocal.wav` or `vocals.wav`; failing that its mix, `<id>/Mixture.*` or the listed video.
"""

from pathlib import Path

from csi.corpus.clips import Clip, SungSource
from csi.corpus.sources.singing import file_named, files_under
from csi.errors import CsiError
from csi.notes.labels import listed_labels, read_json


def tracks(source: SungSource, cache: Path) -> list[Clip]:
    listed = file_named(source.path, "MIR-ST500_corrected.json")
    links = listed.with_name("MIR-ST500_link.json")
    urls = read_json(links) if links.exists() else {}
    audio = {(path.parent.name, path.stem.lower().rstrip("s")): path for path in files_under(source.path)}
    found = []
    for name, rows in read_json(listed).items():
        if not name.isdecimal():
            raise CsiError(f"{listed}: the id {name!r} is not a number.")
        vocals, split = audio.get((name, "vocal")), "train" if int(name) <= 400 else "test"
        labels, local = listed_labels(rows, f"{listed}, id {name}"), vocals or audio.get((name, "mixture"))
        url = "" if local else str(urls.get(name, ""))
        clip = Clip(name, path=local, url=url, split=split, labels=labels, mixed=not vocals, separated=bool(vocals))
        found.append(clip)
    return found
