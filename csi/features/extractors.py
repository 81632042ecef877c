"""Features other than the CQT, F0 and timbre. Reading this table loads none of them.

Each is a function from a track's mono float32 samples and their rate to an array of (frames, size), whose frames
divide the track evenly. A built-in one is a file with such a function, and a line in `EXTRACTORS`.
"""

import functools
import sys
import traceback
from collections.abc import Iterable
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from csi.errors import CsiError
from csi.settings import Extractor, imported

PRETRAINED, TRANSCRIPT = "pretrained", "transcript"
TRIAL_SECONDS = (10, 13)


@dataclass(frozen=True)
class ExtractorSpec:
    reference: str  # package.module:function
    sample_rate: int = 16_000
    # Its own, in frames a second. With None, its frames are averaged to the rate that the user chooses.
    # With 0 it describes a whole track: its array is stored as it is, whatever its type, and no encoder reads it.
    frame_rate: float | None = None
    size: int = 128  # values in a frame, for estimates
    speed: float = 100  # times real time on one core, for estimates
    megabytes: float = 700  # that a worker takes
    gpu: bool = False  # it uses the first GPU that it sees, if there is one
    libraries: tuple[str, ...] = ()  # heavy ones, which a worker loads before a track's time runs
    version: int = 1  # raise it when its values change, so that older shards are not reused


EXTRACTORS = {
    "waveform": ExtractorSpec("csi.features.waveform:waveform", frame_rate=16_000, size=1, speed=3_000),
    TRANSCRIPT: ExtractorSpec(
        "csi.evaluation.lyrics:stored_transcript",
        frame_rate=0,
        speed=15,
        megabytes=1_500,
        gpu=True,
        libraries=("torch",),
    ),
    "cqt16k": ExtractorSpec(
        "csi.features.cqt16k:cqt16k", frame_rate=10, size=84, gpu=True, libraries=("torch", "nnAudio.features")
    ),
    PRETRAINED: ExtractorSpec("csi.features.pretrained:states", gpu=True, libraries=("torch",)),
}


def extractor_spec(function: str) -> ExtractorSpec:
    """A built-in one by its name, or a user's own as `package.module:function`."""
    return EXTRACTORS.get(function) or ExtractorSpec(function)


def built_in(name: str) -> Extractor:
    spec = EXTRACTORS[name]
    assert spec.frame_rate is not None
    return Extractor(name, name, spec.sample_rate, spec.frame_rate, gpu=spec.gpu)


def pretrained_models(extractors: Iterable[Extractor], function: str = PRETRAINED) -> list[str]:
    return sorted({each.args["model"] for each in extractors if each.function == function and each.args})


def at_frame_rate(values: np.ndarray, seconds: float, frame_rate: float) -> np.ndarray:
    """Each new frame is the mean of those within it, or else the nearest. An incomplete last one is dropped."""
    count, each = max(1, int(seconds * frame_rate + 1e-6)), len(values) / (seconds * frame_rate)
    if each < 1:
        return values[((np.arange(count) + 0.5) * each).astype(int)]
    edges = np.floor(np.arange(count + 1) * each + 0.5).astype(int).clip(max=len(values))
    return np.add.reduceat(values[: edges[-1]], edges[:-1]) / np.diff(edges)[:, None]


def _users_result(extractor: Extractor, samples: np.ndarray) -> Any:
    """Whatever the user's code raises is one line, which ends with the place in their module."""
    name, module = extractor.function, extractor.function.partition(":")[0]
    try:
        with redirect_stdout(sys.stderr):  # its prints are no part of the results
            return imported(name)(samples.copy(), extractor.sample_rate, **extractor.args or {})
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            raise CsiError(f"The feature {name} cannot be imported. Put its module on PYTHONPATH.") from None
        stack = traceback.walk_tb(error.__traceback__)
        own = [(frame.f_code.co_filename, line) for frame, line in stack if frame.f_globals.get("__name__") == module]
        place = f" ({Path(own[-1][0]).name}, line {own[-1][1]})" if own else ""
        reason = f"{type(error).__name__}: {error}".partition("\n")[0]
        raise CsiError(f"The feature {name} fails: {reason}{place}.") from None


def _frames(extractor: Extractor, samples: np.ndarray) -> np.ndarray:
    if spec := EXTRACTORS.get(extractor.function):
        return imported(spec.reference)(samples, extractor.sample_rate, **extractor.args or {})
    found = _users_result(extractor, samples)
    values = found.detach().float().cpu().numpy() if hasattr(found, "detach") else found
    is_array = isinstance(values, np.ndarray)
    if not (is_array and values.ndim in (1, 2) and values.size and values.dtype.kind in "fiub"):
        given = f"{values.dtype} of shape {values.shape}" if is_array else f"a {type(values).__name__}"
        raise CsiError(f"The feature {extractor.function} gives {given}. It must give real numbers, (frames, size).")
    return values.reshape(len(values), -1).astype(np.float32)


def noise(extractor: Extractor, seconds: float) -> np.ndarray:
    return np.random.default_rng(0).uniform(-0.5, 0.5, round(seconds * extractor.sample_rate)).astype(np.float32)


@functools.cache
def size_of(extractor: Extractor) -> int:
    """The values in a frame, found by trying it on noise of two lengths."""
    short, long = (_frames(extractor, noise(extractor, seconds)).shape for seconds in TRIAL_SECONDS)
    if short[1] != long[1]:
        gives = f"gives {short} for {TRIAL_SECONDS[0]} s and {long} for {TRIAL_SECONDS[1]} s"
        raise CsiError(f"The feature {extractor.function} {gives}. Time must be the first axis, so transpose it.")
    return short[1]


def extracted(extractor: Extractor, samples: np.ndarray) -> np.ndarray:
    """What is stored of samples at the extractor's rate."""
    values, name = _frames(extractor, samples), extractor.function
    if not extractor.frame_rate:
        return values
    if name not in EXTRACTORS and values.shape[1] != size_of(extractor):
        raise CsiError(f"The feature {name} gives frames of {values.shape[1]} values, and of {size_of(extractor)}.")
    if not (np.abs(values) <= np.finfo(np.float16).max).all():
        mend = "Take a logarithm of large ones, and add a small number before any logarithm or division."
        raise CsiError(f"The feature {name} gives values that are not finite, or too large for float16. {mend}")
    if extractor_spec(name).frame_rate is None:
        values = at_frame_rate(values, len(samples) / extractor.sample_rate, extractor.frame_rate)
    return values.astype(np.float16)
