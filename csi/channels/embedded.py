"""What a model gives of a track for a matching, and the workflow's file of a whole test set. Neither needs PyTorch."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.npyio import NpzFile

from csi.channels.frames.vectors import PACKED
from csi.models.calibration import Calibration
from csi.models.matchings import MATCHINGS
from csi.settings import Matching, from_plain, to_json
from csi.storage.atomic import replacing
from csi.storage.migrations.calibrations import calibration_of


class Embedded(NamedTuple):
    vectors: np.ndarray  # (rows, size): one for each segment, or one for the whole track. Qmax has frames of chroma
    frames: np.ndarray = np.zeros(0, PACKED)  # if the matching aligns them


class EmbeddedSet(NamedTuple):
    tracks: Sequence[Embedded]
    matching: Matching
    calibration: Calibration | None = None  # by which a matching adds the scores of its channels


def write_set(path: Path, embedded: EmbeddedSet) -> None:
    """The `matching`, the `vectors` track after track, and the `counts` of each track's. Frames are kept likewise."""
    tracks, matching, calibration = embedded
    arrays: dict[str, Any] = {
        "matching": matching,
        "vectors": np.concatenate([track.vectors for track in tracks] or [np.empty((0, 1), np.float32)]),
        "counts": np.array([len(track.vectors) for track in tracks], int),
    }
    if MATCHINGS[matching].channels:
        arrays["frames"] = np.concatenate([np.zeros(0, PACKED), *(track.frames for track in tracks)])
        arrays["frame_counts"] = np.array([len(track.frames) for track in tracks], int)
        arrays["calibration"] = to_json(calibration)
    with replacing(path) as temporary:
        np.savez(temporary, **arrays)


def set_of(stored: Mapping[str, np.ndarray]) -> EmbeddedSet:
    """From the arrays that `write_set` stores."""
    matching, vectors = stored["matching"].item(), np.split(stored["vectors"], stored["counts"].cumsum())[:-1]
    if not MATCHINGS[matching].channels:
        return EmbeddedSet([Embedded(rows) for rows in vectors], matching)
    frames = np.split(stored["frames"], stored["frame_counts"].cumsum())[:-1]
    calibration = from_plain(Calibration, calibration_of(json.loads(stored["calibration"].item())))
    return EmbeddedSet(list(map(Embedded, vectors, frames)), matching, calibration)


def read_set(path: Path) -> EmbeddedSet:
    with np.load(path) as stored:
        return set_of(stored)


def _rows(stored: NpzFile, name: str, counts: np.ndarray, track: int) -> np.ndarray:
    assert stored.zip
    with stored.zip.open(f"{name}.npy") as file:
        np.lib.format.read_magic(file)
        (_, *row), _, kind = np.lib.format.read_array_header_1_0(file)
        size = kind.itemsize * math.prod(row)
        file.seek(size * int(counts[:track].sum()), os.SEEK_CUR)
        return np.frombuffer(file.read(size * int(counts[track])), kind).reshape(-1, *row)


def read_track(path: Path, track: int) -> Embedded:
    """One of a set, which may be too large for memory."""
    with np.load(path) as stored:
        found = Embedded(_rows(stored, "vectors", stored["counts"], track))
        return (
            found._replace(frames=_rows(stored, "frames", stored["frame_counts"], track))
            if "frames" in stored
            else found
        )
