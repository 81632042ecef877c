"""A transcriber's scores on stored clips, and the workflow's step that writes them for one part of a set."""

from pathlib import Path

import numpy as np
import torch

from csi.errors import CsiError
from csi.metrics.transcription import METRICS, note_scores
from csi.models.devices import choose_device, enough_memory
from csi.singing.catalogue import Stored, stored_clips
from csi.singing.inference import notes_of
from csi.singing.note_folders import save_notes
from csi.singing.transcriber import Transcriber, load_transcriber
from csi.storage.tables import write_csv

COLUMNS = ("clip", "singer", "group", *METRICS)


def predicted(model: Transcriber, clip: Stored) -> np.ndarray:
    return notes_of(model, [clip.samples(0, clip.length)], clip.spread)


def score_clip(model: Transcriber, clip: Stored) -> dict[str, float]:
    return note_scores(clip.notes, predicted(model, clip))


@enough_memory()
def score_clips(
    model: Path,
    catalogue: Path,
    features: Path,
    part: str,
    output: Path,
    device: str = "auto",
    threads: int = 1,
    notes: Path | None = None,
    apart: tuple[str, ...] = (),
) -> None:
    """`notes` is a folder for what `csi audit` needs. The groups `apart` do not count towards utility."""
    torch.set_num_threads(threads)
    transcriber = load_transcriber(model).to(choose_device(device))
    if not (clips := stored_clips(catalogue, features, transcriber.rate, part)):
        raise CsiError(f"The {part} part of {catalogue.parent.name} has no usable clip. See `csi status`.")
    found = [(clip.listed, predicted(transcriber, clip), clip.notes) for clip in clips]
    if notes:
        save_notes(notes, found, apart)
    write_csv(output, COLUMNS, (vars(clip) | note_scores(reference, estimate) for clip, estimate, reference in found))
