"""A manifest's column as DisCover's factor."""

import numpy as np
import pytest
import torch
from torch import nn

from csi.channels.vectors import embed_cqts
from csi.corpus.tracks import Entry, Track, write_catalogue
from csi.errors import CsiError
from csi.features.layout import open_store
from csi.metrics.intervals import difference, estimate
from csi.metrics.ranking import rank
from csi.models.files import read_model
from csi.objectives import with_settings
from csi.objectives.discover import Settings
from csi.objectives.discover.kdm import linear_bound
from csi.planning.jobs.bases import labels_of
from csi.report.probing import accuracy
from csi.settings import Recipe, Run, Selection, Training
from csi.storage.shards import shard_of
from csi.training.covers import train
from csi.training.labels import label_vectors

WORKS, TRAINED, SINGERS = 90, 30, 4
TRAINING = Training(epochs=1, batch_size=60, learning_rate=3e-3, crops=(2,) * 60, schedule="cosine")


class Linear(nn.Module):
    test_frames = min_frames = 2

    def __init__(self, width=1.0):
        super().__init__()
        self.layer = nn.Linear(84, 16)

    def forward(self, cqt):
        return self.layer(cqt.mean(2))


def choir(folder):
    """A work sounds in the lower bins, and a singer in the upper ones. `shuffled` has singers at random.

    One singer has most tracks of each training work, so that the task has a reason to keep the singer.
    """
    random = np.random.default_rng(0)
    keys = (key for key in map(str, range(10**6)) if shard_of(key) == 0)
    voices, shuffled = random.random((SINGERS, 42)), iter(random.permutation(np.arange(WORKS * SINGERS) % SINGERS))
    entries, cqts = [], []
    for work, tune in enumerate(random.random((WORKS, 42))):
        for version in range(SINGERS):
            singer = work % SINGERS if work < TRAINED and version else (work // SINGERS + version) % SINGERS
            columns = {"singer": "ABCD"[singer], "shuffled": "ABCD"[next(shuffled)]}
            part = "train" if work < TRAINED else "test"
            entries.append(Entry(Track(f"{work}-{version}", str(work), columns=columns), {"fold1": part}, next(keys)))
            cqts.append(
                (np.r_[tune, 0.7 * voices[singer]] + 0.3 * random.random(84) * np.ones((4, 1))).astype(np.float16)
            )
    with open_store(folder, "cqt", Recipe()) as store, store.extending(0) as writer:
        for entry, cqt in zip(entries, cqts, strict=True):
            writer.add(entry.key, {"cqt": cqt})
    write_catalogue(folder / "catalogue.jsonl", entries)
    return entries[TRAINED * SINGERS :], cqts[TRAINED * SINGERS :]


def test_a_factor_lowers_its_columns_probe_and_a_shuffled_column_does_not(tmp_path, monkeypatch):
    monkeypatch.setattr("csi.training.covers.finish", lambda *_: None)  # whole tracks are embedded without it
    entries, unseen = choir(tmp_path)
    works = [entry.track.work for entry in entries]
    singers = np.array(["ABCD".index(entry.track.columns["singer"]) for entry in entries])

    def trained(*factors):
        run = Run(f"{__name__}:Linear", "discover", "choir", "fold1", 0, TRAINING)
        folder = tmp_path / "-".join(["run", *factors])
        train(with_settings(run, Settings(factors=factors, gadm=False)), folder, tmp_path / "catalogue.jsonl", tmp_path)
        vectors = np.concatenate(
            [each.vectors for each in embed_cqts(read_model(folder / "model.safetensors"), unseen, "track")]
        )
        found = rank((vectors @ vectors.T).__getitem__, works, ["both"] * len(works))
        return accuracy([vectors], singers, works), found.average_precision.mean()

    (base, base_map), (true, true_map), (shuffled, _) = trained(), trained("singer"), trained("shuffled")
    assert estimate(base).low > 1 / SINGERS
    assert difference(true, base).high < 0 and difference(true, shuffled).high < 0
    assert difference(shuffled, base).high > 0
    assert true_map > base_map - 0.05  # so the singer was not hidden by hiding everything


def test_the_linear_bound_is_the_slope_of_likeness_on_cosine_between_works():
    random = np.random.default_rng(0)
    vectors, factor, works = random.normal(size=(12, 5)), random.normal(size=(12, 3)), np.arange(12) % 6
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    pairs = [(one, other) for one in range(12) for other in range(12) if works[one] != works[other]]
    [slope], *_ = np.linalg.lstsq([[unit[a] @ unit[b]] for a, b in pairs], [factor[a] @ factor[b] for a, b in pairs])
    assert linear_bound(*map(torch.from_numpy, (vectors, factor, works))).item() == pytest.approx(slope)


def tracks(*cells):
    return [Track(str(row), "w", columns={"year": cell}) for row, cell in enumerate(cells)]


def test_labels_are_standardised_and_an_empty_cell_is_the_mean():
    assert label_vectors(tracks("1960", "", "1980"), "year").tolist() == [[-1], [0], [1]]
    codes = label_vectors(tracks("a", "", "b", "A", "c"), "year")
    assert torch.equal(codes[0], codes[3]) and not codes[1].any() and torch.linalg.matrix_rank(codes) == 2
    with pytest.raises(CsiError, match="year has fewer than two values among the training tracks"):
        label_vectors(tracks("1960", ""), "year")


def test_an_edited_label_trains_the_model_again(tmp_path):
    def basis(*cells):
        write_catalogue(
            file := tmp_path / "catalogue.jsonl", [Entry(each, {"unseen": "train"}) for each in tracks(*cells)]
        )
        return labels_of(file, Selection("unseen", "train"), "year")

    assert basis("a", "b") == basis("A", "b") != basis("b", "a")
