"""The kinds of singing set. A kind's module has `clips(source, cache)`, which opens no audio."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from csi.audio import EXTENSIONS
from csi.corpus.walk import names_under
from csi.errors import CsiError


@dataclass(frozen=True)
class SungKind:
    module: str
    hours: float  # of audio, roughly, for estimates
    rendered: bool = False
    apart: tuple[str, ...] = ()  # groups that the paper's totals leave out


KINDS = {
    "mir-st500": SungKind("csi.corpus.sources.singing.mir_st500", 35),
    "n20emv2": SungKind("csi.corpus.sources.singing.n20emv2", 8.4),
    "ismir2014": SungKind("csi.corpus.sources.singing.ismir2014", 0.3, apart=("child",)),
    "m4singer": SungKind("csi.corpus.sources.singing.m4singer", 30),
    "vocadito": SungKind("csi.corpus.sources.singing.vocadito", 0.25),
    "ssvd": SungKind("csi.corpus.sources.singing.ssvd", 1.9),
    "manifest": SungKind("csi.corpus.sources.singing.manifest", 5),
    "midi": SungKind("csi.corpus.sources.singing.midi", 3.9, rendered=True),
    "demo": SungKind("csi.corpus.sources.singing.demo", 0.6, rendered=True),
    "planted": SungKind("csi.corpus.sources.singing.planted", 1.5, rendered=True),
}


def files_under(folder: Path | None, extensions: Collection[str] = EXTENSIONS) -> list[Path]:
    """At any depth, since archives unpack into folders of their own."""
    assert folder
    return [folder / name for name in names_under(folder, extensions)]


def file_named(folder: Path | None, name: str) -> Path:
    for path in files_under(folder, [Path(name).suffix]):
        if path.name.lower() == name.lower():
            return path
    raise CsiError(f"{folder} holds no {name}. Mend the data set's `path`.")
