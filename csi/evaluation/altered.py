"""The workflow's steps that score altered queries against a test set's whole, clean tracks: cut short, or degraded.

The track that a query was made from is never among its answers.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch

from csi.channels.embedded import read_set
from csi.channels.vectors import embed_cqts
from csi.cores import limited_to
from csi.corpus.tracks import select
from csi.evaluation.scores import QUERY_COLUMNS, query_rows
from csi.evaluation.similarity import similarity_by
from csi.features.inputs import Input, StoredInputs
from csi.features.layout import FRAME_SECONDS
from csi.metrics.ranking import is_one_work, rank, relevant_rows
from csi.models.files import on_device
from csi.settings import Selection, stable_hash
from csi.storage.tables import write_csv

EXCERPT_COLUMNS = ["seconds", *QUERY_COLUMNS]


class Ranker:
    """One model on one test set. Its queries are read from the shards in `features`."""

    def __init__(
        self,
        model: Path,
        vectors: Path,
        catalogue: Path,
        selection: Selection,
        features: Path,
        device: str,
        threads: int,
    ) -> None:
        torch.set_num_threads(threads)
        self.model, self.whole = on_device(model, device), read_set(vectors)
        self.entries = [entry for entry in select(catalogue, selection) if entry.key]
        self.features, self.threads = features, threads

    def rows(self, alter: Callable[[Input, str], Input] = lambda stored, key: stored) -> list[tuple]:
        """Under `QUERY_COLUMNS`, with each query as `alter` makes it of the stored one and its key."""
        tracks = [entry.track for entry in self.entries]
        works, roles = [track.work for track in tracks], [track.role for track in tracks]
        keys = {row: self.entries[row].key for row in relevant_rows(works, roles)}
        if not keys or is_one_work(works, roles):
            return []
        with limited_to(self.threads), StoredInputs(self.features, self.model.run.recipe) as store:
            queries = (alter(store.read(key), key) for key in keys.values())
            embedded = dict(zip(keys, embed_cqts(self.model, queries, self.whole.matching), strict=True))
            return query_rows(rank(similarity_by(self.whole, embedded), works, roles), tracks)


def excerpt(cqt: Input, key: str, seconds: float) -> Input:
    """Its place is random, but fixed by the track's key: every model hears the same, and a longer holds a shorter."""
    frames = max(1, round(seconds / FRAME_SECONDS))
    place = np.random.default_rng(int(stable_hash(key), 16)).random()
    start = round(place * max(0, len(cqt) - frames))
    return cqt[start : start + frames]


def score_excerpts(
    model: Path,
    vectors: Path,
    catalogue: Path,
    selection: Selection,
    features: Path,
    lengths: list[float],
    excerpts: Path,
    device: str,
    threads: int,
) -> None:
    """Write a row for each length and query."""
    ranker = Ranker(model, vectors, catalogue, selection, features, device, threads)
    rows = [(seconds, *row) for seconds in lengths for row in ranker.rows(partial(excerpt, seconds=seconds))]
    write_csv(excerpts, EXCERPT_COLUMNS, rows)


def score_degraded(
    model: Path,
    vectors: Path,
    catalogue: Path,
    selection: Selection,
    features: Path,
    queries: Path,
    device: str,
    threads: int,
) -> None:
    """Write a row for each query. The `features` are those of one degradation."""
    write_csv(queries, QUERY_COLUMNS, Ranker(model, vectors, catalogue, selection, features, device, threads).rows())
