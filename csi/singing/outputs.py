"""Transcribed notes as MIDI, as CSV, or as a piano roll over the spectrogram."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np

from csi.audio import measure, resampled
from csi.errors import CsiError
from csi.metrics.transcription import hertz
from csi.notes import BEND, VOICE, VOICE_OOHS
from csi.settings import TEMPO, Tuning
from csi.storage.atomic import replacing
from csi.storage.tables import printable, write_csv

COLUMNS = ("onset", "offset", "pitch")
FORMATS = (".mid", ".midi", ".csv", ".png")
SLOWEST, FASTEST = 20, 400  # quarter notes a minute
RATE, WINDOW, HOP, MOST_COLUMNS = 8_000, 1_024, 128, 4_000  # of the spectrogram


def notes_file(name: str | Path) -> Path:
    path = Path(name).expanduser()
    if path.suffix.lower() not in FORMATS or path.is_dir():
        raise CsiError(f"{path} must be a file that ends in one of {', '.join(FORMATS)}. For a folder, add a slash.")
    return path


def notes_folder(name: str | Path) -> Path:
    path = Path(name).expanduser()
    like_a_file = path.suffix[1:].isalpha() and not str(name).endswith("/")
    if not path.is_dir() and (path.exists() or like_a_file):
        raise CsiError(f"{path} names a file. With several recordings or --format, the output is a folder.")
    return path


def ending_of(format: str) -> str:
    if (ending := f".{format.lower()}") not in FORMATS:
        raise CsiError(f"format must be mid, csv or png, not {format!r}.")
    return ending


@dataclass(frozen=True)
class MidiStyle:
    tempo: float = TEMPO
    tuning: Tuning = "singer"

    def __post_init__(self) -> None:
        if not SLOWEST <= self.tempo <= FASTEST:
            raise CsiError(f"tempo must be from {SLOWEST} to {FASTEST} quarter notes a minute, not {self.tempo:g}.")
        if self.tuning not in get_args(Tuning):
            raise CsiError(f"tuning must be {' or '.join(get_args(Tuning))}, not {self.tuning!r}.")


def note_records(notes: np.ndarray) -> list[dict[str, float]]:
    return [dict(zip(COLUMNS, row, strict=True)) for row in notes.round(3).tolist()]


def write_midi(path: Path, notes: np.ndarray, style: MidiStyle) -> None:
    """Each note has its key, and a pitch bend from there to what was sung."""
    import symusic

    from csi.singing.tuning import keys

    quarter = round(60e6 / style.tempo)  # microseconds, as MIDI holds them
    ticks = round(quarter / 1_000)  # of a millisecond each; pretty_midi reads no more than ten million
    chosen = keys(notes) if style.tuning == "singer" else np.rint(notes[:, 2]).astype(int)
    score: Any = symusic.Score(ticks)
    track: Any = symusic.Track(VOICE, VOICE_OOHS)
    for (onset, offset, pitch), key in zip(notes.tolist(), chosen.tolist(), strict=True):
        start, end = round(1e6 * ticks * onset / quarter), round(1e6 * ticks * offset / quarter)
        track.notes.append(symusic.Note(start, end - start, key, 90))
        track.pitch_bends.append(symusic.PitchBend(start, round(BEND * (pitch - key))))
    score.tempos.append(symusic.Tempo(0, mspq=quarter))
    score.tracks.append(track)
    path.write_bytes(score.dumps_midi())


def spectrogram(audio: Path, pitches: np.ndarray) -> tuple[np.ndarray, float]:
    """Decibels (pitches, columns), and the seconds that they span. A long file's frames share columns."""
    seconds = measure(audio)
    frames = 1 + int(seconds * RATE) // HOP
    power, done = np.zeros((min(frames, MOST_COLUMNS), WINDOW + 1), np.float32), 0
    held = np.zeros(WINDOW // 2, np.float32)
    for block in resampled(audio, RATE):
        held = np.concatenate([held, block])
        if len(held) >= WINDOW:
            cut = np.lib.stride_tricks.sliding_window_view(held, WINDOW)[::HOP]
            columns = np.minimum((done + np.arange(len(cut))) * len(power) // frames, len(power) - 1)
            np.add.at(power, columns, np.abs(np.fft.rfft(cut * np.hanning(WINDOW), 2 * WINDOW)).astype(np.float32) ** 2)
            held, done = held[len(cut) * HOP :], done + len(cut)
    rows = np.minimum(np.rint(hertz(pitches) * 2 * WINDOW / RATE).astype(int), WINDOW)
    return 10 * np.log10(power[:, rows].T / max(power.max(), 1e-6) + 1e-9), seconds


def draw_roll(path: Path, notes: np.ndarray, audio: Path) -> None:
    from matplotlib.collections import PolyCollection
    from matplotlib.figure import Figure

    low, high = (notes[:, 2].min() - 5, notes[:, 2].max() + 13) if len(notes) else (40, 84)
    decibels, seconds = spectrogram(audio, np.linspace(low, high, 400))
    figure = Figure((min(40, max(8, seconds / 2.5)), 5), layout="constrained")
    axes = figure.add_subplot(xlabel="Seconds", ylabel="MIDI pitch (60 is middle C)")
    axes.set_title(f"{printable(audio.name)}: {len(notes)} notes", parse_math=False)
    axes.imshow(decibels, "Greys", aspect="auto", origin="lower", extent=(0, seconds, low, high), vmin=-55, vmax=0)
    boxes = [[(a, p - 0.5), (b, p - 0.5), (b, p + 0.5), (a, p + 0.5)] for a, b, p in notes.tolist()]
    axes.add_collection(PolyCollection(boxes, facecolors="#ff7f0e55", edgecolors="#d95f02", linewidths=1))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # it is drawn as a box
        figure.savefig(path, dpi=110)


def write_notes(path: Path, notes: np.ndarray, audio: Path, style: MidiStyle | None = None) -> None:
    if path.suffix.lower() == ".csv":
        write_csv(path, COLUMNS, note_records(notes))
        return
    with replacing(path) as temporary:
        if path.suffix.lower() == ".png":
            draw_roll(temporary, notes, audio)
        else:
            write_midi(temporary, notes, style or MidiStyle())
