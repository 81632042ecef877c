"""The line of a recording's lead singer, as a melody. A transcriber hears it through the band."""

import numpy as np

from csi.channels.melody.indexed import Melodies
from csi.channels.melody.melodies import as_melody
from csi.corpus.tracks import Track
from csi.settings import imported

SINGER = 1  # the part of such a line, where a solo's is 0


def sung_line(track: Track, transcriber: str) -> np.ndarray:
    """Empty if no tune is sung. It may raise `UnusableAudio`."""
    onsets, offsets, pitches = imported("csi.singing.lead:sung_notes")(track, transcriber).T
    return as_melody(onsets, offsets, pitches, SINGER)


def is_sung_line(melodies: Melodies) -> bool:
    return not melodies.names and bool((melodies.notes["part"] == SINGER).any())
