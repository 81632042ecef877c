"""What the search benchmarks share: CQTs of rendered Lakh works, and their segments.

Both are kept in a work folder, the segments under the model's checksum, so a stopped benchmark continues.
"""

from itertools import islice
from pathlib import Path

import numpy as np
from tqdm import tqdm

from csi.corpus.inventory import listed_entries
from csi.corpus.sources import midi
from csi.embedding.segments import segment_vectors
from csi.errors import UnusableAudio
from csi.features import cqt
from csi.models.files import identity
from csi.settings import Source, fingerprint
from csi.storage.atomic import replacing
from csi.synthesis.sampler import RATE, synthesise

TRACKS, SECONDS = 2_000, 120


def held_out(manifest):
    """The test works, then the validation works, in an order that depends on nothing else."""
    entries = [entry for entry in listed_entries(manifest) if entry.parts["unseen"] != "train"]
    entries.sort(key=lambda entry: (entry.parts["unseen"], fingerprint(entry.track.work)))
    return [entry.track for entry in entries]


def trained_on(manifest):
    """One track of each training work."""
    tracks = {entry.track.work: entry.track for entry in listed_entries(manifest) if entry.parts["unseen"] == "train"}
    return [tracks[work] for work in sorted(tracks, key=fingerprint)]


def rendered_cqts(tracks, archive: Path, work: Path):
    """Yields each track that lasts 30 s or more, with its stored CQT."""
    source = Source("midi", archive, seconds=SECONDS)
    for track in tqdm(tracks, "rendered tracks", disable=None):
        path = work / "cqt" / f"{track.columns['digest']}.npy"
        if not path.exists():
            try:
                samples = synthesise(midi.notes(track, source, work / "sources"), work / "sources" / "bank", SECONDS)
            except UnusableAudio:
                continue
            if len(samples) < 30 * RATE or not samples.any():
                continue
            with replacing(path) as temporary:
                np.save(temporary, cqt.stored(cqt.fast(samples, RATE)))
        yield track, np.load(path)


def rendered_segments(model, archive: Path, tracks, work: Path, count: int = TRACKS):
    """The first `count` tracks, their CQTs and their segments."""
    folder = work / "segments" / identity(model)
    found = []
    for track, stored in islice(rendered_cqts(tracks, archive, work), count):
        path = folder / f"{track.columns['digest']}.npy"
        if not path.exists():
            with replacing(path) as temporary:
                np.save(temporary, segment_vectors(model, stored))
        found.append((track, stored, np.load(path)))
    return found
