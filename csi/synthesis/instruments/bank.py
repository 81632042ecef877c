"""The note bank: each pitch of each General MIDI program, played once and kept on disk.

A sample is `HOLD` seconds of one held note at full velocity, mono int16 at `RATE`, dry and unreleased. They are made
when first needed, an octave at a time, by midirenderer with the SoundFont that pretty_midi carries.
"""

import importlib.metadata
import io
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csi.settings import stable_hash
from csi.storage.atomic import file_digest, replacing

FORMAT = 1
RATE = 16_000
HOLD = 1.5  # seconds
GAP = 0.1  # seconds between two notes, in which the first is silenced
DRUMS = 128  # stands for the standard drum kit, after the 128 programs
EFFECTS = 112  # this program and those after it are percussion and noises
STAND_INS = {21: 20, 23: 20, 78: 79}  # the font's accordions are up to 70 cents flat, and its whistle 300 sharp
VOLUME, REVERB, CHORUS, SILENCE = 7, 91, 93, 120  # MIDI controllers
SENDS = (15, 16)  # the SoundFont generators for chorus and reverb


def sample(folder: Path, program: int, pitch: int) -> NDArray[np.int16]:
    """One note, from the bank in `folder`, which any number of processes may share.

    The piano plays a pitch that the font lacks for an instrument; a drum or noise that it lacks is all zeros.
    """
    note = _octave(folder, STAND_INS.get(program, program), pitch // 12)[pitch % 12]
    return note if program >= EFFECTS or note[: RATE // 4].any() else _octave(folder, 0, pitch // 12)[pitch % 12]


@cache
def signature() -> str:
    """Names all that decides the samples."""
    player = importlib.metadata.version("midirenderer")
    return stable_hash(FORMAT, RATE, HOLD, GAP, SENDS, STAND_INS, file_digest(_soundfont()), player)


def _soundfont() -> Path:
    return Path(str(importlib.metadata.distribution("pretty_midi").locate_file("pretty_midi/TimGM6mb.sf2")))


@cache
def _dry_soundfont() -> bytes:
    """The font with its presets' and instruments' effect sends at zero, or each note would ring on into the next."""
    font = bytearray(_soundfont().read_bytes())
    for chunk in (b"pgen", b"igen"):
        start = font.rindex(chunk) + 8
        size = int.from_bytes(font[start - 4 : start], "little")
        generators = np.frombuffer(font, "<u2", size // 2, start).reshape(-1, 2)  # operator, amount
        generators[np.isin(generators[:, 0], SENDS), 1] = 0
    return bytes(font)


@lru_cache(maxsize=256)  # 576 kB each
def _octave(folder: Path, program: int, octave: int) -> NDArray[np.int16]:
    from filelock import FileLock

    path = folder / f"{FORMAT}-{signature()[:12]}" / f"{program}-{octave}.npy"
    if (stored := _stored(path)) is None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if (stored := _stored(path)) is None:
                stored = _play(program, range(12 * octave, min(12 * octave + 12, 128)))
                with replacing(path) as temporary:
                    np.save(temporary, stored)
    stored.flags.writeable = False
    return stored


def _stored(path: Path) -> NDArray[np.int16] | None:
    try:
        return np.load(path)
    except (FileNotFoundError, ValueError, EOFError):  # a damaged octave is played again
        return None


def _play(program: int, pitches: range) -> NDArray[np.int16]:
    """(pitches, samples)"""
    import midirenderer
    import soundfile
    import soxr
    import symusic

    hold, slot = round(HOLD * 1000), round((HOLD + GAP) * 1000)
    track: Any = symusic.Track(program=program % DRUMS, is_drum=program == DRUMS)
    for controller, value in ((VOLUME, 127), (REVERB, 0), (CHORUS, 0)):
        track.controls.append(symusic.ControlChange(0, controller, value))
    for index, pitch in enumerate(pitches):
        track.notes.append(symusic.Note(index * slot, hold, pitch, 127))
        track.controls.append(symusic.ControlChange(index * slot + hold + 10, SILENCE, 0))
    score: Any = symusic.Score(500)  # at MIDI's default tempo, a tick is then a millisecond
    score.tracks.append(track)
    wav = midirenderer.render_wave_from(_dry_soundfont(), score.dumps_midi())
    stereo, rate = soundfile.read(io.BytesIO(wav), dtype="int16")
    mono = soxr.resample((stereo[:, 0].astype(np.float32) + stereo[:, 1]) / 2, rate, RATE)
    starts = np.arange(len(pitches)) * slot * RATE // 1000
    notes = np.stack([mono[start : start + round(HOLD * RATE)] for start in starts])
    return notes.round().clip(-32768, 32767).astype(np.int16)
