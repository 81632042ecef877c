"""The review page in a real browser, from the command that writes it to the commands that obey what it saves."""

import csv
import json

import pytest
from browser import chromium
from pages import SCRIPT, in_cover, read, small_library, start_of
from projects import Project
from songs import song, write
from tunes import midi, sung, tune, wav

import csi

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def browser(downloads):
    with chromium(downloads) as driver:
        yield driver


class Reader:
    """A person at the page."""

    def __init__(self, driver, page):
        self.driver = driver
        driver.get(page.as_uri())

    def press(self, keys, held=""):
        from selenium.webdriver import ActionChains

        chain = ActionChains(self.driver)
        (chain.key_down(held).send_keys(keys).key_up(held) if held else chain.send_keys(keys)).perform()

    def find(self, selector):
        return self.driver.find_elements("css selector", selector)

    def ask(self, expression):
        return self.driver.execute_script(f"return {expression}")

    def wait(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait

        return WebDriverWait(self.driver, 30, 0.05).until(lambda _: condition())

    def hears(self, letter):
        """Waits until this clip alone has played for a moment."""
        start = self.ask(f"{letter}.currentTime")
        self.wait(lambda: self.ask(f"{letter}.currentTime > {start} + 0.3 && {letter}.webkitAudioDecodedByteCount"))
        assert self.ask("[A.paused, B.paused]") == [letter != "A", letter != "B"]

    def go_to(self, number):
        self.press("k" * len(self.find("article")) + "j" * number)

    def decisions(self):
        pressed = "(card) => card.querySelector('.decision [aria-pressed=true]')?.value ?? ''"
        return self.ask(f"[...document.querySelectorAll('article')].map({pressed})")

    def downloaded(self, file, folder):
        self.wait(lambda: file.exists() and file.stat().st_size and not [*file.parent.glob("*.crdownload")])
        return file.rename(folder / file.name)


def works(rows):
    return {frozenset(row["path"] for row in rows if row["work"] == each["work"]) for each in rows}


def test_listening_deciding_and_saving(browser, downloads, tmp_path):
    from selenium.webdriver import Keys

    library, files = small_library(tmp_path)
    project, paths = Project(tmp_path), {name: str(file) for name, file in files.items()}
    project.csi("groups", "library", "--html", "groups.html", "-o", "works.csv")
    assert "'=1+1" in [row["title"] for row in csv.DictReader((tmp_path / "works.csv").open())]
    cards = read(tmp_path / "groups.html").cards
    [ours], [theirs] = (
        [n for n, card in enumerate(cards) if "Grouped" in card["text"] and title in card["text"]]
        for title in ("=1+1", "Second")
    )

    reader = Reader(browser, tmp_path / "groups.html")
    assert [title.text for title in reader.find(f"#pair-{ours + 1} .title")] == [SCRIPT, "=1+1"]
    assert browser.title == "Groups of library · csi" and not reader.find("img")

    # Both clips play, and a switch goes on from the same place in the song.
    reader.go_to(ours)
    reader.press(" ")
    reader.hears("A")
    reader.press(Keys.RIGHT * 4)
    reader.press("x")
    reader.hears("B")
    left, entered = reader.ask("[A.currentTime, B.played.start(0)]")
    first, cover = map(start_of, cards[ours]["clips"], [files["first"], files["cover"]])
    assert left > 12 and cover + entered == pytest.approx(in_cover(first + left), abs=1)
    reader.find(f"#pair-{ours + 1} .switch")[0].click()
    reader.hears("A")
    reader.press(" ")
    assert reader.ask("A.paused && B.paused")

    # Decisions by keyboard and by mouse outlast a reload.
    reader.press("d")
    reader.find(f"#pair-{theirs + 1} [value=same]")[0].click()
    expected = [{ours: "different", theirs: "same"}.get(number, "") for number in range(len(cards))]
    assert reader.decisions() == expected
    browser.refresh()
    assert reader.decisions() == expected
    assert reader.find("#count")[0].text == f"2 of {len(cards)} decided"
    reader.press("s", held=Keys.CONTROL)
    file = reader.downloaded(downloads / "groups-decisions.csv", tmp_path)

    # Another page has its own, though it shows one of these pairs.
    library.query(files["cover"], 4, exclude_self=True, html=tmp_path / "query.html")
    other = Reader(browser, tmp_path / "query.html")
    assert other.decisions() == [""] * 4
    alone = next(n for n, card in enumerate(read(tmp_path / "query.html").cards) if "Alone" in card["text"])
    other.go_to(alone)
    other.press("s")
    other.find("#save")[0].click()
    library.decide(other.downloaded(downloads / "query-decisions.csv", tmp_path))

    counts = json.loads(project.csi("decide", "library", file, "--json"))
    assert (counts["same"], counts["different"], counts["decisions"]) == (1, 1, 3)
    expected = [["first"], ["cover", "alone"], ["second", "again"]]
    assert works(library.groups(html=tmp_path / "groups.html")) == {
        frozenset(map(paths.get, each)) for each in expected
    }
    hits = {row["path"]: (row["match"], row["decided"]) for row in library.query(files["cover"])}
    assert (hits[paths["first"]], hits[paths["alone"]]) == ((False, "different"), (True, "same"))

    # A new page shows what the library holds, and can take it back.
    reader = Reader(browser, tmp_path / "groups.html")
    assert sorted(reader.decisions()[-3:]) == ["different", "same", "same"]
    reader.go_to(reader.decisions().index("different"))
    reader.press("u")
    reader.find("#save")[0].click()
    assert library.decide(reader.downloaded(downloads / "groups-decisions.csv", tmp_path))["taken_back"] == 1
    assert {row["path"]: row["match"] for row in library.query(files["cover"])}[paths["first"]]

    # It fits a telephone, and has a dark look.
    size = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    inside = "(each) => each.getBoundingClientRect().right < each.closest('article').getBoundingClientRect().right - 8"
    assert reader.ask(f"[...document.querySelectorAll('article :is(button, input, svg, summary)')].every({inside})")
    assert reader.ask("document.documentElement.scrollWidth") <= 360
    light = reader.ask("getComputedStyle(document.body).backgroundColor")
    dark = {"features": [{"name": "prefers-color-scheme", "value": "dark"}]}
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", dark)
    assert reader.ask("getComputedStyle(document.body).backgroundColor") != light

    # A key does not decide a pair that has been scrolled out of sight.
    before = reader.decisions()
    browser.execute_script("document.querySelector('article').focus(); scrollTo(0, 1e6)")
    reader.press("d")
    assert reader.decisions() == before
    assert browser.get_log("browser") == []  # no error, and nothing that its Content-Security-Policy refused


def test_rounds_of_deciding_and_undoing_lose_nothing(browser, downloads, tmp_path):
    (library := csi.Library(tmp_path / "library", "2dfm")).index(
        [write(tmp_path / f"{work}.wav", song(work, 6)) for work in range(4)]
    )
    query, page = write(tmp_path / "query.wav", song(9, 6)), tmp_path / "rounds.html"

    def written():
        library.query(query, html=page)
        return Reader(browser, page)

    def stored(reader):
        reader.find("#save")[0].click()
        return library.decide(reader.downloaded(downloads / "rounds-decisions.csv", tmp_path))

    reader = written()
    for keys, decision in [("dddd", "different"), ("ujujuju", "")] * 2 + [("dddd", "different")]:
        reader.press(keys)
        reader = written()
        assert reader.decisions() == [decision] * 4  # not saved yet
        assert stored(reader)["decisions"] == (4 if decision else 0)
        reader = written()
        assert reader.decisions() == [decision] * 4
        assert not reader.find("#save")[0].is_enabled()

    # A colleague's correction is shown over an older choice, until the reader has chosen again.
    reader.press("u")
    (tmp_path / "typed.csv").write_text(f"a,b,decision\nquery.wav,{library.query(query)[0]['path']},same\n")
    library.decide(tmp_path / "typed.csv")
    reader = written()
    assert reader.decisions()[0] == "same"
    assert 'since been told "same"' in reader.find("#pair-1 .overtaken")[0].text
    assert stored(reader)["outdated"] == 1
    reader.press("d")
    assert stored(reader)["reversed"] == 1
    assert browser.get_log("browser") == []


def test_a_hum_and_its_notes_play(browser, tmp_path):
    (library := csi.Library(tmp_path / "library")).index(midi(tmp_path / "tune.mid", tune(0)))
    library.query(wav(tmp_path / "hum.wav", sung(tune(0), 5, 8, -7)), hum=True, html=tmp_path / "hum.html")
    reader = Reader(browser, tmp_path / "hum.html")
    reader.press(" ")
    reader.hears("A")
    reader.press("x")
    reader.hears("B")
    assert 0 < float(reader.find("circle")[0].get_attribute("cx")) < 100 and len(reader.find(".note")) > 10
    assert browser.get_log("browser") == []
