from collections import Counter

import pytest

from csi.corpus.sources.covers import demo
from csi.corpus.titles import normalise_title
from csi.errors import CsiError
from csi.settings import Source
from csi.synthesis.instruments import arranging

SMALL = Source("demo", works=4, versions=2, seconds=20)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


def test_a_larger_set_contains_a_smaller_one(cache):
    small, large = demo.tracks(SMALL, cache), demo.tracks(Source("demo", works=6, versions=3, seconds=20), cache)
    assert list(Counter(track.work for track in large).values()) == [3] * 6
    assert len(small) == 8 and all(track in large for track in small)
    assert len({track.columns["digest"] for track in large}) == 18
    assert not any(track.path or track.url or track.split for track in large)


def test_an_excluded_title_is_replaced(cache):
    first, *_ = before = demo.tracks(SMALL, cache)
    after = demo.tracks(SMALL, cache, frozenset({normalise_title(first.columns["title"])}))
    assert len(after) == 8 and after[:6] == before[2:]


def test_another_setting_of_an_excluded_tune_is_left_out_too(cache, monkeypatch):
    airs = demo._airs()
    first, second = (int(track.columns["tune"]) for track in demo.tracks(SMALL, cache)[:4:2])
    renamed = airs[first].replace(demo._title(first), "Another name", 1)
    monkeypatch.setattr(demo, "_airs", lambda: {first: airs[first], second: airs[second], 999: renamed})
    with pytest.raises(CsiError, match="has 1 distinct tunes"):
        demo.tracks(SMALL, cache, frozenset({normalise_title(demo._title(first))}))


def test_cached_tunes_give_the_same_notes_without_parsing(tmp_path, monkeypatch):
    listed = demo.tracks(SMALL, tmp_path)
    monkeypatch.delattr(demo, "_parse")
    assert demo.tracks(SMALL, tmp_path) == listed
    assert 19 < demo.notes(listed[0], SMALL, tmp_path)["offset"].max() <= 20


def test_default_tracks_are_long_enough_for_cqtnet(cache):
    source = Source("demo", works=3)
    listed = demo.tracks(source, cache)
    assert len(listed) == 12 and all(demo.notes(track, source, cache)["offset"].max() > 90 for track in listed)


def test_the_digest_follows_the_arrangement(cache, monkeypatch):
    before = demo.tracks(SMALL, cache)[0]
    monkeypatch.setattr(arranging, "NOTE_RATES", tuple(1.1 * rate for rate in arranging.NOTE_RATES))
    assert demo.tracks(SMALL, cache)[0].columns["digest"] != before.columns["digest"]


def test_abc_is_read_without_ornaments_and_with_accidentals_to_the_bar_line():
    tune = demo._parse("X:1\nT:Air\nM:3/4\nL:1/8\nK:G\nD2|" + "{a}G2 =F2 F2|F3 z (3ABc|" * 6 + "]\n")
    assert [pitch for _, _, pitch in tune.melody[:8]] == [62, 67, 65, 65, 66, 69, 71, 72]
    assert [start for start, _, _ in tune.melody[:7]] == pytest.approx([0, 1, 2, 3, 4, 6, 6 + 1 / 3])
    assert tune.bars[:4] == pytest.approx([0, 1, 4, 7]) and tune.pulses == 3


def test_a_second_setting_of_a_tune_is_no_new_work(cache, monkeypatch):
    text = demo._airs()[int(demo.tracks(SMALL, cache)[0].columns["tune"])]
    monkeypatch.setattr(demo, "_airs", lambda: {1: text, 2: text.replace("T:", "T:Another name for ")})
    with pytest.raises(CsiError, match="has 1 distinct tunes, not 2"):
        demo.tracks(Source("demo", works=2), cache)
