"""Audio files to embeddings in one go, with no shards in between."""

import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import NamedTuple

import numpy as np
import torch

from csi.channels.embedded import Embedded, Kept
from csi.channels.reading import reading
from csi.channels.vectors import embed_cqts
from csi.cores import one_blas_thread
from csi.corpus.tracks import Track
from csi.errors import CsiError, UnusableAudio
from csi.features.compute import Outcome
from csi.features.fingerprints import ACCOMPANIED, fingerprint_of, one_note_share
from csi.models.model import Model
from csi.notes import is_midi
from csi.settings import Matching
from csi.workers import ahead

SILENT = "silent"  # the reason that `compute` gives

log = logging.getLogger(__name__)


class Heard(NamedTuple):
    cqt: np.ndarray  # as stored
    seconds: float
    embedded: Embedded
    is_score: bool = False

    def kept(self) -> Kept:
        """A score is no recording, so it gets no bits by which to know one. Its notes ring into each other."""
        fingerprint = fingerprint_of(self.cqt)
        if self.is_score:
            fingerprint = fingerprint._replace(bits=fingerprint.bits[:0], solo=one_note_share(self.cqt) >= ACCOMPANIED)
        return Kept(self.seconds, self.embedded, fingerprint)


def read_cqts(model: Model, tracks: Sequence[Track]) -> Iterator[tuple[Track, np.ndarray]]:
    """The tracks that can be read, with their stored CQTs. Any other is logged."""
    with reading(model.run, tracks) as read:
        for track, found in zip(tracks, read, strict=True):
            if isinstance(found, UnusableAudio):
                log.warning("Skipped %s: %s", track.path or track.track, found)
            else:
                yield track, found["cqt"]["cqt"]


def hear(
    model: Model, tracks: Sequence[Track], matching: Matching, begun: Iterator[Outcome] | None = None
) -> Generator[Heard | UnusableAudio, None, None]:
    """Each track in order, or why it cannot be used. `begun` is their `reading`, if the caller has started it.

    A track for each core is quicker than all cores on one track, so the threads of PyTorch and NumPy are shared out.
    """
    model.check_matching(matching)
    threads = torch.get_num_threads()
    workers = max(1, min(threads, len(tracks))) if model.device.type == "cpu" else 1

    def embedded(read: tuple[Track, Outcome]) -> Heard | UnusableAudio:
        track, found = read
        if isinstance(found, UnusableAudio):
            return found
        cqt, seconds = found["cqt"]["cqt"], float(found["cqt"]["seconds"][0])
        return Heard(cqt, seconds, embed_cqts(model, [cqt], matching)[0], is_midi(track.path))

    pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(threads // workers,))
    try:
        with one_blas_thread(), nullcontext(begun) if begun else reading(model.run, tracks) as read:
            yield from ahead(pool, embedded, zip(tracks, read, strict=True), 2 * workers)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


def hear_or_silence(
    model: Model, tracks: Sequence[Track], matching: Matching, begun: Iterator[Outcome] | None = None
) -> Iterator[Heard | CsiError]:
    """For queries, where silence is no error: it has one segment with no music, and so matches nothing."""
    for track, heard in zip(tracks, hear(model, tracks, matching, begun), strict=True):
        if isinstance(heard, Heard):
            yield heard
        elif str(heard) == SILENT:
            yield Heard(np.empty(0), 0, Embedded(np.zeros((1, model.segment_size), np.float32)))
        else:
            yield CsiError(f"{track.path}: {heard}")


def embed_tracks(
    model: Model,
    tracks: Sequence[Track],
    matching: Matching,
    strict: bool = False,
    on_cqt: Callable[[np.ndarray], object] = lambda cqt: None,
) -> tuple[list[Track], list[Embedded]]:
    """The tracks that can be read, and their vectors. Any other is logged, or is an error if `strict`."""
    kept, vectors = [], []
    for track, heard in zip(tracks, hear(model, tracks, matching), strict=True):
        if isinstance(heard, Heard):
            kept.append(track)
            vectors.append(heard.embedded)
            on_cqt(heard.cqt)
        elif strict:
            raise CsiError(f"{track.path or track.track}: {heard}")
        else:
            log.warning("Skipped %s: %s", track.path or track.track, heard)
    return kept, vectors
