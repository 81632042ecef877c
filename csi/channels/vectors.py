"""Stored CQTs to the vectors that a matching compares. Every command, the workflow and validation come through here."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import torch

from csi.channels.embedded import Embedded
from csi.channels.frames.vectors import PACKED, frames_of, spectrum, unpacked
from csi.channels.segments.vectors import segments_and_maps
from csi.channels.segments.whole import track_vectors
from csi.cores import one_blas_thread
from csi.features.chroma import chroma_frames
from csi.features.inputs import Input, StoredInputs, cqt_of
from csi.models.devices import enough_memory
from csi.models.matchings import MATCHINGS
from csi.models.model import Aligner, Model
from csi.settings import Matching, imported


@lru_cache(maxsize=2)
def _arrays(aligner: Aligner) -> tuple[np.ndarray, np.ndarray]:
    cohort = unpacked(aligner.cohort.cpu().numpy().view(PACKED)[:, 0])
    return aligner.projection.cpu().numpy(), np.ascontiguousarray(spectrum(cohort))


def _with_frames(model: Model, cqt: Input) -> Embedded:
    vectors, maps = segments_and_maps(model, cqt, with_maps=True)
    assert model.aligner and maps is not None
    return Embedded(vectors, frames_of(maps, *_arrays(model.aligner)))


def segments_and_frames(model: Model, cqts: Iterable[Input]) -> list[Embedded]:
    with one_blas_thread():
        return [_with_frames(model, cqt) for cqt in cqts]


def segments(model: Model, cqts: Iterable[Input]) -> list[Embedded]:
    return [Embedded(segments_and_maps(model, cqt)[0]) for cqt in cqts]


def raw_segments(model: Model, cqts: Iterable[Input]) -> list[Embedded]:
    return [Embedded(segments_and_maps(model, cqt, raw=True)[0]) for cqt in cqts]


def whole_tracks(model: Model, cqts: Iterable[Input]) -> list[Embedded]:
    return [Embedded(rows) for rows in track_vectors(model, cqts)[:, None]]


def chroma(model: Model, cqts: Iterable[Input]) -> list[Embedded]:
    return [Embedded(chroma_frames(cqt_of(cqt))) for cqt in cqts]


def embed_cqts(model: Model, cqts: Iterable[Input], matching: Matching) -> list[Embedded]:
    """By the one of the functions above that the matching's row names."""
    model.check_matching(matching)
    with enough_memory():
        return imported(MATCHINGS[matching].embed)(model, cqts)


def embed_shards(model: Model, store: StoredInputs, keys: Sequence[str], matching: Matching) -> list[Embedded]:
    """In the order of `keys`. They are read from short to long, so that tracks of one length meet."""
    by_length = sorted(set(keys), key=lambda key: (store.length(key), key))
    with torch.backends.cudnn.flags(enabled=True, benchmark=False):  # tuning costs more than it saves on a new shape
        vectors = embed_cqts(model, (store.read(key) for key in by_length), matching)
    by_key = dict(zip(by_length, vectors, strict=True))
    return [by_key[key] for key in keys]
