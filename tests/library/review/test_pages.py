import shutil

import numpy as np
import pytest
from pages import SCRIPT, files_in, in_cover, read, saved, small_library, start_of
from projects import Project
from songs import RATE, noise, song, write
from sounds import talk

import csi
from csi.channels.alignment import Alignment
from csi.channels.fusion import Evidence, Match
from csi.channels.lyrics.words import Line
from csi.channels.query import Query
from csi.errors import CsiError


@pytest.fixture(scope="module")
def made(once):
    return once("review-library", small_library)


@pytest.fixture
def files(made):
    return files_in(made)


@pytest.fixture
def library(made, tmp_path):
    return csi.Library(shutil.copytree(made / "library", tmp_path / "library"))


def test_the_clips_hold_one_passage_and_the_route_keeps_its_place(files, tmp_path, starter):
    csi.compare(files["first"], files["cover"], starter, html=tmp_path / "page.html")
    page = read(tmp_path / "page.html")
    [card] = page.cards
    starts = [start_of(clip, files[name]) for clip, name in zip(card["clips"], ["first", "cover"], strict=True)]
    first, cover = (np.array(card["route"]) + starts).T
    assert first[-1] - first[0] == pytest.approx(24, abs=0.1)
    assert cover == pytest.approx(in_cover(first), abs=1)
    for words in "Version of the song", "B is 2 semitones higher", SCRIPT, "=1+1", "Émile & {{ 1 }}", "<b>it's":
        assert words in card["text"]
    assert "img" not in page.tags


def test_a_copy_is_heard_where_its_music_is(tmp_path, starter):
    samples = np.concatenate([song(1, 15, aimless=True), noise(0, 35)])
    csi.compare(
        write(tmp_path / "a.wav", samples), write(tmp_path / "b.wav", samples / 2), starter, html=tmp_path / "a.html"
    )
    [card] = read(tmp_path / "a.html").cards
    start = card["passages"][card["passage"]]["starts"][0]
    assert "Same recording" in card["text"] and start < 3 and start + card["route"][-1][0] == pytest.approx(15, abs=3)


def test_a_card_names_the_words_as_its_evidence_and_shows_the_shared_lines(tmp_path, starter, monkeypatch):
    class Words(Alignment):
        def lines(self):
            return [(Line(61, 64, SCRIPT), Line(None, None, "שלום עולם"))]

    words = Match([Evidence(1e-9, 0, Words(), kind="words")])
    monkeypatch.setattr(Query, "matches", lambda *_: {0: words})
    a, b = (write(tmp_path / f"{work}.wav", song(work, 6)) for work in range(2))
    csi.compare(a, b, starter, html=tmp_path / "page.html")
    page = read(tmp_path / "page.html")
    assert "That rests on the words alone." in page.text and f"1:01 {SCRIPT} שלום עולם" in page.text
    assert all(page.cards[0]["clips"]) and "img" not in page.tags


def test_a_query_shows_its_rows_and_its_decisions_come_back(library, files, tmp_path):
    html = tmp_path / "page.html"
    rows = library.query(files["second"], 3, html=html)
    assert rows == library.query(files["second"], 3)
    itself, again, other = (page := read(html)).cards
    assert (itself["keys"], again["stored"]) == ([], "")
    assert "Same recording" in itself["text"] and "No match" in other["text"] and "Anon" in other["text"]

    counts = library.decide(saved(page, tmp_path / "saved.csv", ["", "different"]))
    assert counts["different"] == 1
    [decided] = library.decisions()
    assert {decided["a"], decided["b"]} == {str(files["second"]), str(files["again"])}
    library.groups(decided=True, html=html)
    [card] = read(html).cards
    assert card["stored"] == "different" and card["finding"]["words"] == "Version of the song"
    assert read(html).page["id"] == page.page["id"]


def test_a_saved_table_is_read_with_its_header_in_words_and_a_fence_around_it(library, made, tmp_path):
    library.query(made / "concert.wav", 1, html=tmp_path / "page.html")
    table = saved(read(tmp_path / "page.html"), tmp_path / "saved.csv", ["different"])
    header, rows = table.read_text().split("\n", 1)
    table.write_text(f"```csv\n{header.replace('_', ' ').title()}\n{rows}```\n")
    assert library.decide(table)["different"] == 1  # only its identity leads to the concert


def test_a_set_lists_decisions_hold_for_their_passages_alone(library, made, files, tmp_path):
    html, concert = tmp_path / "page.html", made / "concert.wav"
    rows = library.setlist(concert, html=html)
    page = read(html)
    assert [row["title"] for row in rows] == ["Alone", "Second"] and len(page.cards) == 2
    in_concert, in_track = map(start_of, page.cards[1]["clips"], [concert, files["second"]])
    assert in_concert - 70 == pytest.approx(in_track, abs=0.3)
    [gap] = page.gaps
    assert start_of(gap["clips"][0], concert) == pytest.approx(rows[0]["query_end"], abs=0.1)

    # A row that the limit leaves out is named, and is no gap.
    library.decide(saved(page, tmp_path / "saved.csv", ["same", "same"]))
    assert len({row["work"] for row in library.groups(decided=True)}) == 2
    library.setlist(concert, html=html, limit=1)
    page = read(html)
    assert [card["stored"] for card in page.cards] == ["same"] and len(page.gaps) == 1
    assert "room for 1 of 2 pairs, and leaves out 1 match." in page.text and "Second, 1:" in page.text
    assert library.decide(saved(page, tmp_path / "saved.csv", [""]))["taken_back"] == 1


def test_a_rejected_song_does_not_return_as_another_version_but_another_song_may(library, made, files, tmp_path):
    def titles_without(name):
        (tmp_path / "no.csv").write_text(f"a,b,decision\n{made}/concert.wav@70-100,{files[name]},different\n")
        library.decide(tmp_path / "no.csv")
        return [row["title"] for row in library.setlist(made / "concert.wav")]

    assert titles_without("master") == ["Alone", "Second"]
    assert titles_without("again") == ["Alone"]


def test_a_track_is_told_from_a_namesake_that_is_not_in_the_page(library, files, tmp_path):
    library.query(files["again"], 1, html=tmp_path / "page.html")
    assert [card["title"] for card in read(tmp_path / "page.html").cards] == ["music/again.flac"]


def test_a_talk_is_searched_for_copies_and_says_so(library, tmp_path):
    library.query(write(tmp_path / "talk.wav", talk(20, 20)), html=tmp_path / "page.html")
    text = read(tmp_path / "page.html").text
    assert "talk.wav No match No music was heard in it, and no copy" in text and "searched" not in text


def test_a_query_that_cannot_be_read_gets_a_page_but_replaces_none(library, files, tmp_path):
    (broken := tmp_path / "broken.mp3").write_text("no audio")
    html = tmp_path / "page.html"
    library.query(broken, on_error=id, html=html)
    assert "It could not be read: damaged" in read(html).text and tmp_path.name not in html.read_text()
    library.query([files["alone"]] * 2, 1, html=html)
    library.query(broken, on_error=id, html=html)
    assert [card["title"] for card in read(html).cards] == ["Alone"]


def test_groups_replaces_its_own_table_unless_that_was_edited(library, tmp_path):
    project, command = Project(tmp_path), ["groups", "library", "--decided", "-o", "works.csv"]
    project.csi(*command)
    project.csi(*command)
    (tmp_path / "works.csv").write_text("track,work,path\na,mine,a.wav\n")
    assert "is not as csi wrote it" in project.csi(*command, fails=True)
    assert "mine" in (tmp_path / "works.csv").read_text()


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
    assert "No match was found. No music was heard in silence.wav." in read(tmp_path / "a.html").text
    assert "No music" not in read(tmp_path / "b.html").text
    assert "No verdict" in unjudged["text"] and all(unjudged["clips"])


def test_many_pairs_need_a_limit_which_keeps_the_matches(library, files, tmp_path, monkeypatch):
    monkeypatch.setattr("csi.library.review.page.MOST_PAIRS", 3)
    html, queries = tmp_path / "page.html", [files["first"], files["again"]]
    with pytest.raises(CsiError, match=r"gives 4 pairs.*--limit"):
        library.query(queries, 2, html=html)
    with pytest.raises(CsiError, match=r"has 6 tracks.*--limit"):
        library.groups(html=html)
    assert not html.exists()
    assert len(library.query(queries, 3, html=html, limit=2)) == 6
    page = read(html)
    assert [card["title"] for card in page.cards] == ["Master", "Second"]  # before the queries' own files
    assert "leaves out 3 matches and 1 non-match." in page.text and "Matches among them: music/again.flac." in page.text

    # A match that has been decided on is still the answer.
    library.decide(saved(page, tmp_path / "saved.csv", ["", "same"]))
    library.query(files["again"], 3, exclude_self=True, html=html, limit=1)
    assert [(card["title"], card["stored"]) for card in read(html).cards] == [("Second", "same")]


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
    assert "There is no track to group" in read(html).text
