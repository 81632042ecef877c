"""Recordings to their notes, one at a time or many, with a warning if the model needs a voice alone and gets more."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from csi.corpus.inputs import existing
from csi.corpus.outputs import check_output, refusal
from csi.corpus.recordings import recordings_under
from csi.corpus.tracks import Track
from csi.errors import CsiError, UnusableAudio
from csi.settings import Recipe
from csi.singing.settings import transcriber_spec

AUDIBLE = 0.01  # of the notes' power

log = logging.getLogger(__name__)


def recordings(names: Sequence[str | Path]) -> dict[Path, Path]:
    """Each with its name: a file's own, or its path within the folder that was named."""
    found: dict[Path, Path] = {}
    for path in map(existing, names):
        inside = [name for name, _ in recordings_under(path)] if path.is_dir() else None
        if inside == []:
            raise CsiError(f"{path} holds no audio files.")
        found |= {path / name: Path(name) for name in inside} if inside else {path: Path(path.name)}
    return found


def targets_in(folder: Path, named: dict[Path, Path], ending: str, force: bool) -> dict[Path, Path]:
    """The user did not name these files, and notes beside a recording may be its labels, so none is replaced."""
    targets = {recording: folder / name.with_suffix(ending) for recording, name in named.items()}
    sources: dict[str, Path] = {}
    for recording, target in targets.items():
        if (other := sources.setdefault(str(target).casefold(), recording)) != recording:
            raise CsiError(f"{other} and {recording} would both be written to {target}. Transcribe them apart.")
        if target.is_file() and not force:
            raise refusal(target, "already exists")
        check_output(target, force=force)
    return targets


def is_accompanied(path: Path, notes: np.ndarray) -> bool:
    """Judged by what is nearly as loud as the notes, since a recorder may run on for long after the singing."""
    from csi.features.layout import FRAME_SECONDS
    from csi.features.solos import ACCOMPANIED, one_note_share
    from csi.features.windows import windows

    shares, frames = [], []
    for minute in windows(Track(str(path), "", path), Recipe(), [60]) if len(notes) else ():
        middles = minute.start + (np.arange(len(minute.cqt)) + 0.5) * FRAME_SECONDS
        sung = np.searchsorted(notes[:, :2].ravel(), middles) % 2 == 1
        power = np.square(minute.cqt, dtype=np.float32).sum(1)
        if sung.any() and (share := one_note_share(minute.cqt[power >= AUDIBLE * np.median(power[sung])])):
            shares.append(share)
            frames.append(sung.sum())
    return bool(shares and np.median(np.repeat(shares, frames)) < ACCOMPANIED)


def transcriber(source: str | Path) -> Callable[[Path], np.ndarray]:
    from csi.models.devices import choose_device, enough_memory
    from csi.singing.inference import transcribe_file
    from csi.singing.transcriber import load_transcriber

    with enough_memory():
        model = load_transcriber(source).to(choose_device("auto"))
    hears_mixes = transcriber_spec(model.run.encoder).hears_mixes

    def transcribed(path: Path) -> np.ndarray:
        try:
            with enough_memory():
                notes = transcribe_file(model, path)
            accompanied = not hears_mixes and is_accompanied(path, notes)
        except UnusableAudio as error:
            raise CsiError(f"{path}: {error}") from None
        if accompanied:
            log.warning(
                "%s seems to have accompaniment, several voices or loud noise, so many of its notes will be wrong. "
                "The model `voice` follows a singer through those.",
                path,
            )
        if hears_mixes and not len(notes):
            log.warning("No singer is heard in %s. For the notes of one instrument, name the model voice-v2.", path)
        return notes

    return transcribed
