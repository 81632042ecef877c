"""Audio files to embeddings in one go, with no shards in between."""

import logging
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import torch

from csi.channels.channel import Decoded
from csi.channels.reading import reading
from csi.channels.vectors import embed_cqts
from csi.cores import one_blas_thread
from csi.corpus.tracks import Track
from csi.errors import CsiError, UnusableAudio
from csi.features.compute import Outcome
from csi.features.inputs import Input, input_of
from csi.models.devices import reusing_memory
from csi.models.model import Model
from csi.settings import Matching
from csi.workers import ahead

log = logging.getLogger(__name__)


def read_cqts(model: Model, tracks: Sequence[Track]) -> Iterator[tuple[Track, Input]]:
    """The tracks that can be read, with what the model is given of each. Any other is logged."""
    with reading(model.run, tracks) as read:
        for track, found in zip(tracks, read, strict=True):
            if isinstance(found, UnusableAudio):
                log.warning("Skipped %s: %s", track.path or track.track, found)
            else:
                yield track, input_of(found, model.run.recipe)


def embed_files(
    model: Model, tracks: Sequence[Track], matching: Matching, begun: Iterator[Outcome] | None = None
) -> Generator[Decoded | UnusableAudio, None, None]:
    """Each track in order, or why it cannot be used. `begun` is their `reading`, if the caller has started it.

    A track for each core is quicker than all cores on one track, so the threads of PyTorch and NumPy are shared out.
    """
    model.check_matching(matching)
    threads = torch.get_num_threads()
    workers = max(1, min(threads, len(tracks))) if model.device.type == "cpu" else 1

    def embedded(read: tuple[Track, Outcome]) -> Decoded | UnusableAudio:
        track, found = read
        if isinstance(found, UnusableAudio):
            return found
        cqt, seconds = found["cqt"]["cqt"], float(found["cqt"]["seconds"][0])
        return Decoded(track, seconds, cqt, embed_cqts(model, [input_of(found, model.run.recipe)], matching)[0])

    pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(threads // workers,))
    try:
        with (
            one_blas_thread(),
            reusing_memory(model.device),
            nullcontext(begun) if begun else reading(model.run, tracks) as read,
        ):
            yield from ahead(pool, embedded, zip(tracks, read, strict=True), 2 * workers)
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)


def embed_usable(model: Model, tracks: Sequence[Track], matching: Matching, strict: bool = False) -> Iterator[Decoded]:
    """The tracks that can be read. Any other is logged, or is an error if `strict`."""
    for track, decoded in zip(tracks, embed_files(model, tracks, matching), strict=True):
        if isinstance(decoded, Decoded):
            yield decoded
        elif strict:
            raise CsiError(f"{track.path or track.track}: {decoded}")
        else:
            log.warning("Skipped %s: %s", track.path or track.track, decoded)
