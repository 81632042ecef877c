from dataclasses import replace

from csi.corpus.leaks import leaked_works, leaks
from csi.corpus.tracks import Entry, Track


def entry(name, part, key="", **more):
    return Entry(Track(name, name[0], **more), {"official": part, "seen": part}, key)


TRAIN = [
    entry("a1", "train"),
    entry("b1", "train", url="https://youtu.be/AAAAAAAAAAA"),
    entry("c1", "train", "same"),
    entry("d1", "train", url="https://example.org/concert", end=60),
    entry("e1", "train", url="https://example.org/concert", start=60),
]
TEST = [
    entry("a2", "test"),
    entry("x1", "test", url="https://www.youtube.com/watch?app=desktop&v=AAAAAAAAAAA"),
    entry("y1", "test", "same"),
    entry("z1", "test", "other", columns={"also_in": "val"}),
]


def test_each_kind_of_leak_is_found_and_songs_of_one_concert_are_none():
    assert [(leak.kind, leak.tracks, leak.parts) for leak in leaks(TRAIN + TEST, "official")] == [
        ("work", ("a1", "a2"), ("train", "test")),
        ("video", ("b1", "x1"), ("train", "test")),
        ("audio", ("c1", "y1"), ("train", "test")),
        ("two works", ("c1", "y1"), ("train", "test")),
        ("two works", ("b1", "x1"), ("train", "test")),
        ("listed twice", ("z1",), ("val", "test")),
    ]
    assert {leak.kind for leak in leaks(TRAIN + TEST, "seen")} == {"video", "audio", "two works"}
    assert {leak.kind for leak in leaks(TRAIN + TEST, None)} == {"two works"}


def test_work_ids_count_within_one_set_and_only_tracks_in_use_count():
    assert leaked_works(TRAIN, TEST) == 3
    assert leaked_works(TRAIN, TEST, same_set=False) == 2
    assert leaked_works([replace(each, problem="gone") for each in TRAIN], TEST) == 0
