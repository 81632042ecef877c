"""Audio files to embeddings in one go, with no shards in between."""

import logging
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import NamedTuple

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from csi.corpus.tracks import Track
from csi.embedding.cores import cores
from csi.embedding.embedded import Embedded, Kept
from csi.embedding.vectors import embed_cqts
from csi.errors import CsiError, UnusableAudio
from csi.features.compute import Features, compute, compute_many
from csi.features.fingerprints import ACCOMPANIED, fingerprint_of, one_note_share
from csi.models.encoders import CHROMA_READERS, encoder_spec
from csi.models.model import Model
from csi.notes import is_midi
from csi.settings import Matching, Recipe
from csi.workers import ahead

SILENT = "silent"  # the reason that `compute` gives
IN_PROCESS = 2  # so few tracks are decoded sooner than a worker starts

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


def _features(tracks: Sequence[Track], recipe: Recipe) -> Generator[Features | UnusableAudio, None, None]:
    if len(tracks) > IN_PROCESS or any(is_midi(track.path) for track in tracks):  # its parser can crash
        yield from compute_many(((track, ["cqt"]) for track in tracks), recipe, min(cores(), len(tracks)))
        return
    for track in tracks:
        try:
            yield compute(track, ["cqt"], recipe)
        except UnusableAudio as reason:
            yield reason


def _absence(track: Track) -> UnusableAudio | None:
    if not (track.path and track.path.is_file()):
        return UnusableAudio("no such file" if track.path else "not downloaded")
    return None if os.access(track.path, os.R_OK) else UnusableAudio("no permission to read it")


def _read(model: Model, tracks: Sequence[Track]) -> Generator[Features | UnusableAudio, None, None]:
    """Each track by the model's own recipe, in order, or why it cannot be used."""
    if not encoder_spec(model.run.encoder).chroma and (bare := next((each for each in tracks if each.chroma), None)):
        able = ", ".join(CHROMA_READERS)
        raise CsiError(f"{bare.path} has only chroma, and {model.name} reads the CQT. These can use chroma: {able}.")
    absences = [_absence(track) for track in tracks]
    present = [track for track, absence in zip(tracks, absences, strict=True) if not absence]
    with closing(_features(present, model.run.recipe)) as computed:
        for absence in tqdm(absences, unit="track", disable=None if len(tracks) > IN_PROCESS else True, leave=False):
            yield absence or next(computed)


def read_cqts(model: Model, tracks: Sequence[Track]) -> Iterator[tuple[Track, np.ndarray]]:
    """The tracks that can be read, with their stored CQTs. Any other is logged."""
    for track, found in zip(tracks, _read(model, tracks), strict=True):
        if isinstance(found, UnusableAudio):
            log.warning("Skipped %s: %s", track.path or track.track, found)
        else:
            yield track, found["cqt"]["cqt"]


def hear(model: Model, tracks: Sequence[Track], matching: Matching) -> Generator[Heard | UnusableAudio, None, None]:
    """Each track in order, or why it cannot be used.

    A track for each core is quicker than all cores on one track, so the threads of PyTorch and NumPy are shared out.
    """
    model.check_matching(matching)
    threads = torch.get_num_threads()
    workers = max(1, min(threads, len(tracks))) if model.device.type == "cpu" else 1

    def embedded(read: tuple[Track, Features | UnusableAudio]) -> Heard | UnusableAudio:
        track, found = read
        if isinstance(found, UnusableAudio):
            return found
        cqt, seconds = found["cqt"]["cqt"], float(found["cqt"]["seconds"][0])
        return Heard(cqt, seconds, embed_cqts(model, [cqt], matching)[0], is_midi(track.path))

    pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(threads // workers,))
    try:
        with threadpool_limits(1, "blas"), closing(_read(model, tracks)) as read:
            yield from ahead(pool, embedded, zip(tracks, read, strict=True), 2 * workers)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


def hear_or_silence(model: Model, tracks: Sequence[Track], matching: Matching) -> Iterator[Heard | CsiError]:
    """For queries, where silence is no error: it has one segment with no music, and so matches nothing."""
    for track, heard in zip(tracks, hear(model, tracks, matching), strict=True):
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
