import random
from collections import Counter, defaultdict

import pytest

from csi.corpus.splits import parts, seen_shortfall, subset
from csi.corpus.tracks import Entry, Track


def listing(sizes, prefix="w"):
    return [Track(f"{prefix}{w}/{v}", f"{prefix}{w}") for w, size in enumerate(sizes) for v in range(size)]


def by_work(tracks, split):
    found = defaultdict(Counter)
    for track, part in zip(tracks, parts(tracks), strict=True):
        found[track.work][part[split]] += 1
    return found


def counts(tracks):
    """Works that can be queried, as (train, val, test)."""
    works = [each for each in by_work(tracks, "unseen").values() if each.total() > 1]
    assert all(len(each) == 1 for each in works)
    return tuple(sum(part in each for each in works) for part in ("train", "val", "test"))


@pytest.mark.parametrize(("works", "expected"), [(1, (1, 0, 0)), (3, (1, 1, 1)), (10, (6, 2, 2)), (40, (32, 4, 4))])
def test_small_sets_still_hold_out_works_with_several_versions(works, expected):
    assert {counts(listing([2] * works + [1] * 30, prefix)) for prefix in "abcdefghij"} == {expected}


def test_a_large_set_is_8_1_1_and_neither_order_nor_new_works_move_a_track():
    tracks = listing([2] * 5000)
    assert counts(tracks) == pytest.approx((4000, 500, 500), rel=0.1)
    assert parts(tracks[::-1])[::-1] == parts(tracks)
    assert parts(tracks + listing([2] * 500, "new"))[: len(tracks)] == parts(tracks)


def test_one_new_work_moves_at_most_two_of_a_small_set():
    for size in range(10, 80):
        before, after = (by_work(listing([2] * works), "unseen") for works in (size, size + 1))
        assert sum(before[work] != after[work] for work in before) <= 2


@pytest.mark.parametrize("sizes", [[2, 3, 4, 9], [2] * 12 + [3], [3]])
def test_seen_shares_a_quarter_of_the_test_works_and_keeps_two_tracks_of_each(sizes):
    tracks = listing(random.Random(0).choices(sizes, k=400))
    works = by_work(tracks, "seen").values()
    tested = [each for each in works if "test" in each]
    assert len(tested) == counts(tracks)[2]
    assert sum("train" in each for each in tested) == round(len(tested) / 4)
    assert min(each["test"] for each in tested) >= 2
    assert all(len(each) == 1 for each in works if "val" in each)
    assert seen_shortfall(map(Entry, tracks, parts(tracks))) == ""


def test_pairs_cannot_be_seen_and_that_is_said():
    tracks = listing([2] * 40)
    assert "0 of 4 test works" in seen_shortfall(map(Entry, tracks, parts(tracks)))


def test_official_is_the_sources_own():
    assert [part.get("official") for part in parts([Track("a", "w", split="val"), Track("b", "w")])] == ["val", None]


def test_subsets_are_nested_and_keep_the_parts_of_both_splits_in_proportion():
    official = ["train"] * 2_400 + ["val"] * 540 + ["test"] * 60
    tracks = [Track(f"{work}_{n}", str(work), split=part) for work, part in enumerate(official) for n in range(2)]
    whole, before = dict(zip((track.track for track in tracks), parts(tracks), strict=True)), set()
    for works in 10, 100, 500, 1_000, 3_000:
        chosen = subset(tracks[::-1], works)
        assert before <= {track.track for track in chosen} == {track.track for track in subset(tracks, works)}
        before = {track.track for track in chosen}
        counts = Counter(track.split for track in chosen)
        assert counts.total() == 2 * works and min(counts.values()) >= 4
        for part, share in {"train": 0.8, "val": 0.18, "test": 0.02}.items():
            assert abs(counts[part] / 2 - share * works) <= 2
        if works >= 500:  # so a larger subset moves no work between the parts of `unseen`
            assert [each["unseen"] for each in parts(chosen)] == [whole[track.track]["unseen"] for track in chosen]
    assert subset(tracks, 9_999) == tracks
