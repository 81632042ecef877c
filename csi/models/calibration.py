"""What a model stores so that its scores can become verdicts."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Calibration:
    """How unrelated songs score under a model. `matching.verdicts` fits and applies it."""

    centre: tuple[float, ...]  # of unrelated scores, as weights of the tracks' lengths
    log_spread: tuple[float, ...]  # the same for their mean distance from it
    standard: tuple[float, ...]  # rising quantiles of the scores with both taken out; the first is the median
    log_chance: tuple[float, ...]  # of exceeding each
    tracks: int | None = None  # that it was fitted on; the first release took at least 200, and kept no count
