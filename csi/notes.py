"""Note lists, and reading them from MIDI.

A note list is a one-dimensional array of the structured type `NOTE`. Times are seconds; pitch, velocity and program
are General MIDI numbers, with programs counted from 0. A drum note's pitch names the drum.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from csi.errors import CsiError, UnusableAudio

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
ENDINGS = frozenset([".mid", ".midi", ".kar"])
LARGEST = 8_000_000  # bytes; a song takes about a hundredth of this
MOST_NOTES, MOST_HOURS = 200_000, 6  # of a score that is indexed or searched with
HELD = 15  # seconds; this silences a note that a file never ends
# General MIDI has eight programs in each.
FAMILIES = ["piano", "mallets", "organ", "guitar", "bass", "strings", "ensemble", "brass", "reed", "pipe", "synth lead"]
FAMILIES += ["synth pad", "synth effects", "ethnic", "percussive", "sound effects"]
BEND = 4_096  # a semitone of pitch bend, in General MIDI's range of two


def as_notes(rows: Iterable[tuple[float, float, int, int, int, int, bool]]) -> Notes:
    """Rows in the order of `NOTE`'s fields, as a note list sorted by onset."""
    return _by_onset(np.array(list(rows), NOTE))


def is_midi(path: str | Path | None) -> bool:
    return Path(path or "").suffix.lower() in ENDINGS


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


def read_score(path: Path, start: float | None = None, end: float | None = None) -> Notes:
    """A user's MIDI file as a track: the pitched notes that begin in a span, timed from its start.

    Any fault of the file raises `UnusableAudio`, as a recording's does.
    """
    if path.stat().st_size > LARGEST:
        raise UnusableAudio(f"larger than {LARGEST // 10**6} MB, which is the limit for a MIDI file")
    try:
        notes = read_midi(path)
    except CsiError:
        raise UnusableAudio("unreadable: damaged, or not a standard MIDI file") from None
    start, end = start or 0, end or np.inf
    notes = notes[~notes["drum"] & (notes["onset"] >= start) & (notes["onset"] < end)]
    notes["offset"] = np.minimum(notes["offset"], np.minimum(notes["onset"] + HELD, end)) - start
    notes["onset"] -= start
    if not len(notes):
        raise UnusableAudio("it has no notes, or only drums")
    if len(notes) > MOST_NOTES or notes["offset"].max() > MOST_HOURS * 3600:
        raise UnusableAudio(f"longer than {MOST_HOURS} hours or {MOST_NOTES:,} notes, which are the limits for a score")
    return notes


def part_names(path: Path) -> list[str]:
    """Each part's name in the file, or else the family of its instrument."""
    tracks = _score(path, "second").tracks
    names = (" ".join("".join(filter(str.isprintable, track.name)).split())[:100] for track in tracks)
    return [name or FAMILIES[track.program % 128 // 8] for name, track in zip(names, tracks, strict=True)]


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
