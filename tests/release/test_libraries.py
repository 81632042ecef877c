"""Libraries, models and decisions files of later releases open whole. When one of these fails, mend csi."""

import json
import shutil
from pathlib import Path

import pytest
import soundfile
from commands import as_json
from libraries import contents, happened, killed_before
from release import stored_libraries as stored
from release.specimens import assert_agrees

import csi
from csi.channels import reading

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


def decisions(library):
    return stored.portable(csi.Library(library).decisions())


@pytest.mark.parametrize("release", RELEASES)
def test_a_library_answers_as_it_did_before_and_after_its_upgrade(release):
    before = contents(Path(release))
    assert_agrees(stored.answers_of(release), ANSWERS[release], release)
    assert contents(Path(release)) == before
    Path("empty.csv").write_text("a,b,decision\n")
    csi.Library(release).decide("empty.csv")
    assert contents(Path(release))[0] != before[0]
    assert_agrees(stored.answers_of(release), ANSWERS[release], release)


def test_a_kill_during_the_upgrade_changes_nothing():
    before = contents(Path("9a281c2"))
    killed_before("COMMIT", 1, "decide", "9a281c2", "review-decisions.csv")
    assert contents(Path("9a281c2")) == before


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
