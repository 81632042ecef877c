import random
from collections import Counter

import pytest

from csi.corpus.designs import FEW, cost_of, with_design
from csi.corpus.manifest import write_manifest
from csi.corpus.sources import read_listed
from csi.corpus.splits import parts
from csi.corpus.tracks import Entry, Track, grouped
from csi.errors import CsiError
from csi.settings import Source

FOLDS = ["fold1", "fold2", "fold3"]


def choir(works=30, singers=18, share=1.0, seed=0):
    chance = random.Random(seed)
    return [
        Track(f"{work}-{singer}", f"w{work}", columns={"singer": f"s{singer}", "room": f"r{chance.randrange(9)}"})
        for work in range(works)
        for singer in range(singers)
        if chance.random() < share
    ]


def placed(tracks, **design):
    """For each split, the tracks of each part."""
    found = parts(with_design(tracks, Source("manifest", **design)))
    splits = {}
    for track, own in zip(tracks, found, strict=True):
        for split, part in own.items():
            splits.setdefault(split, {}).setdefault(part, []).append(track)
    return splits


def values(tracks, column):
    return {track.texts[column].lower() for track in tracks}


def test_every_track_is_tested_in_one_fold_and_trained_on_in_the_others():
    tracks = choir(share=0.5)
    splits = placed(tracks, folds=3)
    assert Counter(track.track for fold in FOLDS for track in splits[fold]["test"]) == Counter(t.track for t in tracks)
    for fold in FOLDS:
        train, test = splits[fold]["train"], splits[fold]["test"]
        assert len(train) + len(test) == len(tracks) and len(values(test, "work")) == 10
        assert values(train, "work").isdisjoint(values(test, "work"))
    usual = zip(tracks, parts(tracks), strict=True)
    assert splits["unseen"]["test"] == [track for track, own in usual if own["unseen"] == "test"]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("columns", [("singer",), ("singer", "room")])
def test_no_value_is_in_two_parts_in_any_order_of_rows(seed, columns):
    tracks = choir(share=0.6, seed=seed)
    for track in tracks[::2]:
        track.columns["singer"] = track.columns["singer"].upper()
    splits = placed(tracks, folds=3, disjoint=columns)
    for split, own in splits.items():
        assert own["train"] and own["test"]
        for column in columns if split == "seen" else ("work", *columns):
            assert max(Counter(value for part in own.values() for value in values(part, column)).values()) == 1
    assert placed(tracks[::-1], folds=3, disjoint=columns)["fold2"]["test"][::-1] == splits["fold2"]["test"]


def test_the_cost_is_least_and_is_stated(tmp_path):
    source = Source("manifest", folds=3, disjoint=("singer",))
    write_manifest(tmp_path / "stored.csv", with_design(choir(), source))
    stored = read_listed(tmp_path / "stored.csv")
    # 10 works by 6 singers are tested, and 20 by 12 are trained on.
    said = "With `disjoint`, the fold1 split leaves out 240 of 540 tracks, and has 240 in train, 60 in test."
    assert cost_of(list(map(Entry, stored, parts(stored))), source, "fold1") == said
    assert parts(with_design(stored, Source("manifest"))) == parts(choir())  # as a source, it brings no parts along

    own_singers = [Track(each.track, each.work, columns={"singer": each.work}) for each in choir()]
    apart, plain = placed(own_singers, folds=3, disjoint=("singer",)), placed(own_singers, folds=3)
    assert all(apart[split] == plain[split] for split in ("unseen", *FOLDS))


def test_a_confound_ties_works_to_a_few_singers_and_spread_keeps_as_many_tracks():
    tracks, design = choir(share=0.7), {"folds": 3, "disjoint": ("singer",)}
    whole, tied, spread = (
        placed(tracks, **design, **more)["fold1"] for more in ({}, {"confound": "singer"}, {"spread": "singer"})
    )
    assert whole["test"] == tied["test"] == spread["test"]
    assert Counter(track.work for track in tied["train"]) == Counter(track.work for track in spread["train"])
    assert values(tied["train"], "work") == values(whole["train"], "work")

    def most_partners(trained):
        works = [values(work, "singer") for work in grouped(trained, lambda track: track.work).values()]
        return max(len(set().union(*(each for each in works if one in each))) for one in values(trained, "singer"))

    assert most_partners(tied["train"]) <= FEW + 1 < most_partners(spread["train"]) - 2


def test_a_set_that_cannot_serve_the_design_is_refused():
    with pytest.raises(CsiError, match="3 folds need 6 works with several versions, and there are 5"):
        placed(choir(works=5), folds=3)
    with pytest.raises(CsiError, match="`disjoint` names the column singer, which has fewer than two values"):
        placed(choir(singers=1), disjoint=("singer",))
