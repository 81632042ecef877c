"""Libraries, models and decisions files of later releases open whole. When one of these fails, mend csi."""

import json
import shutil
import sqlite3
import zlib
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest
import soundfile
from commands import as_json
from libraries import contents, happened, killed_before
from projects import Project
from release import stored_libraries as stored
from release.specimens import V1, assert_agrees, unpack

import csi
from csi.channels import reading
from csi.errors import Damaged
from csi.library import database
from csi.library.folder import Folder
from csi.storage.migrations import libraries

ANSWERS = json.loads((stored.LIBRARIES / "answers.json").read_text())
RELEASES = ["9a281c2", "c9c5966"]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    stored.unpack(folder := tmp_path_factory.mktemp("libraries"))
    return folder


@pytest.fixture(autouse=True)
def folder(unpacked, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(unpacked, tmp_path / "specimens"))
    monkeypatch.setattr(reading, "IN_PROCESS", 99)


def read_only():
    """As on a read-only disk. Permissions would not stop a test that runs as root."""
    connect = sqlite3.connect
    return mock.patch("sqlite3.connect", lambda path, *x, **y: connect(f"file:{path}?mode=ro", *x, uri=True, **y))


def no_room():
    return mock.patch("shutil.disk_usage", return_value=mock.Mock(free=100_000))


def stored_bytes(library):
    return Path(library, "library.sqlite").read_bytes()


def run_sql(library, script):
    with closing(sqlite3.connect(Path(library, "library.sqlite"))) as opened:
        opened.executescript(script)


@pytest.mark.parametrize("release", RELEASES)
def test_a_library_answers_as_it_did_on_a_read_only_disk_and_once_it_is_migrated(release):
    before = stored_bytes(release)
    with read_only():
        assert_agrees(stored.answers_of(release), ANSWERS[release], release)
    assert stored_bytes(release) == before
    assert_agrees(stored.answers_of(release), ANSWERS[release], release)
    assert contents(Path(release))[0] == (database.FORMAT,)


@pytest.mark.parametrize("release", RELEASES)
def test_a_library_on_a_read_only_disk_holds_pairs_against_their_kind_and_keeps_its_matches(release, todays_scores):
    with read_only():
        now, then = as_json(f"query {release} {stored.COVER}"), ANSWERS[release]["query"]
    assert (now[0]["track"], now[0]["match"]) == (then[0]["track"], True)
    assert now[0]["score"] < then[0]["score"]


@pytest.mark.parametrize(("obstacle", "reason"), [(read_only, "read-only"), (no_room, "disk is full")])
def test_a_library_that_cannot_be_migrated_says_why_it_cannot_be_changed(obstacle, reason):
    before = stored_bytes("9a281c2")
    with obstacle():
        assert stored.hum_answers()[0]["track"] == ANSWERS["hum"][0]["track"]
        with pytest.raises(csi.CsiError, match=reason):
            csi.Library("9a281c2").decide("review-decisions.csv")
    assert happened(csi.Library("9a281c2").index("music", dry_run=True)) == {"tracks": 7, "moved": 4}
    assert stored_bytes("9a281c2") == before


def test_views_read_only_what_is_asked_for_and_give_way_to_a_migration():
    store = Folder(Path("9a281c2")).store(may_migrate=False)
    channels = Folder(Path("9a281c2")).channels(store)
    with mock.patch.object(libraries, "zlib", wraps=zlib) as spy, store.reading():
        assert [len(store.versions(channel)) for channel in channels] == [7, 7, 7, 7, 3, 3]
        assert spy.crc32.call_count == 0
        [(_, before)] = store.descriptors(channels[0], [2])
        assert spy.crc32.call_count == 2  # the old one and the new
    assert len(csi.Library("9a281c2").list()) == 7
    with store.reading():
        assert (dict(store.descriptors(channels[0], [2]))[2] == before).all()


def test_a_thread_waits_its_turn_before_it_looks_for_a_migration():
    store = Folder(Path("9a281c2")).store(may_migrate=False)

    def read():
        with store.reading():
            return store.count()

    with ThreadPoolExecutor(1) as pool, mock.patch.object(store, "_format", wraps=store._format) as spy:
        with store.reading():  # connecting again would close this transaction
            spy.reset_mock()
            waiting = pool.submit(read)
            assert not wait([waiting], 0.2).done and not spy.called
        assert waiting.result() == 7


def test_its_tracks_are_sifted_once_it_can_be_written():
    with read_only():
        assert Folder(Path("9a281c2")).store().unsifted() == 7
    assert Folder(Path("9a281c2")).store().unsifted() == 0


@pytest.mark.parametrize(("statement", "number"), [("INSERT INTO descriptors", 20), ("COMMIT", 1)])
def test_a_kill_during_the_migration_changes_nothing(statement, number):
    before = contents(Path("9a281c2"))
    killed_before(statement, number, "list", "9a281c2")
    assert Path("9a281c2/library.sqlite-journal").exists()
    with read_only(), pytest.raises(csi.CsiError, match=r"was interrupted.*copy of its whole folder"):
        csi.Library("9a281c2").list()
    assert contents(Path("9a281c2")) == before


def test_processes_that_open_it_at_once_leave_what_one_would(monkeypatch):
    shutil.copytree("9a281c2", "alone")
    monkeypatch.setattr(libraries, "AT_ONCE", 2)
    rows = csi.Library("alone").list()
    with ThreadPoolExecutor(3) as pool:
        printed = pool.map(lambda _: Project(Path.cwd()).csi("list", "9a281c2", "--json"), range(3))
        assert [json.loads(text[text.index("[") :]) for text in printed] == [rows] * 3
    assert sorted(contents(Path("9a281c2"))[1:]) == sorted(contents(Path("alone"))[1:])


def test_the_migration_gives_a_new_librarys_schema_and_uses_no_id_again():
    run_sql("9a281c2", "UPDATE sqlite_sequence SET seq = 90")
    for name in "9a281c2", "new":
        csi.Library(name, None if name in RELEASES else "2dfm").index("inbox/cover.wav")
    old, new = ([line for line in contents(Path(name))[1:] if line.startswith("CREATE")] for name in ("9a281c2", "new"))
    assert sorted(old) == sorted(new)
    assert max(Folder(Path("9a281c2")).store().listings()) == 91


@pytest.mark.parametrize(
    "harm", ["details SET frames = bits", "segments SET vectors = 7", "decisions SET decision = '['"]
)
def test_the_migration_hides_no_damage(harm):
    run_sql("c9c5966", f"UPDATE {harm}")
    assert len(csi.Library("c9c5966").list()) == 4
    with pytest.raises(Damaged):
        csi.Library("c9c5966").query(stored.COVER)


def test_a_library_of_format_2_takes_melodies():
    (library := csi.Library("c9c5966")).list()
    with pytest.raises(csi.CsiError, match="holds no melody"):
        library.query(stored.HUM, hum=True)
    assert happened(library.index("solos", solo=True)) == {"tracks": 5, "added": 1, "melodies": 1}
    assert library.query(stored.HUM, hum=True)[0]["match"]


def test_libraries_of_format_1_open_whole_and_follow_their_music():
    unpack(V1 / "project.tar.xz", Path())
    large, before = csi.Library("libraries/calibrated"), stored_bytes("libraries/calibrated")
    with read_only():
        assert [row["track"] for row in large.list()] == [f"{number}/{number}.wav" for number in range(204)]
        rows = large.query("tunes/a0.wav", 2)
    assert stored_bytes("libraries/calibrated") == before
    large.remove("203/203.wav")
    assert (len(large), large.query("tunes/a0.wav", 2)) == (203, rows)

    counts = csi.Library("libraries/small").index(["songs/a/0.wav", "songs/b", "songs/c"])
    assert happened(counts) == {"tracks": 5, "moved": 5, "upgraded": 5, "melodies": 5}  # they are bare tunes


def test_index_reads_notes_and_melodies_again_and_a_hum_finds_its_solo():
    [then], library = ANSWERS["hum"], csi.Library("9a281c2")
    found = {key: then[key] for key in ("track", "match", "semitones")}
    assert_agrees(stored.hum_answers(), [found], "hum")
    counts = happened(library.index(["music", "scores", "solos"]))
    assert counts == {"tracks": 7, "moved": 7, "upgraded": 3, "melodies": 3}
    assert_agrees(stored.hum_answers(), [found], "hum")
    assert happened(library.index(["music", "scores", "solos"])) == {"tracks": 7, "unchanged": 7}


@pytest.mark.parametrize("release", RELEASES)
def test_its_decisions_follow_a_file_that_is_normalised(release):
    samples, rate = soundfile.read("music/c/0.wav")
    soundfile.write("music/c/0.wav", 0.7 * samples, rate)
    (library := csi.Library(release)).index("music", prune=True, force=True)
    assert {row["track"]: row["decided"] for row in library.query("music/b/0.wav")}["music/c/0.wav"] == "different"


def test_a_calibrated_model_gives_the_same_verdicts():
    assert_agrees(stored.calibrated_answers(), ANSWERS["calibrated"], "calibrated")


def test_the_tables_of_its_page_and_its_list_are_stored_as_they_were():
    assert happened(as_json("decide 9a281c2 listed.csv")) == {"decisions": 3, "unchanged": 3}
    assert_agrees(stored.saved_file_answers(), ANSWERS["saved_file"], "saved_file")
