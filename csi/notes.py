"""Note lists, and reading them from MIDI.

A note list is a one-dimensional array of the structured type `NOTE`. Times are seconds; pitch, velocity and program
are General MIDI numbers, with programs counted from 0. A drum note's pitch names the drum.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from csi.errors import CsiError

NOTE = np.dtype(
    [
        ("onset", "<f4"),
        ("offset", "<f4"),
        ("pitch", "u1"),
        ("velocity", "u1"),
        ("part", "<u2"),  # notes of one part are played by one instrument
        ("program", "u1"),
        ("drum", "?"),
    ]
)
Notes: TypeAlias = NDArray[np.void]
BEND = 4_096  # a semitone of pitch bend, in General MIDI's range of two


def as_notes(rows: Iterable[tuple[float, float, int, int, int, int, bool]]) -> Notes:
    """Rows in the order of `NOTE`'s fields, as a note list sorted by onset."""
    return _by_onset(np.array(list(rows), NOTE))


def _score(path: Path, unit: Literal["second", "quarter"]) -> Any:
    import symusic

    try:
        return symusic.Score.from_midi(path.read_bytes(), unit, sanitize_data=True)
    except (OSError, RuntimeError, ValueError, IndexError, MemoryError) as error:
        raise CsiError(f"{path} cannot be read as MIDI: {' '.join(str(error).split())[:200]}") from None


def read_midi(path: Path, unit: Literal["second", "quarter"] = "second") -> Notes:
    """A file's notes, sorted by onset. Tempo changes are applied; pedals, bends and other controllers are not.

    The parser is native code that a damaged file can crash, so read untrusted files in a process of their own.
    """
    parts = [np.zeros(0, NOTE)]
    for number, track in enumerate(_score(path, unit).tracks):
        found = track.notes.numpy()
        part = np.zeros(len(found["time"]), NOTE)
        part["onset"], part["offset"] = found["time"], found["time"] + found["duration"]
        part["pitch"], part["velocity"] = found["pitch"], found["velocity"]
        part["part"], part["program"], part["drum"] = number, track.program, track.is_drum
        parts.append(part)
    notes = np.concatenate(parts)
    return _by_onset(notes[np.isfinite(notes["offset"]) & (notes["pitch"] < 128) & (notes["program"] < 128)])


def _bent_notes(track: Any) -> np.ndarray:
    notes, bends = track.notes.numpy(), track.pitch_bends.numpy()
    instants = notes["time"][:, None] + notes["duration"][:, None] * np.linspace(0.1, 0.9, 9)
    bent = np.append(0, bends["value"])[np.searchsorted(bends["time"], instants, "right")] / BEND
    return np.column_stack([notes["time"], notes["time"] + notes["duration"], notes["pitch"] + np.median(bent, axis=1)])


def read_line(path: Path, every_track: bool = False) -> np.ndarray:
    """Onset, offset and pitch of the first track that has notes. A pitch includes the median bend over its note."""
    tracks = [track for track in _score(path, "second").tracks if len(track.notes)]
    return np.concatenate([np.zeros((0, 3)), *map(_bent_notes, tracks if every_track else tracks[:1])])


def varied(notes: Notes, semitones: int = 0, tempo: float = 1.0) -> Notes:
    """The notes in another key and `tempo` times as fast. Drums keep their pitch; notes outside MIDI's range go."""
    pitch = notes["pitch"].astype(int) + np.where(notes["drum"], 0, semitones)
    playable = (pitch >= 0) & (pitch < 128)
    result = notes[playable]
    result["pitch"] = pitch[playable]
    result["onset"] /= tempo
    result["offset"] /= tempo
    return result


def opening(notes: Notes, seconds: float) -> Notes:
    """The first `seconds` from the first note, moved to start at zero."""
    result = notes.copy()
    start = notes["onset"].min() if len(notes) else 0
    result["onset"] -= start
    result["offset"] = np.minimum(result["offset"] - start, seconds)
    return result[result["onset"] < seconds]


def _by_onset(notes: Notes) -> Notes:
    return notes[np.argsort(notes["onset"], kind="stable")]
