import csv

import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score
from toys import toy_shards

from csi.evaluation.altered import excerpt, score_excerpts
from csi.evaluation.embedding import embed_part
from csi.features.layout import open_store
from csi.models.files import save_model
from csi.models.model import Model
from csi.settings import Recipe, Run, Selection


def test_excerpts_lie_anywhere_and_a_longer_one_holds_a_shorter():
    frames, starts = np.arange(1000), []
    for key in map(str, range(200)):
        short, long = excerpt(frames, key, 10), excerpt(frames, key, 60)
        assert (len(short), len(long)) == (43, 258) and set(short) < set(long)
        assert len(excerpt(frames, key, 600)) == 1000
        starts.append(short[0])
    assert np.histogram(starts, 4, (0, 957))[0].min() > 30


def test_each_excerpt_searches_the_other_whole_tracks(tmp_path):
    torch.manual_seed(0)
    entries, model = toy_shards(tmp_path, works=6), Model(Run("toys:Tiny"))
    save_model(model, tmp_path / "model.safetensors")
    shared = {"model": tmp_path / "model.safetensors", "vectors": tmp_path / "vectors.npz", "device": "cpu"}
    shared |= {"catalogue": tmp_path / "catalogue.jsonl", "selection": Selection("unseen", "all")}
    shared |= {"features": tmp_path / "features", "threads": 1}
    embed_part(**shared, matching=None, embeddings=tmp_path / "embeddings.npy")
    score_excerpts(**shared, lengths=[2, 100], excerpts=tmp_path / "excerpts.csv")
    with (tmp_path / "excerpts.csv").open() as file:
        found = {(float(row["seconds"]), row["track"]): float(row["ap"]) for row in csv.DictReader(file)}

    whole, works, expected = np.load(tmp_path / "embeddings.npy"), np.array([e.track.work for e in entries]), {}
    with open_store(tmp_path / "features", "cqt", Recipe()) as store, torch.no_grad():
        for seconds in (2, 100):
            for row, entry in enumerate(entries):
                cut = model.prepare(excerpt(store.read(entry.key, "cqt"), entry.key, seconds))
                scores, others = whole @ model(torch.from_numpy(cut.T)[None])[0].numpy(), np.arange(18) != row
                expected[seconds, entry.track.track] = average_precision_score(
                    works[others] == works[row], scores[others]
                )
    assert found == pytest.approx(expected)
