"""A hum against its own kind: the plain tunes, and the library's unrelated tracks, that come nearest to it."""

from collections.abc import Sequence

from csi.channels.calibration import statistic_at
from csi.models.calibration import Calibration
from csi.settings import RATE

UNRELATED, ENOUGH = 20, 80  # the unrelated track of this rank shows how the others do, in a library of at least so many
USUAL_PLAINNESS = 3.0  # nats; the five nearest of 300 tunes reach about so many in the calibration
CREDIT = 0.25  # the share that a hum gains of what the library's unrelated tracks fall short of the calibration's


def handicap(calibration: Calibration, plainness: float, statistics: Sequence[float], tracks: int) -> float:
    """Nats to take off a hum's `statistics`, which are those of a library's best tracks, in falling order.

    A scale or a riff is in more tracks than the calibration expects, and a rare tune is in fewer. Tracks that match
    in spite of the hum's plainness are passed over, so that a song's many versions do not count against each other.
    """
    match, rank = plainness + statistic_at(calibration, RATE / max(1, tracks)), max(UNRELATED, tracks // 100)
    unrelated = [statistic for statistic in statistics if statistic < match]
    if tracks < ENOUGH or len(unrelated) < rank:
        return max(0, plainness - USUAL_PLAINNESS)
    excess = unrelated[rank - 1] - statistic_at(calibration, rank / tracks)
    return plainness + max(excess, CREDIT * excess)
