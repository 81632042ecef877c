"""Audio files to embeddings in one go, with no shards in between."""

import os
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from tqdm import tqdm

from csi.corpus.tracks import Track
from csi.errors import UnusableAudio
from csi.features.compute import compute_many
from csi.models.embedding import embed_cqts
from csi.models.model import Model


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cqts(model: Model, tracks: Sequence[Track]) -> Iterator[np.ndarray | UnusableAudio]:
    """Each track's stored CQT by the model's own recipe, or why it has none."""
    present = [bool(track.path and track.path.is_file()) for track in tracks]
    jobs = [(track, ["cqt"]) for track, there in zip(tracks, present, strict=True) if there]
    computed = compute_many(jobs, model.run.recipe, max(1, min(cores(), len(jobs))))  # type: ignore[arg-type]
    try:
        for track, there in zip(tqdm(tracks, unit="track", disable=None, leave=False), present, strict=True):
            found = next(computed) if there else UnusableAudio("no such file" if track.path else "not downloaded")
            yield found if isinstance(found, UnusableAudio) else found["cqt"]["cqt"]
    finally:
        computed.close()


def embed_tracks(model: Model, tracks: Sequence[Track]) -> tuple[np.ndarray, list[Track], list[str]]:
    """The vectors and the tracks that have one, and a line on each that has none."""
    device = next(model.parameters(), torch.empty(0)).device
    vectors, kept, skipped = [np.empty((0, model.size), np.float32)], [], []
    for track, cqt in zip(tracks, cqts(model, tracks), strict=True):
        if isinstance(cqt, UnusableAudio):
            skipped.append(f"{track.path or track.track}: {cqt}")
        else:
            vectors.append(embed_cqts(model, [cqt], device))
            kept.append(track)
    return np.concatenate(vectors), kept, skipped
