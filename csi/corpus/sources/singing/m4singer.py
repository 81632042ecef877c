"""M4Singer (Zhang and others, NeurIPS 2022): `<Voice>-<n>#<song>/0000.mid`, with its audio beside it.

Groups follow the voice type, as in the paper. Its test singers are not named there; ours are the first of each type.
"""

from pathlib import Path

from csi.corpus.clips import Clip, SungSource
from csi.corpus.sources.singing import files_under
from csi.notes.labels import read_labels

GROUPS = {"soprano": "female", "alto": "female", "tenor": "male", "bass": "male"}


def tracks(source: SungSource, cache: Path) -> list[Clip]:
    audio = {path.with_suffix(""): path for path in files_under(source.path)}
    singers = {path: path.parent.name.partition("#")[0] for path in files_under(source.path, [".mid"])}
    voices = {singer: singer.rstrip("-0123456789").lower() for singer in singers.values()}
    tested = {min(singer for singer in voices if voices[singer] == voice) for voice in voices.values()}
    found = []
    for path, singer in singers.items():
        name, recording = f"{path.parent.name}#{path.stem}", audio.get(path.with_suffix(""))
        split, group = "test" if singer in tested else "train", GROUPS.get(voices[singer], "")
        found.append(Clip(name, path=recording, split=split, labels=read_labels(path), singer=singer, group=group))
    return found
