"""What is stored so that a channel's scores can become chances. `csi.channels.calibration` fits and applies it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Impostors:
    """How unrelated pairs do by one score. Both are weights of the terms that a channel takes from a pair's lengths."""

    centre: tuple[float, ...]
    log_spread: tuple[float, ...]


@dataclass(frozen=True)
class Calibration:
    """A pair's statistic is the sum of its standardised scores. This says how often impostors reach each value."""

    impostors: tuple[Impostors, ...]  # for each of the channel's scores; none if its score is the statistic already
    quantiles: tuple[float, ...]  # of the statistic, rising from the median
    log_chance: tuple[float, ...]  # of exceeding each
    tracks: int  # that it was fitted on
    solos: float = 0.0  # nothing reads it, but the shipped models' files have it, and they never change
