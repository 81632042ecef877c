"""SSVD v2.0: amateur sight-singing, labelled by the four researchers of xk-wang/SSVD-v2.0. It states no licence.

`<id>.txt` lies beside its audio, under `train_valid` or `test`. A clip that is in both stays in training alone.
"""

from pathlib import Path

from csi.corpus.clips import Clip, SungSource
from csi.corpus.sources.singing import files_under
from csi.notes.labels import read_text


def tracks(source: SungSource, cache: Path) -> list[Clip]:
    audio = {path.with_suffix(""): path for path in files_under(source.path)}
    found: dict[str, Clip] = {}
    for path in files_under(source.path, [".txt"]):
        assert source.path
        above = [name.lower() for name in path.relative_to(source.path.parent).parts[:-1]]
        split = next((part for name in above[::-1] for part in ("train", "test") if name.startswith(part)), "")
        if (split or path.with_suffix("") in audio) and (split == "train" or path.stem not in found):
            found[path.stem] = Clip(
                path.stem, path=audio.get(path.with_suffix("")), split=split, labels=read_text(path)
            )
    return list(found.values())
