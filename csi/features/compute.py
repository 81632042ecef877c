"""A track to the arrays of `layout`, from one decode. A feature's values do not depend on what else is asked for."""

import math
from collections.abc import Collection, Generator, Iterable
from itertools import chain
from pathlib import Path
from tokenize import TokenError

import numpy as np

from csi import audio
from csi.audio.level import holds_tones
from csi.corpus.tracks import Track
from csi.errors import CsiError, UnusableAudio
from csi.features import cqt, f0, timbre
from csi.features.degradations import Degradation
from csi.features.extractors import extracted, extractor_spec
from csi.features.layout import BINS, FRAME_SECONDS, HOP, SAMPLE_RATE, STORED_HOPS, VALUES
from csi.notes import is_midi, read_track
from csi.settings import Feature, Recipe
from csi.storage.shards import Arrays
from csi.synthesis.instruments.plain import plain_cqt
from csi.workers import Job, isolated

FAINT = 2e-4  # from the lowest sample to the highest: -80 dBFS, above the dither of 16 bits
NPY_REPEAT = 2  # CQTNet pools 20 hops
# Seconds allowed for a track. The slowest recipe reads the smallest files at about 100 kB a second.
LEAST_TIMEOUT, MOST_TIMEOUT, BYTES_A_SECOND = 120, 7200, 20_000
EXTRACTOR_TIMEOUT = 12 * 3600
F0_METHODS = {"fast": f0.fast, "reference": f0.reference, "voice": f0.voice}
TIMBRE_METHODS = {"fast": timbre.fast, "reference": timbre.reference}
LIBRARIES = {"f0": "scipy.fft", "timbre": "torch"}

Signals = dict[Feature, tuple[np.ndarray, float]]  # the samples for each feature, and their rate
Features = dict[Feature, Arrays]  # of one track
Outcome = Features | UnusableAudio


def compute(
    track: Track, features: Collection[Feature], recipe: Recipe, degradation: Degradation | None = None
) -> Features:
    """The features of one track, in this process."""
    path = _path(track)
    if not holds_audio(track):
        held = "chroma" if track.chroma else "notes" if is_midi(path) else "a CQT"
        if degradation:
            raise CsiError(f"{path} holds {held}, and evaluation.degrade needs audio. Give it the audio instead.")
        if others := sorted(set(features) - {"cqt"}):
            raise CsiError(f"{path} holds {held}, and a model needs {' and '.join(others)}. Give it the audio instead.")
        if track.chroma:
            from csi.features.published import from_published

            return {"cqt": from_published(path, track.chroma, track.start, track.end)}
        return {"cqt": (_from_midi if is_midi(path) else _from_npy)(path, track.start, track.end)}

    try:
        if not degradation:
            return _from_signals(*_resampled(track, features, recipe), recipe)
        samples, rate = audio.decode(path, track.start, track.end)
        degraded, least = degradation(samples, rate), math.ceil(FRAME_SECONDS * rate)
        return from_samples(np.pad(degraded, (0, max(0, least - len(degraded)))), rate, features, recipe)
    except UnusableAudio:
        raise
    except CsiError as error:  # a feature's fault, which is never remembered as the track's
        raise CsiError(f"{error} The track was {path}.") from None


def from_samples(samples: np.ndarray, rate: int, features: Collection[Feature], recipe: Recipe) -> Features:
    """The same, of mono float32 samples that are in memory and last a frame or more."""
    import soxr

    rates = {feature: _rate(feature, recipe, rate) for feature in features}
    signals = {
        name: (samples if own == rate else soxr.resample(samples, rate, own), own) for name, own in rates.items()
    }
    return _from_signals(signals, len(samples) / rate, recipe)


def _from_signals(signals: Signals, seconds: float, recipe: Recipe) -> Features:
    frames = (1 + int(seconds * SAMPLE_RATE) // HOP) // STORED_HOPS
    found: Features = {}
    for feature, (samples, rate) in signals.items():
        if feature == "cqt":
            magnitude = _magnitude(samples, rate, frames, recipe)
            found["cqt"] = {"cqt": cqt.stored(magnitude), "seconds": np.array([seconds], np.float32)}
        elif extractor := recipe.extractor_of(feature):
            found[feature] = {VALUES: extracted(extractor, samples)}
        elif feature == "f0":
            found["f0"] = {"f0": F0_METHODS[recipe.f0](samples, rate, frames)}
        else:
            found["timbre"] = {"timbre": TIMBRE_METHODS[recipe.timbre](samples)}
    return found


def compute_many(
    jobs: Iterable[tuple[Track, Collection[Feature]]],
    recipe: Recipe,
    workers: int,
    degradation: Degradation | None = None,
) -> Generator[Outcome, None, None]:
    """`compute` for each (track, features), in order, in worker processes. A fault of the machine is raised."""

    def job(track: Track, features: Collection[Feature]) -> Job:
        path = _path(track)
        timeout = min(MOST_TIMEOUT, LEAST_TIMEOUT + path.stat().st_size / BYTES_A_SECOND)
        libraries = ["av", "soxr"] if holds_audio(track) else []
        libraries += [LIBRARIES[feature] for feature in features if feature in LIBRARIES]
        for extractor in filter(None, map(recipe.extractor_of, features)):  # a large network is slow on one core
            timeout += EXTRACTOR_TIMEOUT
            libraries += extractor_spec(extractor.function).libraries
        return Job(str(path), compute, (track, tuple(features), recipe, degradation), timeout, libraries)

    return isolated((job(*each) for each in jobs), workers)


def _path(track: Track) -> Path:
    if track.path is None:
        raise CsiError(f"Track {track.track} has no audio file. Download it first.")
    return Path(track.path)


def holds_audio(track: Track) -> bool:
    return not track.chroma and _path(track).suffix.lower() != ".npy" and not is_midi(track.path)


def _rate(feature: Feature, recipe: Recipe, native: int) -> float:
    if extractor := recipe.extractor_of(feature):
        return extractor.sample_rate
    if feature == "timbre":
        return timbre.RATE
    return cqt.working_rate(native) if getattr(recipe, feature) == "fast" else SAMPLE_RATE


def _resampled(track: Track, features: Collection[Feature], recipe: Recipe) -> tuple[Signals, float]:
    """Each feature's samples and rate, and the track's seconds. A high native rate is never held whole."""
    import soxr

    blocks = audio.blocks(_path(track), track.start, track.end)
    first, native = next(blocks)
    rates = {feature: _rate(feature, recipe, native) for feature in features}
    streams = {rate: soxr.ResampleStream(native, rate, 1) for rate in rates.values()}
    signals = {rate: bytearray() for rate in streams}  # joining pieces would need twice the memory
    count, low, high = 0, np.inf, -np.inf
    for samples, _ in chain([(first, native)], blocks):
        count, low, high = count + len(samples), min(low, samples.min()), max(high, samples.max())
        for rate, stream in streams.items():
            signals[rate] += stream.resample_chunk(samples).tobytes()
    for rate, stream in streams.items():
        signals[rate] += stream.resample_chunk(np.zeros(0, np.float32), last=True).tobytes()
    if (seconds := count / native) < FRAME_SECONDS:
        raise UnusableAudio(f"too short: {seconds:.2f} s, and a frame takes {FRAME_SECONDS:.2f} s")
    if high - low < FAINT and not holds_tones(audio.blocks(_path(track), track.start, track.end)):
        raise UnusableAudio("silent")
    return {name: (np.frombuffer(signals[rate], np.float32), rate) for name, rate in rates.items()}, seconds


def _magnitude(samples: np.ndarray, rate: float, frames: int, recipe: Recipe) -> np.ndarray:
    # Resamplers round lengths differently; more of the zeros that a CQT assumes put all on one grid.
    if (lacking := round(frames * FRAME_SECONDS * rate) - len(samples)) > 0:
        samples = np.pad(samples, (0, lacking))
    if recipe.cqt == "fast":
        return cqt.fast(samples, rate)[:frames]
    return (cqt.with_librosa(samples) if recipe.cqt == "librosa" else cqt.with_nnaudio(samples))[:frames]


def _from_midi(path: Path, start: float | None, end: float | None) -> Arrays:
    notes = read_track(path, start, end)
    seconds = max(FRAME_SECONDS, float(notes["offset"].max()))
    magnitude = plain_cqt(notes, round(seconds / FRAME_SECONDS), FRAME_SECONDS)
    if not magnitude.any():
        raise UnusableAudio("silent")
    return {"cqt": cqt.stored(magnitude), "seconds": np.array([seconds], np.float32)}


def _from_npy(path: Path, start: float | None, end: float | None) -> Arrays:
    """CQTNet's pooled CQT, (84, frames of 0.464 s), on the stored grid."""
    try:
        array: np.ndarray = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, TokenError) as error:
        raise UnusableAudio("unreadable: not a NumPy array of numbers") from error
    if array.ndim != 2 or len(array) != BINS or array.dtype.kind not in "fiu":
        raise UnusableAudio(f"expected real numbers in {BINS} rows, found {array.dtype} of shape {array.shape}")
    step = NPY_REPEAT * FRAME_SECONDS
    array = array[:, round((start or 0) / step) : None if end is None else round(end / step)]
    seconds = array.shape[1] * step
    if seconds > audio.MAX_HOURS * 3600:
        raise UnusableAudio(f"longer than {audio.MAX_HOURS} hours")
    magnitude = np.array(array.T, np.float64, order="C")
    if not np.isfinite(magnitude).all() or (magnitude < 0).any():
        raise UnusableAudio("holds NaN, infinite or negative values; expected magnitudes with no logarithm")
    if not magnitude.any():
        raise UnusableAudio("silent" if magnitude.size else "empty")
    return {"cqt": cqt.stored(magnitude).repeat(NPY_REPEAT, axis=0), "seconds": np.array([seconds], np.float32)}
