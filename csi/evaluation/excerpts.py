"""The workflow's step that scores excerpts of a test set's queries against its whole tracks."""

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

COLUMNS = ["seconds", *QUERY_COLUMNS]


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
    """Write a row for each length and query. The track that an excerpt was cut from is not among its answers."""
    torch.set_num_threads(threads)
    loaded, entries = on_device(model, device), [entry for entry in select(catalogue, selection) if entry.key]
    works, roles = [entry.track.work for entry in entries], [entry.track.role for entry in entries]
    whole = read_set(vectors)
    queries, rows = {row: entries[row].key for row in relevant_rows(works, roles)}, []
    with limited_to(threads), StoredInputs(features, loaded.run.recipe) as store:
        for seconds in lengths if queries and not is_one_work(works, roles) else ():
            cuts = (excerpt(store.read(key), key, seconds) for key in queries.values())
            embedded = dict(zip(queries, embed_cqts(loaded, cuts, whole.matching), strict=True))
            ranking = rank(similarity_by(whole, embedded), works, roles)
            rows += [(seconds, *row) for row in query_rows(ranking, [entry.track for entry in entries])]
    write_csv(excerpts, COLUMNS, rows)
