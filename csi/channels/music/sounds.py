"""Where a track holds music, and where talk. A stretch is its first frame of the CQT, and the one after its last.

Two small networks give each frame's odds of music, talk and noise from the cues of the 6 s around it. A change between
music and anything else then has a price, so that a rest or a shout does not break a song, nor a drawl make one.
`python -m csi.training.sounds` remakes the networks.
"""

from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from csi.channels.music.cues import level_cues, stored_cues
from csi.features.chroma import chroma_of, is_chroma
from csi.features.fingerprints import SPAN, bits_of

MUSIC, TALK, NOISE = range(3)  # silence, hiss, hum and applause are all noise
NETWORKS = Path(__file__).with_name("networks.safetensors")
SPACINGS = 1, 1, 3, 9, 1  # for each layer, the frames between those that it reads
LEAN = 1.0  # log odds in favour of music, since to lose some is worse than to keep some talk
SURE = 3.0  # log odds; no frame counts for more, since its neighbours have heard the same
CHANGE = 30.0  # the price, in log odds. A track's ends lean to music by half as much
REST, LEAD = 34, 9  # frames: a shorter gap in the music (8 s), or before or after it (2 s), belongs to it
MARGIN = 2  # frames that are given up where music borders on anything else, since they may hold both

Stretch = tuple[int, int]


@cache
def _arrays() -> dict[str, np.ndarray]:
    from safetensors.numpy import load_file  # the benchmarks of a bare GPU node do without it

    return load_file(NETWORKS)


def logits(network: str, cues: np.ndarray) -> np.ndarray:
    """(frames, 3), by convolutions over time. The network "cqt" reads all cues, and "stored" the first ones."""
    rows = cues[:, : _arrays()[f"{network}.0.weight"].shape[1]].astype(np.float32)
    for layer, spacing in enumerate(SPACINGS):
        weight, bias = (_arrays()[f"{network}.{layer}.{name}"] for name in ("weight", "bias"))
        reach = weight.shape[2] // 2 * spacing
        inputs = np.pad(rows.clip(0) if layer else rows, ((reach, reach), (0, 0)), "edge")
        rows = bias + sum(inputs[tap * spacing :][: len(rows)] @ weight[:, :, tap].T for tap in range(weight.shape[2]))
    return rows


def likeliest(log_odds: np.ndarray) -> np.ndarray:
    """The frames whose log odds add up to the most, less `CHANGE` for each change: Viterbi's algorithm."""
    leads, lead = [], CHANGE / 2  # of the best path that ends inside a stretch, over the best that ends outside
    for each in log_odds.tolist():
        leads.append(lead := max(-CHANGE, min(CHANGE, lead)) + each)
    inside = [lead + CHANGE / 2 > 0]
    for lead in leads[-2::-1]:
        inside.append(lead > (-CHANGE if inside[-1] else CHANGE))
    return np.array(inside[::-1])


def _log_odds(frames: np.ndarray, kind: int) -> np.ndarray:
    frames = frames + LEAN * (np.arange(3) == MUSIC)
    return (frames[:, kind] - np.logaddexp(*np.delete(frames, kind, 1).T)).clip(-SURE, SURE)


def _stretches(log_odds: np.ndarray) -> list[Stretch]:
    found: list[Stretch] = []
    edges = np.flatnonzero(np.diff(likeliest(log_odds), prepend=False, append=False))
    for start, end in edges.reshape(-1, 2).tolist():
        if found and start - found[-1][1] < REST:
            start = found.pop()[0]
        found.append((start, end))
    last = len(log_odds)
    trimmed = ((a + MARGIN if a >= LEAD else 0, b - MARGIN if last - b >= LEAD else last) for a, b in found)
    return [(start, end) for start, end in trimmed if start < end]


def cues_of(cqt: np.ndarray) -> np.ndarray:
    return np.hstack([stored_cues(chroma_of(cqt), bits_of(cqt)), level_cues(cqt)])


def music_in(cqt: np.ndarray) -> list[Stretch]:
    """From a stored CQT. Of chroma alone, or of less than a second, only silence can be told from music."""
    if not cqt.any():
        return []
    if is_chroma(cqt) or len(cqt) < SPAN:
        return _stretches(np.where(cqt.any(1), SURE, -SURE))
    return list(_heard(cqt.tobytes(), cqt.dtype, len(cqt)))


@lru_cache(maxsize=16)  # a track is asked about when it is embedded, and soon after for whether it is a solo
def _heard(stored: bytes, kind: np.dtype, frames: int) -> list[Stretch]:
    cues = cues_of(np.frombuffer(stored, kind).reshape(frames, -1))
    return _stretches(_log_odds((logits("cqt", cues) + logits("stored", cues)) / 2, MUSIC))


def stored_stretches(chroma: np.ndarray, bits: np.ndarray, kind: int) -> list[Stretch]:
    """Of `MUSIC` or `TALK`, from what a library keeps of a recording."""
    return _stretches(_log_odds(logits("stored", stored_cues(chroma, bits)), kind))
