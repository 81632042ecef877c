"""The pooled CQT files that CQTNet's users hold: `<work>_<version>.npy`, each 84 rows by frames of 0.464 s.

With SHS100K's three split files in the same folder, those give the official split and say what is listed.

Cite: Z. Yu, X. Xu, X. Chen and D. Yang (2020), Learning a representation for cover song identification using
convolutional neural network, ICASSP.
Terms: those of the recordings from which the files were made.
"""

from pathlib import Path

from csi.corpus.sources.covers.shs100k import SPLIT_FILES, official_parts, official_track
from csi.corpus.tracks import Track
from csi.corpus.walk import names_under
from csi.errors import CsiError
from csi.settings import Source


def list_files(folder: Path) -> list[Path]:
    return [folder / name for name in SPLIT_FILES.values() if (folder / name).exists()]


def has_official(folder: Path) -> bool:
    return bool(list_files(folder))


def tracks(source: Source, cache: Path) -> list[Track]:
    assert source.path
    files: dict[str, Path] = {}
    for name in names_under(source.path, {".npy"}):
        file = source.path / name
        if not all(file.stem.rpartition("_")):
            raise CsiError(f"{file} must be named <work>_<version>.npy. Rename it, or move it out of the folder.")
        if files.setdefault(file.stem, file) != file:
            raise CsiError(f"{files[file.stem]} and {file} are the same track. Remove one.")
    if not files:
        raise CsiError(f"{source.path} holds no <work>_<version>.npy files. Mend the data set's `path`.")
    listed = official_parts(source.path) if has_official(source.path) else {}
    return [official_track(name, listed.get(name, []), path=files.get(name)) for name in listed | files]
