"""Channels to mono: their mean, once any that were wired the wrong way round have been turned back.

A block is (samples, channels). Signs are 1 or -1 for each channel, and the first is 1.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

import numpy as np

from csi.errors import UnusableAudio

CANCELLED = 1 / 3  # of the power that other signs would keep; two equal channels then correlate at -0.5
SILENCED = 0.01  # of that power: no mix is made so, and such a block is turned back whatever lies around it
OPPOSED = -0.1  # a correlation beyond what an unrelated channel has by chance
AROUND = 30.0  # seconds either side that must cancel too, so that a short effect changes nothing
STRIDE = 31  # between the samples that are measured; a prime, so that no test tone falls in step with it

Blocks = Iterable[tuple[np.ndarray, int]]  # each with its rate


def mono(blocks: Blocks, read: Callable[[float, float], Blocks], start: float) -> Iterator[tuple[np.ndarray, int]]:
    """Of blocks from `start` on. `read` gives those between two times, and is called only where their mean cancels."""
    signs, time, judged_until = np.ones(1), start, start
    for block, rate in blocks:
        channels = block.shape[1]
        if channels != len(signs):
            signs, judged_until = np.ones(channels), time
        after = time + len(block) / rate
        if channels == 1:
            yield block[:, 0], rate
        else:
            own = _covariance(block)
            if time >= judged_until and _cancels(signs, own):
                judged_until = after + AROUND
                around = _mean_covariance(read(max(0, time - AROUND), judged_until), channels)
                if _cancels(signs, around):
                    signs = _agreeing(around)
            weights = (_agreeing(own) if _cancels(signs, own, SILENCED) else signs) / channels
            yield block @ weights.astype(np.float32), rate
        time = after


def _covariance(block: np.ndarray) -> np.ndarray:
    measured = np.array(block[::STRIDE].T, float, order="C")
    measured -= measured.mean(1, keepdims=True)
    return measured @ measured.T / measured.shape[1]


def _mean_covariance(blocks: Blocks, channels: int) -> np.ndarray:
    """Up to a factor. A block counts by its amplitude, so that neither a long hiss nor one loud effect decides."""
    total = np.zeros((channels, channels))
    with suppress(UnusableAudio):  # a fault beyond the span is not the span's
        for block, _ in blocks:
            covariance = _covariance(block)
            if len(covariance) == channels and covariance.any():
                total += len(block) * covariance / np.sqrt(covariance.trace())
    return total


def _agreeing(covariance: np.ndarray) -> np.ndarray:
    """The signs that put every channel in phase with the loudest."""
    spreads = np.sqrt(covariance.diagonal())
    loudest = spreads.argmax()
    signs = np.where(covariance[loudest] < OPPOSED * spreads[loudest] * spreads, -1.0, 1.0)
    return signs * signs[0]


def _cancels(signs: np.ndarray, covariance: np.ndarray, share: float = CANCELLED) -> bool:
    best = _agreeing(covariance)
    return bool(signs @ covariance @ signs < share * (best @ covariance @ best))
