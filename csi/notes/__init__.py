"""Note lists, and reading them from MIDI.

A note list is a one-dimensional array of the structured type `NOTE`. Times are seconds; pitch, velocity and program
are General MIDI numbers, with programs counted from 0. A drum note's pitch names the drum.
"""

import logging
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from csi.audio import EXTENSIONS
from csi.errors import CsiError, UnusableAudio
from csi.notes.events import LYRIC, NAME, PROGRAM, TEMPO, TEXT, Unit
from csi.notes.parts import MidiFile

NOTE = np.dtype(
    [
        ("onset", "<f4"),
        ("offset", "<f4"),
        ("pitch", "u1"),
        ("velocity", "u1"),
        ("part", "<u2"),  # notes of one part are played by one player, who may change programs
        ("program", "u1"),
        ("drum", "?"),
    ]
)
Notes: TypeAlias = NDArray[np.void]
ENDINGS = frozenset([".mid", ".midi", ".kar", ".rmi", ".rmid", ".smf"])
OPENING = re.compile(rb"(RIFF....RMID.{8}|\0.{127})?MThd\0\0\0\x06", re.DOTALL)  # bare, or in RIFF or MacBinary
LARGEST = 8_000_000  # bytes; a song takes about a hundredth of this
MOST_NOTES, MOST_HOURS = 200_000, 6  # of a file that is indexed or searched with
HELD = 15  # seconds; no note of a track sounds for longer
BEND = 4_096  # a semitone of pitch bend, in General MIDI's range of two
VOICE, VOICE_OOHS = "Voice", 53  # the name and the program of the one part in a transcription

log = logging.getLogger(__name__)


def as_notes(rows: Iterable[tuple[float, float, int, int, int, int, bool]]) -> Notes:
    """Rows in the order of `NOTE`'s fields, as a note list sorted by onset."""
    notes = np.array(list(rows), NOTE)
    return notes[np.argsort(notes["onset"], kind="stable")]


def is_midi(path: str | Path | None) -> bool:
    """A file is opened only if its ending is usual neither for MIDI nor for audio, which keeps listing quick."""
    ending = (path := Path(path or "")).suffix.lower()
    if ending not in ENDINGS and ending not in EXTENSIONS and ending not in (".npy", ".h5"):
        with suppress(OSError):
            if path.is_file():  # a pipe would wait for ever
                with path.open("rb") as file:
                    return bool(OPENING.match(file.read(256)))
    return ending in ENDINGS


def _parsed(path: Path) -> MidiFile:
    """Any fault of the file raises `UnusableAudio`, as a recording's does."""
    with path.open("rb") as file:
        content = file.read(min(path.stat().st_size, LARGEST) + 1)
    if len(content) > LARGEST:
        raise UnusableAudio(f"larger than {LARGEST // 10**6} MB, which is the limit for a MIDI file")
    midi = MidiFile(content)
    if midi.events.chunks.cut_short and not len(midi.part):
        raise UnusableAudio("cut short before its first note")
    return midi


def _parsed_or_named(path: Path) -> MidiFile:
    """For a file that cannot be skipped, so the error names it."""
    try:
        return _parsed(path)
    except (OSError, UnusableAudio) as error:
        reason = error.strerror if isinstance(error, OSError) else str(error).removeprefix("unreadable: ")
        raise CsiError(f"{path} cannot be read as MIDI: {reason}.") from None


def is_transcription(path: Path) -> bool:
    """Whether it is as csi writes one: a single track that opens with its tempo, our name and our program."""
    try:
        events = _parsed(path).events
    except UnusableAudio:
        return False
    if len(events.chunks.tracks) != 1 or events.status[:3].tolist() != [TEMPO, NAME, PROGRAM << 4]:
        return False
    _, name = next(events.payloads(NAME))
    return name == VOICE.encode() and bool(events.first[2] == VOICE_OOHS)


def _warn_if_cut_short(path: Path, midi: MidiFile) -> None:
    if midi.events.chunks.cut_short:
        log.warning("%s is cut short. The %d notes before the cut are read.", path, len(midi.part))


def _notes(midi: MidiFile, onsets: np.ndarray, offsets: np.ndarray) -> Notes:
    order = np.argsort(midi.part, kind="stable")
    order, notes = order[np.argsort(onsets[order], kind="stable")], np.empty(len(onsets), NOTE)
    columns = onsets, offsets, midi.pitch, midi.velocity, midi.part, midi.program, midi.drum
    for name, column in zip(NOTE.names or (), columns, strict=True):
        notes[name] = column[order]
    return notes


def read_midi(path: Path, unit: Unit = "second") -> Notes:
    """A file's notes, sorted by onset. Tempo changes are applied; pedals and bends are not."""
    midi = _parsed_or_named(path)
    return _notes(midi, *midi.spans(unit))


def _as_track(notes: Notes, start: float | None, end: float | None) -> Notes:
    start, end = start or 0, end or np.inf
    notes = notes[~notes["drum"] & (notes["onset"] >= start) & (notes["onset"] < end)]
    notes["offset"] = np.minimum(notes["offset"], np.minimum(notes["onset"] + HELD, end)) - start
    notes["onset"] -= start
    if not len(notes):
        raise UnusableAudio("it has no notes, or only drums")
    if len(notes) > MOST_NOTES or notes["offset"].max() > MOST_HOURS * 3600:
        raise UnusableAudio(f"longer than {MOST_HOURS} hours or {MOST_NOTES:,} notes, the limits for a MIDI file")
    return notes


def read_track(path: Path, start: float | None = None, end: float | None = None) -> Notes:
    """A user's MIDI file as a track: the pitched notes that begin in a span, timed from its start.

    Any fault of the file raises `UnusableAudio`, as a recording's does.
    """
    midi = _parsed(path)
    _warn_if_cut_short(path, midi)
    return _as_track(_notes(midi, *midi.spans()), start, end)


def read_parts(path: Path, start: float | None = None, end: float | None = None) -> tuple[Notes, list[str]]:
    """As `read_track`, with each part's name. A note that lost its note-off hides none of the tune that follows it."""
    midi = _parsed(path)
    return _as_track(_notes(midi, midi.spans()[0], midi.sure_offsets()), start, end), midi.names()


def read_syllables(path: Path) -> list[tuple[float, bytes]]:
    """A karaoke file's words, with their seconds. They are the lyric or text events of the track that has most.

    A .kar file's titles begin with @, and a text before the music starts is a credit. Some files put chords after %.
    """
    events, found = _parsed(path).events, dict[tuple[int, int], list[tuple[float, bytes]]]()
    times = events.times(events.tick)
    for status in LYRIC, TEXT:
        for at, data in events.payloads(status):
            if not data.startswith((b"@", b"%")) and (status == LYRIC or times[at] or data.startswith(b"\\")):
                found.setdefault((status, int(events.track[at])), []).append((float(times[at]), data))
    return max(found.values(), key=len, default=[])


def read_line(path: Path, every_part: bool = False) -> np.ndarray:
    """Onset, offset and pitch of the first pitched part. A pitch includes the median bend over its note."""
    midi = _parsed_or_named(path)
    _warn_if_cut_short(path, midi)
    chosen = np.flatnonzero(~midi.drum)
    if len(chosen) and not every_part:
        chosen = np.flatnonzero(midi.part == midi.part[chosen].min())
    onsets, offsets = midi.spans()
    chosen = chosen[np.lexsort((onsets[chosen], midi.part[chosen]))]
    return np.column_stack([onsets[chosen], offsets[chosen], midi.bent_pitches(chosen)])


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
