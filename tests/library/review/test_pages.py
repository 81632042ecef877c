import shutil

import numpy as np
import pytest
from pages import SCRIPT, in_cover, read, saved, small_library, start_of
from songs import RATE, noise, song, write

import csi
from csi.errors import CsiError
from csi.library.review.cards import clock, differences_in_words


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    return folder, small_library(folder)[1]


@pytest.fixture
def files(made):
    return made[1]


@pytest.fixture
def library(made, tmp_path):
    return csi.Library(shutil.copytree(made[0] / "library", tmp_path / "library"))


def test_the_clips_hold_one_passage_and_the_route_keeps_its_place(files, tmp_path, starter):
    csi.compare(files["first"], files["cover"], starter, html=tmp_path / "page.html")
    page = read(tmp_path / "page.html")
    [card] = page.cards
    starts = [start_of(clip, files[name]) for clip, name in zip(card["clips"], ["first", "cover"], strict=True)]
    first, cover = (np.array(card["route"]) + starts).T
    assert first[-1] - first[0] == pytest.approx(24, abs=0.1)
    assert cover == pytest.approx(in_cover(first), abs=1)
    for words in "A version of the same song", "2 semitones higher", SCRIPT, "=1+1", "Émile & {{ 1 }}", "<b>it's":
        assert words in card["text"]
    assert "img" not in page.tags


def test_a_query_shows_its_rows_and_its_decisions_come_back(library, files, tmp_path):
    html = tmp_path / "page.html"
    rows = library.query(files["second"], 3, html=html)
    assert rows == library.query(files["second"], 3)
    itself, again, other = (page := read(html)).cards
    assert (itself["keys"], again["stored"]) == ([], "")
    assert "The same recording" in itself["text"] and "No match" in other["text"] and "Anon" in other["text"]

    counts = library.decide(saved(page, tmp_path / "saved.csv", ["", "different"]))
    assert counts["different"] == 1
    [decided] = library.decisions()
    assert {decided["a"], decided["b"]} == {str(files["second"]), str(files["again"])}
    library.groups(decided=True, html=html)
    [card] = read(html).cards
    assert card["stored"] == "different" and "A person decided: different songs" in card["text"]
    assert read(html).page["id"] == page.page["id"]


def test_a_set_lists_decisions_hold_for_their_passages_alone(library, files, tmp_path):
    html, parts = tmp_path / "page.html", [song(5, 30), noise(0, 8), song(1, 50, aimless=True)]
    concert = write(tmp_path / "concert.wav", np.concatenate(parts))
    rows = library.setlist(concert, html=html)
    page = read(html)
    assert [row["title"] for row in rows] == ["Alone", SCRIPT] and len(page.cards) == 2
    in_concert, in_track = map(start_of, page.cards[1]["clips"], [concert, files["first"]])
    assert in_concert - 38 == pytest.approx(in_track, abs=0.3)

    library.decide(saved(page, tmp_path / "saved.csv", ["same", "same"]))
    assert len({row["work"] for row in library.groups(decided=True)}) == 2
    library.setlist(concert, html=html, limit=1)
    assert [card["stored"] for card in read(html).cards] == ["same"]
    assert "the first 1 of 2 pairs" in html.read_text()
    assert library.decide(saved(read(html), tmp_path / "saved.csv", [""]))["taken_back"] == 1


def test_a_file_that_is_gone_or_replaced_has_no_clip(tmp_path):
    gone, replaced = (write(tmp_path / f"{name}.wav", song(work, 15)) for name, work in [("gone", 1), ("replaced", 2)])
    library = csi.Library(tmp_path / "library")
    library.index([gone, replaced])
    query = gone.rename(tmp_path / "query.wav")
    write(replaced, song(3, 16))
    library.query(query, html=tmp_path / "page.html")
    first, second = cards = read(tmp_path / "page.html").cards
    assert [list(map(bool, card["clips"])) for card in cards] == [[True, False]] * 2
    assert "the file is gone" in first["text"] and "has changed" in second["text"]


def test_silence_and_a_model_without_frames_or_verdicts_give_a_page(files, tmp_path):
    csi.compare(write(tmp_path / "silence.wav", np.zeros(5 * RATE)), files["alone"], "2dfm", html=tmp_path / "a.html")
    csi.compare(files["second"], files["again"], "2dfm", html=tmp_path / "b.html")
    [silent], [unjudged] = read(tmp_path / "a.html").cards, read(tmp_path / "b.html").cards
    assert "No match" in silent["text"] and list(map(bool, silent["clips"])) == [False, True]
    assert "No verdict" in unjudged["text"] and all(unjudged["clips"])


def test_many_pairs_need_a_limit_which_keeps_the_matches(library, files, tmp_path, monkeypatch):
    monkeypatch.setattr("csi.library.review.page.MOST_PAIRS", 3)
    html, queries = tmp_path / "page.html", [files["first"], files["again"]]
    with pytest.raises(CsiError, match=r"gives 4 pairs.*--limit"):
        library.query(queries, 2, html=html)
    with pytest.raises(CsiError, match=r"has 5 tracks.*--limit"):
        library.groups(html=html)
    assert not html.exists()
    assert len(library.query(queries, 3, html=html, limit=2)) == 6
    assert ["Rank 2" in card["text"] and "A version" in card["text"] for card in read(html).cards] == [True, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"html": "page.txt"}, "must end in .html"),
        ({"html": "mine.html"}, "is no review page.*--force"),
        ({"html": "mine.html/page.html"}, "is a file and no folder"),
        ({"html": ""}, "name is empty"),
        ({"html": "page.html", "limit": 0}, "at least 1"),
        ({"limit": 5}, "--html"),
    ],
)
def test_mistakes_are_named_before_any_work(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.html").write_text("<!DOCTYPE html>\n<p>Mine")
    with pytest.raises(CsiError, match=message):
        csi.Library("absent").groups(**options)


def test_force_replaces_a_page_of_the_users(library, tmp_path):
    (html := tmp_path / "mine.html").write_text("<p>Mine")
    library.groups(decided=True, html=html, force=True)
    assert "There is no pair to review" in html.read_text()


def test_times_keys_and_tempi_in_words():
    assert [clock(seconds) for seconds in (-1, 59.6, 754, 3_725)] == ["0:00", "1:00", "12:34", "1:02:05"]
    assert differences_in_words(-1, 0.92) == "B is 1 semitone lower and 8% slower."
    assert differences_in_words(0, 1.0) == "B is in the same key and at the same tempo."
