"""The review page in real browsers, from the command that writes it to the commands that obey what it saves."""

import csv
import json
import shutil

import numpy as np
import pytest
from browser import accessibility_faults, chromium, firefox, wait
from pages import SCRIPT, files_in, in_cover, read, small_library, start_of
from projects import Project
from songs import RATE, noise, song, write
from tunes import midi, sung, tune, wav
from visitors import CONTROL, PAGE_DOWN, RIGHT, Visitor

import csi
from csi.library.review.cards import Cards
from csi.library.review.page import Page
from csi.storage.tables import printable

pytestmark = pytest.mark.slow
VIEWS = "query", "hum", "setlist", "compare", "groups"
HEIGHT = 800


@pytest.fixture(scope="module")
def made(once):
    return once("review-library", small_library)


@pytest.fixture(scope="module")
def pages(once, made, starter):
    def build(folder):
        library, files = csi.Library(shutil.copytree(made / "library", folder / "library")), files_in(made)
        write(folder / "inbox/a/tape.wav", song(1, 40, -2, 0.9, aimless=True))
        write(folder / "inbox/b/tape.wav", song(12, 20))
        write(folder / "inbox/silent.wav", np.zeros(5 * RATE))
        (folder / "inbox/broken.mp3").write_text("no audio")
        library.query(folder / "inbox", 4, on_error=id, html=folder / "query.html")
        library.setlist(made / "concert.wav", html=folder / "setlist.html")
        library.groups(html=folder / "groups.html")

        cover = song(1, 50, 2, aimless=True)
        swapped = write(folder / "swapped.wav", np.concatenate([cover[27 * RATE :], noise(0, 6), cover[: 23 * RATE]]))
        found = csi.compare(files["master"], swapped, starter, html=folder / "compare.html")
        (folder / "compared.json").write_text(json.dumps(found))

        (tunes := csi.Library(folder / "tunes")).index([midi(folder / f"{n}.mid", tune(n, 36)) for n in range(2)])
        hums = wav(folder / "hum.wav", sung(tune(0), 3, 8, -7)), wav(folder / "breath.wav", noise(0, 8) / 10)
        tunes.query(hums, hum=True, html=folder / "hum.html")

    return once("review-pages", build)


@pytest.fixture
def library(made, tmp_path):
    return csi.Library(shutil.copytree(made / "library", tmp_path / "library"))


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(downloads):
    with chromium(downloads) as driver:
        driver.set_script_timeout(120)
        yield driver


@pytest.fixture(params=[1280, 390])
def visitor(request, browser, downloads):
    size = {"width": request.param, "height": HEIGHT, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    yield Visitor(browser, downloads)
    for file in downloads.iterdir():
        file.unlink()
    assert browser.get_log("browser") == []  # no error, and nothing that its Content-Security-Policy refused


wide = pytest.mark.parametrize("visitor", [1280], indirect=True)


def listens_decides_reloads_and_saves(visitor, pages, made, library):
    visitor.open(pages / "query.html")
    number = int(visitor.card_with("=1+1", "Version").removeprefix("#pair-"))
    card = read(pages / "query.html").cards[number - 1]
    visitor.click(f"#pair-{number} .hear")
    visitor.hears("A")
    visitor.press(RIGHT * 3)
    visitor.press("x")
    visitor.hears("B")
    left, entered = visitor.player("A", "currentTime"), visitor.player("B", "played.start(0)")
    tape, cover = map(start_of, card["clips"], [pages / "inbox/a/tape.wav", files_in(made)["cover"]])
    assert left > 9 and cover + entered == pytest.approx(in_cover(0.9 * (tape + left)), abs=1)
    visitor.press(" ")
    assert visitor.player("B", "paused")

    assert visitor.text("#unsaved") == "Nothing to save."
    visitor.press("d")
    visitor.click("#query-2 [value=same]")
    expected = [{number: "different", 5: "same"}.get(each, "") for each in range(1, 9)]
    assert visitor.decisions() == expected
    visitor.driver.refresh()
    assert visitor.decisions() == expected
    assert visitor.texts("#count, #unsaved, #next") == ["2 of 8 decided.", "2 unsaved changes."]

    visitor.press("s", held=CONTROL)
    counts = library.decide(visitor.downloaded())
    assert (counts["same"], counts["different"]) == (1, 1)
    visitor.driver.refresh()
    assert visitor.texts("#next code, #unsaved") == ["csi decide library ~/Downloads/query-decisions.csv", "All saved."]


def test_listening_deciding_reloading_and_saving(visitor, pages, made, library):
    listens_decides_reloads_and_saves(visitor, pages, made, library)


def test_the_same_in_firefox(pages, made, library, tmp_path_factory):
    downloads = tmp_path_factory.mktemp("firefox-downloads")
    with firefox(downloads, tmp_path_factory.mktemp("firefox")) as driver:
        listens_decides_reloads_and_saves(Visitor(driver, downloads), pages, made, library)


@pytest.mark.parametrize("view", VIEWS)
def test_each_view_asks_and_answers_fits_and_is_accessible(visitor, pages, view):
    visitor.open(pages / f"{view}.html")
    assert visitor.text("h1").endswith("?") and visitor.driver.title == visitor.text("h1")
    assert visitor.each(".answer", "it.getBoundingClientRect().bottom")[0] < HEIGHT / 3
    assert "A score runs from 0 to 1" in visitor.text("header") and not visitor.each("img", "1")
    visitor.click(".decision [value=different]")
    visitor.save()
    visitor.ask("document.querySelectorAll('details').forEach((it) => (it.open = true))")
    assert visitor.ask("document.documentElement.scrollWidth <= document.documentElement.clientWidth")
    sticks_out = "it.getBoundingClientRect().right > it.closest('article').getBoundingClientRect().right"
    assert not any(visitor.each("article :is(button, input, text, .verdict)", sticks_out))
    for scheme in ("dark", "light") if visitor.ask("innerWidth") > 1000 else ("light", "dark"):  # each ends in one
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        visitor.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        red = visitor.ask("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
        assert (red > 128) == (scheme == "light")
    assert accessibility_faults(visitor.driver) == []


@wide
def test_the_accessibility_check_can_fail(visitor, pages):
    visitor.open(pages / "compare.html").ask("document.querySelector('.player input').removeAttribute('aria-label')")
    assert [fault[:2] for fault in accessibility_faults(visitor.driver)] == [("label", "critical")]


def test_every_query_has_a_heading_and_a_verdict_that_follows_the_decisions(visitor, pages):
    visitor.open(pages / "query.html")
    assert visitor.text(".answer").startswith("1 has a match, and 1 has none. 2 could not be searched.")
    headings = ["a/tape.wav 3 matches", "b/tape.wav No match", "broken.mp3 Not searched", "silent.wav Not searched"]
    assert visitor.texts("section h2") == headings
    assert "could not be read: damaged" in visitor.text("#query-3") and "It is silent" in visitor.text("#query-4")
    assert len(visitor.texts("#query-1 article")) == 3 and not visitor.texts("#stale")
    visitor.click("#query-1 summary")
    assert visitor.texts("#query-1 h3 .verdict") == ["Version of the song"] * 3 + ["No match"]

    visitor.click("#pair-1 [value=different]")
    visitor.click("#pair-5 [value=same]")
    assert visitor.texts("h2 .verdict")[:2] == visitor.texts(".overview .verdict")[:2] == ["2 matches", "1 match"]
    assert visitor.texts("#pair-1 .verdict, #pair-5 .verdict") == ["You said: different", "You said: same song"]
    assert visitor.texts("#stale")
    visitor.click('#pair-1 [value=""]')
    assert visitor.text("#pair-1 .verdict") == "Version of the song"


def test_a_hum_names_its_colours_and_plays(visitor, pages):
    visitor.open(pages / "hum.html").click("summary:not(.help *)")
    assert visitor.texts("#pair-1 figcaption span") == ["Orange: the hum's pitch", "Blue: the tune's notes"]
    match, other = visitor.texts(".finding")
    assert "semitones" in match and "No match" in other
    assert not [word for word in ("semitone", "key", "tempo", "faster", "slower") if word in other]
    assert "No tune was heard" in visitor.text("#query-2")
    visitor.click("#pair-1 .hear")
    visitor.hears("A")
    visitor.press("x")
    visitor.hears("B")
    assert 0 < visitor.each("#pair-1 .dot", "parseFloat(it.getAttribute('cx'))")[0] < 100


def test_a_set_list_shows_the_whole_recording(visitor, pages):
    visitor.open(pages / "setlist.html")
    assert visitor.text(".answer").startswith("2 songs were recognised. The recording lasts 1:40, and 0:")
    assert visitor.texts("article .title") == ["Alone", "Not recognised", "Second"]
    widths = visitor.each(".timeline a rect", "it.getBoundingClientRect().width / it.closest('nav').offsetWidth")
    assert widths == pytest.approx([0.3, 0.4, 0.3], abs=0.04) and visitor.text(".timeline .last") == "1:40"

    visitor.click(".timeline a.gap")
    visitor.press(" ")
    visitor.hears("A")
    assert visitor.player("A", "duration") == pytest.approx(40, abs=4)
    visitor.press("d")  # there is nothing to decide here
    assert visitor.decisions() == ["", ""]
    visitor.press("d")
    assert visitor.each(".timeline a", "it.classList[0]") == ["song", "gap", "rejected"]


def test_a_rejected_row_stays_and_can_be_taken_back(visitor, made, library, once, tmp_path):
    def reject(folder):
        row = f"{made}/concert.wav@70-100,{files_in(made)['again']},different"
        (folder / "no.csv").write_text(f"a,b,decision\n{row}\n")
        library.decide(folder / "no.csv")
        library.setlist(made / "concert.wav", html=folder / "setlist.html")
        shutil.copytree(tmp_path / "library", folder / "library")

    folder = once("review-rejected", reject)
    library = csi.Library(shutil.copytree(folder / "library", tmp_path / "rejected"))
    visitor.open(folder / "setlist.html")
    assert visitor.texts("article .title") == ["Alone", "Not recognised", "music/again.flac"]
    assert visitor.text("#pair-2 .verdict") == "Decided: different"
    visitor.click('#pair-2 [value=""]')
    assert visitor.text("#pair-2 .verdict") == "Version of the song"
    assert library.decide(visitor.save())["taken_back"] == 1 and not library.decisions()


def test_each_passage_is_listed_and_plays_from_the_list_and_the_picture(visitor, pages):
    passages = json.loads((pages / "compared.json").read_text())["passages"]
    visitor.open(pages / "compare.html")
    assert len(passages) == 2 and "match in 2 passages" in visitor.text(".answer")
    assert visitor.texts(".passages button") == [
        "{} A 0:{:02.0f} to 0:{:02.0f} B 0:{:02.0f} to 0:{:02.0f}".format(number, *each.values())
        for number, each in enumerate(passages, 1)
    ]
    assert visitor.texts(".across text")[:3] == visitor.texts(".up text")[:3] == ["0:00", "0:10", "0:20"]
    for place, at in (".passages", 0), ("figure", 1), ("figure", 0), (".passages", 1):
        visitor.click(f'{place} :is(button, .badge)[data-passage="{at}"]')
        visitor.hears("A")
        assert visitor.each(".passages button", "it.ariaPressed") == [str(at == each).lower() for each in range(2)]
        assert passages[at]["a_start"] - 3 < int(visitor.text(".time")[2:]) < passages[at]["a_end"]


def test_groups_name_their_best_copies_and_filter_to_the_undecided(visitor, pages):
    visitor.open(pages / "groups.html")
    assert visitor.text(".answer").startswith("5 of 6 tracks are in 2 groups, and 1 stands alone.")
    best, other = visitor.texts(".recordings ul:has(.best) li")
    assert best == "masters/again.flac Master FLAC, lossless, 0:50 Best of 2 copies"
    assert SCRIPT in other and "MP3, " in other and "kbit/s" in other
    assert "music/again.flac" in visitor.text(".recordings") and visitor.texts(".alone li") == ["alone.flac"]

    total = len(visitor.decisions())
    visitor.click("#pair-1 .finding")
    visitor.press("s" * (total - 1))
    visitor.click("#filter", by="touch")
    wait(lambda: visitor.each("article", "it.id") == [f"pair-{total}"])
    assert len(visitor.texts("section")) == 1
    visitor.click(f"#pair-{total} [value=same]")
    assert visitor.each("article", "it.id") == [f"pair-{total}"]  # it does not vanish under the hand
    visitor.click("#filter")
    assert len(visitor.texts("article")) == total


def test_a_contradiction_is_shown_as_it_is_made(visitor, made, library, tmp_path):
    files = files_in(made)
    rows = [("alone", "again", "different"), ("again", "master", "same"), ("alone", "master", "different")]
    lines = [f"{files[a]},{files[b]},{decision}" for a, b, decision in rows]
    (tmp_path / "typed.csv").write_text("\n".join(["a,b,decision", *lines]))
    library.decide(tmp_path / "typed.csv")
    library.groups(decided=True, html=tmp_path / "groups.html")
    visitor.open(tmp_path / "groups.html")
    assert visitor.decisions() == ["same", "different", "different"] and not visitor.text("#contradiction")
    visitor.click("#pair-3 [value=same]")
    told = "Contradiction: pair 2 says different, but pair {} and pair {} make them the same song."
    assert visitor.text("#contradiction").startswith((told.format(1, 3), told.format(3, 1)))
    assert len(visitor.texts(".trouble")) == 3
    visitor.click("#contradiction a")
    visitor.press("s")
    assert not visitor.text("#contradiction, .trouble")
    assert library.decide(visitor.save())["reversed"] == 2


def test_keys_act_on_what_the_reader_is_looking_at(visitor, pages):
    visitor.open(pages / "query.html").click("#pair-1 .finding")
    visitor.press("j")
    visitor.click("#pair-2 [value=same]", times=2)
    assert visitor.decisions()[:3] == ["", "same", ""]

    # U undoes the wrong D, and leaves the next pair's decision alone.
    visitor.press("kdu")
    assert visitor.decisions()[:3] == ["", "same", ""] and visitor.each(".current", "it.id") == ["pair-1"]
    assert visitor.text("#said") == "Undid “different” on pair 1. It is “undecided” again."
    visitor.click("#undo")
    assert not any(visitor.decisions()) and visitor.each("#undo", "it.disabled") == [True]

    # After PageDown, D decides a pair that is in view.
    visitor.click("#pair-1 .finding")
    visitor.press(PAGE_DOWN)
    wait(lambda: visitor.each("#pair-1", f"it.getBoundingClientRect().bottom < {HEIGHT / 2}") == [True])
    wait(
        lambda: visitor.ask("new Promise((done) => { const y = scrollY; setTimeout(() => done(y === scrollY), 200) })")
    )
    [(seen, top, bottom)] = visitor.each(
        ".current", "[it.id, ...['top', 'bottom'].map((edge) => it.getBoundingClientRect()[edge])]"
    )
    visitor.press("d")
    assert [f"pair-{at + 1}" for at, each in enumerate(visitor.decisions()) if each] == [seen] != ["pair-1"]
    assert 0 < (top + bottom) / 2 < HEIGHT

    # After a click on Save, Space plays.
    file = visitor.save()
    visitor.press(" ")
    visitor.hears("A")
    assert list(visitor.downloads.iterdir()) == [file] == [visitor.downloaded()]


def test_the_limit_keeps_the_match_and_says_what_it_left_out(visitor, made, library, tmp_path):
    library.query(files_in(made)["alone"], 3, html=tmp_path / "query.html", limit=2)
    visitor.open(tmp_path / "query.html")
    assert visitor.text(".answer").startswith("Yes. It matches Alone.")
    assert "room for 2 of 3 pairs, and leaves out 1 non-match." in visitor.text(".notice")
    assert "The limit left out 1 candidate." in visitor.text("#query-1")


@wide
def test_two_rounds_of_the_guides_commands(visitor, made, library, tmp_path):
    project, files, html = Project(tmp_path), files_in(made), tmp_path / "review.html"

    def works():
        project.csi("groups", "library", "-o", "works.csv", "--html", "review.html")
        visitor.open(html, forgetting=False)
        return len({row["work"] for row in csv.DictReader((tmp_path / "works.csv").open(errors="replace"))})

    def stored():
        return project.csi("decide", "library", visitor.save(), "--json")

    assert works() == 3
    visitor.open(html).click(f"{visitor.card_with('Second', 'again.flac', 'Version')} [value=different]")
    assert '"different": 1' in stored()
    assert works() == 4
    assert visitor.text("#unsaved") == "Nothing to save." and not visitor.texts("#next")
    card = visitor.card_with("Decided: different")
    visitor.click(f'{card} [value=""]')
    assert '"taken_back": 1' in stored()  # though the first file is still among the downloads

    # A colleague's word is shown over an older choice, until the reader has chosen again.
    visitor.click(f"{card} [value=different]")
    (tmp_path / "typed.csv").write_text(f"a,b,decision\n{printable(str(files['second']))},{files['again']},same\n")
    library.decide(tmp_path / "typed.csv")
    library.groups(decided=True, html=html)
    visitor.open(html, forgetting=False)
    assert visitor.decisions() == ["same"] and "since been told “same song”" in visitor.text(".trouble")
    visitor.click("[value=different]")
    assert library.decide(visitor.save())["reversed"] == 1


@wide
def test_a_page_of_200_pairs_follows_its_reader_and_loads_no_sound_unasked(visitor, made, library, once, monkeypatch):
    def build(folder):
        add, make, by_rank = Page.add, Cards.of, {}
        monkeypatch.setattr(Page, "add", lambda page, pairs: add(page, [*pairs] * 100))
        monkeypatch.setattr(
            Cards, "of", lambda own, pair: by_rank.get(pair.rank) or by_rank.setdefault(pair.rank, make(own, pair))
        )
        library.query(files_in(made)["cover"], 2, exclude_self=True, html=folder / "long.html")

    visitor.open(once("review-long", build) / "long.html")
    assert len(visitor.texts("article")) == 200
    visitor.ask("scrollTo(0, document.body.scrollHeight / 2)")
    wait(lambda: visitor.each(".current", "90 < it.id.slice(5) && it.id.slice(5) < 110") == [True])
    assert visitor.ask("[...document.querySelectorAll('audio')].map((it) => it.src)") == ["", ""]
