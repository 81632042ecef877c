"""Da-TACOS's published chroma, on the stored grid.

Each file is HDF5 written by deepdish, with an array for each feature at its top. All three were made by the package
acoss, with a hop of 512 samples at 44,100 Hz.
"""

from pathlib import Path

import h5py
import numpy as np

from csi.audio import MAX_HOURS
from csi.errors import CsiError, UnusableAudio
from csi.features import cqt
from csi.features.chroma import CLASSES, in_every_octave
from csi.features.layout import FRAME_SECONDS
from csi.storage.shards import Arrays

HOP_SECONDS = 512 / 44_100
HOPS = round(FRAME_SECONDS / HOP_SECONDS)  # exactly 20
PLACE_OF_C = {"hpcp": 3, "crema": 0, "chroma_cens": 0}  # Essentia's HPCP starts at A


def _check_filters(array: h5py.Dataset, path: Path) -> None:
    """deepdish compresses with zlib unless it is told otherwise. A missing library is no fault of the track."""
    properties = array.id.get_create_plist()
    for code, _, _, name in map(properties.get_filter, range(properties.get_nfilters())):
        if not h5py.h5z.filter_avail(code):
            try:
                import hdf5plugin  # noqa: F401 (importing it adds its filters)
            except ImportError:
                needs = f"is compressed with {name.decode(errors='replace')}, which h5py cannot read alone"
                raise CsiError(f"{path} {needs}. Run `pip install hdf5plugin`, then run again.") from None


def _read(path: Path, feature: str) -> np.ndarray:
    """(hops, 12), whichever way round the file has it."""
    try:
        with h5py.File(path, "r", locking=False) as file:
            array = file.get(feature)
            if not isinstance(array, h5py.Dataset):
                raise UnusableAudio(f"holds no {feature}")
            if array.ndim != 2 or CLASSES not in array.shape or array.dtype.kind not in "fiu":
                raise UnusableAudio(f"expected 12 numbers a frame, found {array.dtype} of shape {array.shape}")
            if array.size / CLASSES * HOP_SECONDS > MAX_HOURS * 3600:
                raise UnusableAudio(f"longer than {MAX_HOURS} hours")
            _check_filters(array, path)
            values = array[()].astype(np.float64)
    except OSError as error:
        if error.errno:  # a fault of the machine
            raise
        raise UnusableAudio("unreadable: not a whole HDF5 file") from error
    return values if values.shape[1] == CLASSES else values.T


def from_published(path: Path, feature: str, start: float | None, end: float | None) -> Arrays:
    if feature not in PLACE_OF_C:
        raise CsiError(f"The chroma of {path} must be one of {', '.join(PLACE_OF_C)}, not {feature!r}.")
    chroma = _read(path, feature)[round((start or 0) / HOP_SECONDS) : None if end is None else round(end / HOP_SECONDS)]
    seconds, frames = len(chroma) * HOP_SECONDS, len(chroma) // HOPS
    if not frames:
        raise UnusableAudio(f"too short: {seconds:.2f} s, and a frame takes {FRAME_SECONDS:.2f} s")
    if not np.isfinite(chroma).all():
        raise UnusableAudio("holds NaN or infinite values")
    pooled = chroma[: frames * HOPS].reshape(frames, HOPS, CLASSES).mean(1).clip(0)  # smoothing may dip below zero
    if not pooled.any():
        raise UnusableAudio("silent")
    from_c = np.roll(pooled, -PLACE_OF_C[feature], axis=1)
    return {"cqt": cqt.stored(in_every_octave(from_c)), "seconds": np.array([seconds], np.float32)}
