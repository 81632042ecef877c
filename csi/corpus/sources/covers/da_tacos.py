"""Da-TACOS's benchmark subset: the chroma of 1,000 works in 13 versions each, and of 2,000 single tracks. No audio.

Its archives unpack to these, where FEATURE is hpcp, crema or cens:

    da-tacos_metadata/da-tacos_benchmark_subset_metadata.json
    da-tacos_benchmark_subset_FEATURE/W_1_FEATURE/P_2_FEATURE.h5
    da-tacos_benchmark_subset_single_files/W_1/P_2.h5

Cite: F. Yesiler, C. Tralie, A. Correya, D. F. Silva, P. Tovstogan, E. Gómez and X. Serra (2019), Da-TACOS: a dataset
for cover song identification and understanding, ISMIR.
Terms: the metadata and the features are CC BY-NC-SA 4.0.
"""

import json
from dataclasses import replace
from pathlib import Path

from csi.corpus.tracks import CHROMA_COLUMN, Track
from csi.corpus.walk import names_under
from csi.errors import CsiError
from csi.settings import Source

SUBSET = "da-tacos_benchmark_subset"
METADATA = f"{SUBSET}_metadata.json"
ENDINGS = {"hpcp": "hpcp", "crema": "crema", "chroma_cens": "cens"}  # a feature -> how its folders and files end
COLUMNS = {
    "title": "perf_title",
    "performer": "perf_artist",
    "work_title": "work_title",
    "work_artist": "work_artist",
    "year": "release_year",
    "instrumental": "instrumental",
}


def list_files(folder: Path) -> list[Path]:
    for depth in range(3):
        if found := sorted(folder.glob("*/" * depth + METADATA)):
            return found[:1]
    return []


def _performances(folder: Path) -> dict[str, dict[str, dict[str, str]]]:
    """Each work's tracks, and their columns."""
    if not (found := list_files(folder)):
        raise CsiError(f"{folder} holds no {METADATA}. Unpack da-tacos_metadata.zip there, beside the features.")
    try:
        return {
            work: {
                name: {column: str(facts[key]) for column, key in COLUMNS.items() if facts.get(key)}
                for name, facts in versions.items()
            }
            for work, versions in json.loads(found[0].read_bytes()).items()
        }
    except (ValueError, AttributeError, RecursionError):
        raise CsiError(f"{found[0]} must be JSON that maps each work to its performances. Fetch it again.") from None


def _files(folder: Path, feature: str) -> dict[str, str]:
    """Each track's file under `folder`. The feature's own folder is preferred, since its files are smaller."""
    names, ending = names_under(folder, {".h5"}), ENDINGS[feature]
    files = {
        Path(name).stem.removesuffix(f"_{ending}"): name
        for kind in ("single_files", ending)
        for name in names
        if f"/{SUBSET}_{kind}/" in f"/{folder.name}/{name}"
    }
    if not files:
        others = [other for other, end in ENDINGS.items() if any(f"{SUBSET}_{end}/" in name for name in names)]
        mend = f", or set `feature: {others[0]}`" if others else ""
        archives = f"{SUBSET}_{ending}.zip or {SUBSET}_single_files.zip"
        raise CsiError(f"{folder} holds no {feature} features. Unpack {archives} there{mend}.")
    return files


def tracks(source: Source, cache: Path) -> list[Track]:
    """A track whose file is missing gets the path that it should have, so that it is reported as lost."""
    assert source.path
    feature = source.feature or "hpcp"
    files, found = _files(source.path, feature), []
    example = source.path / next(iter(files.values()))
    ending = f"_{ENDINGS[feature]}" if example.stem.endswith(ENDINGS[feature]) else ""
    for work, versions in _performances(source.path).items():
        for name, columns in versions.items():
            expected = example.parent.parent / f"{work}{ending}" / f"{name}{ending}.h5"
            path = source.path / files[name] if name in files else expected
            track = Track(name, work, path, columns=columns | {CHROMA_COLUMN: feature})
            found.append(track if len(versions) > 1 else replace(track, role="reference"))
    return found
