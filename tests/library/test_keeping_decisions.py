"""No decision is lost, revived or bound to other audio, whatever becomes of pages, tables and files."""

import csv
import io
import random
import shutil
import sqlite3
import uuid
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np
import pytest
from commands import as_json, command
from libraries import as_first_release, happened, tagged
from pages import read
from readers import Reader, page_logic
from restoring import indexed_once
from songs import RATE, song, write

import csi
from csi.channels import reading
from csi.cli import commands
from csi.library.review import cards

NAMES = "abcd"
TEMPLATE = cache(jinja2.Template)  # compiling it is most of writing a page


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(reading, "IN_PROCESS", 99)
    monkeypatch.setattr(cards, "clip", lambda *_: b"clip")
    monkeypatch.setattr(jinja2, "Template", TEMPLATE)


@pytest.fixture(scope="module")
def call():
    with page_logic() as call:
        yield call


@pytest.fixture
def ana(call):
    return Reader(call, uuid.uuid4().hex)


@pytest.fixture
def ben(call):
    return Reader(call, uuid.uuid4().hex)


@pytest.fixture(scope="module")
def restored(tmp_path_factory):
    tracks = {f"m/{name}.wav": song(number, 14) for number, name in enumerate(NAMES)}
    return indexed_once(tmp_path_factory, tracks | {"inbox/q.wav": song(9, 14)}, "2dfm")


@pytest.fixture
def library(restored, monkeypatch):
    return restored(monkeypatch)


def page(library):
    """Of one query against the tracks, in the order of their names."""
    library.query(next(Path("inbox").iterdir()), html="page.html")
    found = read(Path("page.html"))
    found.cards.sort(key=lambda card: card["names"])
    return found


def held(library):
    """What is listed between the query and each track."""
    said = {Path(row["b"]).stem: row["decision"] for row in library.decisions()}
    return [said.get(name, "") for name in NAMES]


def obeyed(library, query="inbox/q.wav"):
    return {Path(row["path"]).name: row["decided"] for row in library.query(query) if row["decided"]}


def typed(library, *rows, **options):
    Path("typed.csv").write_text("\n".join(["a,b,decision", *rows]))
    return happened(library.decide("typed.csv", **options))


def decided(reader, library, *decisions):
    """Their saved file, from a page that is written now."""
    reader.open(page(library))
    for number, decision in enumerate(decisions):
        if decision is not None:
            reader.decide(number, decision)
    return reader.save(Path(f"{uuid.uuid4().hex}.csv"))


class Act(NamedTuple):
    number: int
    decision: str
    knew: frozenset  # the acts on its pair that its reader had seen or made


class Desk:
    """What a reader's page should hold."""

    def __init__(self, reader):
        self.reader, self.own, self.saved, self.base = reader, {}, set(), []

    def should_show(self, pair):
        (stored, standing), own = self.base[pair], self.own.get(pair)
        return own.decision if own and standing <= own.knew else stored


@pytest.mark.parametrize("seed", range(4))
def test_two_readers_lose_and_revive_nothing(library, ana, ben, seed):
    chance, desks, files = random.Random(seed), [Desk(ana), Desk(ben)], []
    truth, spent = [("", frozenset())] * len(NAMES), set()  # each pair's decision and its acts; acts that were stored

    def rewrite(desk):
        desk.reader.open(page(library))
        desk.base, desk.own = list(truth), {pair: act for pair, act in desk.own.items() if act.number not in spent}
        desk.saved &= desk.own.keys()

    def decide(desk, number):
        pair, decision = chance.randrange(2 + seed % 3), chance.choice(["same", "different", ""])
        (stored, standing), own = desk.base[pair], desk.own.get(pair)
        overtaken = bool(own and own.decision != stored and not standing <= own.knew)
        assert desk.reader.is_overtaken(pair) == overtaken
        if decision != desk.should_show(pair) or overtaken:
            desk.own[pair] = Act(number, decision, standing | (own.knew | {own.number} if own else set()))
            if decision == stored and pair not in desk.saved:  # nothing ever left the browser
                del desk.own[pair]
        desk.reader.decide(pair, decision)

    def save(desk):
        desk.saved |= desk.own.keys()
        files.append((desk.reader.save(Path(f"{len(files)}.csv")), dict(desk.own)))
        assert len(files[-1][0].read_text().splitlines()) == 1 + len(desk.own)

    def store(file, acts):
        refused = 0
        for pair, act in acts.items():
            decision, standing = truth[pair]
            if act.number in spent or (act.decision != decision and not standing <= act.knew):
                refused += act.decision != decision
            else:
                truth[pair] = act.decision, (standing - act.knew | {act.number}) if act.decision else frozenset()
                spent.add(act.number)
            spent.update(act.knew)
        assert library.decide(file)["outdated"] == refused
        assert held(library) == [decision for decision, _ in truth]

    for desk in desks:
        rewrite(desk)
    for number in range(150):
        desk, step = chance.choice(desks), chance.random()
        if step < 0.5:
            decide(desk, number)
        elif step < 0.65 or not files:
            save(desk)
        elif step < 0.9:
            store(*chance.choice(files[-2:] if step < 0.82 else files))
        else:
            rewrite(desk)
        assert desk.reader.sees() == list(map(desk.should_show, range(len(NAMES))))


def test_rounds_of_deciding_and_undoing_on_one_page(library, ana):
    four = ["same", "different", "different", "same"]
    for decisions in [four, [""] * 4] * 2:
        library.decide(decided(ana, library, *decisions))
        assert held(library) == ana.open(page(library)).sees() == decisions


def test_a_saved_file_spares_a_colleagues_correction_and_names_what_it_reverses(library, ana, ben, caplog):
    typed(library, "inbox/q.wav,m/a.wav,same", "inbox/q.wav,m/b.wav,same")
    untouched, clashing = decided(ana, library, None, None, "different"), decided(ana, library, None, "")
    assert library.decide(decided(ben, library, "different", "different"))["reversed"] == 2
    assert "a.wav were same, and are now different" in caplog.text
    assert happened(library.decide(untouched)) == {"decisions": 3, "different": 1}
    assert library.decide(clashing)["outdated"] == 1 and "a newer decision calls" in caplog.text
    assert held(library) == ["different", "different", "different", ""]
    assert as_json(f"decide library {clashing} --force")["taken_back"] == 1


def test_a_choice_outlasts_a_page_that_no_longer_shows_its_pair(library, ana):
    decided(ana, library, "same", "different", "different", "different")
    library.query("m/a.wav", 2, html="page.html")
    library.decide(ana.open(read(Path("page.html"))).save(Path("saved.csv")))
    assert held(library) == ["same", "different", "different", "different"]


def test_a_page_names_no_folder_that_it_can_spare_and_its_files_are_found_again(library, ana):
    here = Path.cwd()
    library.index(write(Path("private/live/a.wav"), song(7, 14)))
    saved = decided(ana, library, "same")
    text = Path("page.html").read_text() + saved.read_text()
    assert "live/a.wav" in text and "m/a.wav" in text
    assert not [word for word in (here.name, "private", "inbox", "m/b.wav") if word in text]
    library.decide(saved)
    paths = {row["path"] for row in library.groups(decided=True)}
    assert paths == {str(here / "inbox/q.wav"), str(here / "m/b.wav")}


def test_a_name_that_is_used_again_gets_no_decision_of_the_earlier_audio(library, ana, caplog):
    typed(library, "inbox/q.wav,m/b.wav,same")
    saved = decided(ana, library, "same")
    Path("listed.csv").write_text(command("list library --decisions"))
    for number, name in enumerate("ab", 20):
        shutil.copy(f"m/{name}.wav", f"first-{name}.wav")
        write(Path(f"m/{name}.wav"), song(number, 14))
    library.index("m")
    assert "b.wav holds another recording now" in caplog.text
    library.decide(saved)
    library.decide("listed.csv")
    assert typed(library, "inbox/q.wav,m/b.wav,same")["outdated"] == 1
    assert obeyed(library) == {} and [row["missing"] for row in library.decisions()] == [True, True]
    assert typed(library, "inbox/q.wav,m/b.wav,")["taken_back"] == 1
    library.index(["first-a.wav", "first-b.wav"])
    assert obeyed(library) == {"first-a.wav": "same"}


def test_all_is_carried_to_a_new_library_though_files_are_gone_or_encoded_again(library):
    typed(library, "inbox/q.wav,m/a.wav,same", "inbox/q.wav,m/b.wav,different", "inbox/q.wav,m/c.wav,same")
    Path("m/a.wav").rename("aside.wav")
    library.index("m", prune=True)
    Path("listed.csv").write_text(command("list library --decisions"))
    Path("m/b.wav").unlink()
    tagged(Path("m/other.mp3"), song(1, 14))
    (new := csi.Library("new", "2dfm")).index("m")
    assert happened(new.decide("listed.csv")) == {"decisions": 3, "same": 2, "different": 1}
    new.index("aside.wav")
    assert obeyed(new) == {"aside.wav": "same", "other.mp3": "different", "c.wav": "same"}


def test_a_missing_file_costs_a_typed_table_one_row(library, caplog):
    rows = "m/a.wav,m/gone.wav,same", "m/a.wav,m/b.wav,same"
    assert typed(library, *rows) == {"decisions": 1, "same": 1, "skipped": 1, "unknown": 1}
    assert "line 2: 'm/gone.wav' is no track" in caplog.text
    with pytest.raises(csi.CsiError, match=r"line 2: 'm/gone\.wav' is no track"):
        typed(library, rows[0])


@pytest.mark.parametrize(
    ("row", "status"),
    [("m/c.wav,m/d.wav,same,", 0), ("m/c.wav,m/bb.wav,same,", 1), ("m/a.wav,m/elsewhere.wav,same,True", 0)],
)
def test_only_a_name_that_the_library_never_had_fails_the_command(library, row, status):
    Path("m/c.wav").unlink()
    library.index("m", prune=True)
    Path("typed.csv").write_text(f"a,b,decision,missing\n{row}\nm/a.wav,m/b.wav,same,")
    assert commands.decide("library", "typed.csv", force=False, as_json=True) == status
    assert len(library.decisions()) == 1


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2), (2, 0, 1)])
def test_the_latest_list_wins_in_another_library(library, ana, order):
    def listed(number):
        Path(f"{number}.csv").write_text(command("list library --decisions"))

    typed(library, "inbox/q.wav,m/a.wav,same", "inbox/q.wav,m/b.wav,same")
    listed(0)
    library.decide(decided(ana, library, "different", ""))
    listed(1)
    typed(library, "inbox/q.wav,m/b.wav,different")
    listed(2)
    (new := csi.Library("new", "2dfm")).index("m")
    for number in order:
        new.decide(f"{number}.csv")
    assert held(new) == ["different", "different", "", ""]


@pytest.mark.parametrize("order", [("before", "after"), ("after", "before")])
def test_taking_back_is_carried_over_too(library, order):
    typed(library, "inbox/q.wav,m/a.wav,same", "inbox/q.wav,m/b.wav,same")
    Path("before.csv").write_text(command("list library --decisions"))
    typed(library, "inbox/q.wav,m/a.wav,")
    Path("after.csv").write_text(command("list library --decisions"))
    (new := csi.Library("new", "2dfm")).index("m")
    for name in order:
        new.decide(f"{name}.csv")
    assert held(new) == ["", "same", "", ""]
    new.decide("before.csv", force=True)
    new.decide("after.csv")
    Path("again.csv").write_text(command("list new --decisions"))
    (third := csi.Library("third", "2dfm")).index("m")
    third.decide("again.csv")
    assert held(new) == held(third) == ["same", "same", "", ""]


def test_an_empty_row_on_a_reused_name_spares_the_decision_on_the_renamed_file(library):
    typed(library, "m/a.wav,m/b.wav,same")
    Path("m/b.wav").rename("m/renamed.wav")
    write(Path("m/b.wav"), song(20, 14))
    library.index("m")
    assert typed(library, "m/a.wav,m/b.wav,") == {"decisions": 1, "unchanged": 1}
    assert typed(library, "m/a.wav,m/renamed.wav,") == {"taken_back": 1}


def test_a_table_may_name_an_album_that_a_cue_sheet_has_since_divided(library):
    typed(library, "m/a.wav,m/b.wav,same")
    for name in "ac":
        songs = "".join(f"TRACK 0{n + 1} AUDIO\nINDEX 01 00:0{7 * n}:00\n" for n in range(2))
        Path(f"m/{name}.cue").write_text(f'FILE "{name}.wav" WAVE\n{songs}')
    library.index("m")
    rows = "m/a.wav,m/b.wav,", "m/c.wav,m/b.wav,", "m/b.wav,m/d.wav,same"
    assert typed(library, *rows) == {"decisions": 1, "same": 1, "taken_back": 1, "skipped": 1}


def test_a_list_from_a_library_without_signatures_follows_a_recording_too(library):
    typed(library, "inbox/q.wav,m/a.wav,same")
    with closing(sqlite3.connect("library/library.sqlite")) as database:
        database.executescript("DELETE FROM changes; DELETE FROM signatures; DELETE FROM copies")
    CHANGES["trimmed"]()
    Path("listed.csv").write_text(command("list library --decisions"))
    (new := csi.Library("new", "2dfm")).index("m")
    new.decide("listed.csv")
    assert obeyed(new) == {"a.wav": "same"}


def test_a_listed_table_can_be_edited(library):
    typed(library, "inbox/q.wav,m/a.wav,same")
    [row] = csv.DictReader(io.StringIO(command("list library --decisions")))
    for edit, expected in [
        ({"decision": "different"}, ["different", "", "", ""]),
        ({"decision": ""}, ["", "", "", ""]),
        ({"b": "m/c.wav"}, ["", "", "same", ""]),
        ({}, ["", "", "same", ""]),
    ]:
        Path("edited.csv").write_text("\n".join([";".join(row), ";".join((row | edit).values())]))
        library.decide("edited.csv")
        assert held(library) == expected


CHANGES = {
    "normalised": lambda: write(Path("m/a.wav"), 0.5 * song(0, 14)),
    "trimmed": lambda: write(Path("m/a.wav"), song(0, 14)[round(1.3 * RATE) : -2 * RATE]),
    "converted": lambda: Path("m/a.wav").unlink() or tagged(Path("m/a.mp3"), song(0, 14)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_decision_follows_its_recording_and_can_be_taken_back(library, ana, change):
    typed(library, "inbox/q.wav,m/a.wav,same")
    file = CHANGES[change]()
    library.index("m", prune=True)
    assert obeyed(library) == {file.name: "same"} and ana.open(page(library)).sees()[0] == "same"
    assert [(row["b"], row["missing"]) for row in library.decisions()] == [(str(file.absolute()), False)]
    assert len(library.groups(decided=True)) == 2
    assert typed(library, f"inbox/q.wav,{file},different")["reversed"] == 1
    assert happened(library.decide(decided(ana, library, ""))) == {"taken_back": 1}


def test_a_page_from_before_a_file_was_encoded_again_still_binds(library, ana):
    saved = decided(ana, library, "same")
    CHANGES["trimmed"]()
    library.index("m")
    library.decide(saved)
    assert obeyed(library) == {"a.wav": "same"}


def test_a_copy_shares_decisions_unless_a_person_parts_them_and_a_cover_does_not(library, ana):
    library.index([tagged(Path("m/e.mp3"), song(0, 14)), write(Path("m/f.wav"), song(0, 14, 2))])
    typed(library, "inbox/q.wav,m/a.wav,same")
    Path("inbox/q.wav").unlink()
    query = tagged(Path("inbox/renamed.flac"), 0.6 * song(9, 14)[RATE:])
    assert obeyed(library, query) == {"a.wav": "same", "e.mp3": "same"}
    typed(library, "m/a.wav,m/e.mp3,different")
    assert obeyed(library, query) == {"a.wav": "same", "e.mp3": "different"}
    assert library.decide(decided(ana, library, ""))["taken_back"] == 1


def test_a_passage_is_followed_into_a_trimmed_concert(ana):
    (library := csi.Library("library")).index([write(Path(f"m/{work}.wav"), song(work, 20)) for work in (1, 4)])
    concert = np.concatenate([np.zeros(6 * RATE), song(1, 20), song(4, 20)])
    write(Path("gig.wav"), concert)
    typed(library, "gig.wav@6-26,m/1.wav,different", "gig.wav@26-46,m/4.wav,same")
    rows = library.setlist(tagged(Path("gig.flac"), concert[5 * RATE :]), html="page.html")
    assert [(row["track"], row["decided"]) for row in rows] == [("m/4.wav", "same")]
    assert ana.open(read(Path("page.html"))).sees() == ["different", "same"]
    ana.decide(0, "")
    ana.decide(1, "")
    assert happened(library.decide(ana.save(Path("saved.csv")))) == {"taken_back": 2}


def test_a_page_of_the_first_releases_library_binds_after_its_upgrade(library, ana):
    as_first_release(Path("library"))
    saved = decided(ana, csi.Library("library"), "same")
    (library := csi.Library("library")).index("m")
    library.decide(saved)
    assert obeyed(library) == {"a.wav": "same"}


def test_a_relative_path_means_the_file_that_it_leads_to_from_here(library, monkeypatch):
    here = Path.cwd()
    library = csi.Library(here / "library")
    other = write(here / "elsewhere/m/a.wav", song(30, 14))
    monkeypatch.chdir("elsewhere")
    with pytest.raises(csi.CsiError, match="is not in the library"):
        library.remove("m/a.wav")
    typed(library, "m/a.wav,m/b.wav,same")  # the second leads nowhere, so it is an id
    assert [(row["a"], row["b"]) for row in library.decisions()] == [(str(other), str(here / "m/b.wav"))]
    library.index(other)
    assert [row["path"] for row in library.remove("m/a.wav")] == [str(other)]
