"""`csi check` counts the tracks that are on disk or obtainable."""

import json
from pathlib import Path

import pytest
from loopback import Reply, serve
from projects import Project

from csi.corpus.downloading import ledger
from csi.corpus.downloading.audio_files import download_path
from csi.corpus.sources import list_tracks
from csi.planning import places
from csi.planning.forecast import forecast
from csi.planning.plan import load_plan
from csi.planning.supply import usual_entries

PARTS = {"TRAIN": range(10), "VAL": range(10, 12), "TEST": range(12, 15)}  # works, each of four versions
AUDIO, FROZEN = Path("resources/audio/shs"), {"enabled": False}


def video(work, version):
    return f"video{work:03d}-{version:02d}"


def versions(works):
    return [(work, version) for work in works for version in range(4)]


def lists():
    files = {f"SHS100K-{part}": "".join(f"{w}\t{v}\n" for w, v in versions(works)) for part, works in PARTS.items()}
    rows = (
        f"{w}\t{v}\tSong {w}\tSinger\thttps://www.youtube.com/watch?v={video(w, v)}\n" for w, v in versions(range(15))
    )
    return files | {"list": "".join(rows)}


def write(path, text="Not opened."):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in lists().items():
        write(f"meta/{name}", text)

    def of(download=None, **source):
        shs = {key: value for key, value in ({"kind": "shs100k", "path": "meta"} | source).items() if value}
        Project(tmp_path, datasets={"shs": shs}, train="shs", models=["cqtnet"], download=download or {})
        return forecast(load_plan(None))

    return of


def stops(report):
    return [each["problem"] for each in report["problems"] if each["stops_the_run"]]


def give_up(works):
    AUDIO.mkdir(parents=True, exist_ok=True)
    for each in versions(works):
        ledger.append(AUDIO, video(*each), ledger.Attempt("gone", "Private video", ""))


def test_without_downloads_only_the_files_on_disk_count(check):
    for each in versions([0, 1, 2, 3, 12]):
        write(f"own/Some title [{video(*each)}].mp3")
    for work, version in versions([13]):
        write(f"own/{work}_{version}.opus")
    for version in range(4):
        write(download_path(AUDIO, video(4, version), ".webm"))
    write("own/stranger.mp3"), write("own/cover.jpg"), write(f"own/{video(5, 0)}.mp3", "")
    whole, frozen = check(audio="own"), check(FROZEN, audio="own")

    files = {"dataset": "shs", "needed": 60, "on_disk": 28, "audio_files": 26, "audio_matched": 24}
    assert whole["audio"] == [files | {"to_download": 32, "unobtainable": 0}]
    assert frozen["audio"] == [files | {"to_download": 0, "unobtainable": 32}]
    counts = [[each["datasets"][0][key] for key in ("tracks", "videos_to_download")] for each in (whole, frozen)]
    assert counts == [[60, 32], [28, 0]] and not stops(frozen)
    hours = [each["training"][0]["or_core_hours"] for each in (whole, frozen)]
    assert hours[1] == pytest.approx(hours[0] * 20 / 40, abs=0.01) and hours[1] > 0.1


def test_videos_that_are_gone_do_not_count_unless_they_are_to_be_tried_again(check):
    give_up([0, 1, 12])
    assert [check(each)["datasets"][0]["tracks"] for each in (None, {"retry": ["gone"]})] == [48, 60]


@pytest.mark.parametrize(("part", "named"), [("TEST", "shs.official-test"), ("TRAIN", "the train part")])
def test_a_part_of_which_nothing_can_be_had_stops_the_run(check, part, named):
    give_up(PARTS[part])
    [said] = stops(check())
    assert named in said and "given up" in said
    assert all("download.enabled is false" in each for each in stops(check(FROZEN))) and len(stops(check(FROZEN))) == 2


def test_a_test_part_with_one_version_of_each_work_left_stops_the_run(check):
    for each in [*versions(range(3)), (12, 0), (13, 0)]:
        write(f"own/{video(*each)}.mp3")
    assert stops(check(FROZEN, audio="own")) == [
        "no track of shs.official-test that can be had has another version to find"
    ]


def test_a_folder_that_matches_nothing_is_named(check):
    write("own/My song.mp3")
    [said] = (each["problem"] for each in check(audio="own")["problems"])
    assert "none of the 1 files, such as My song.mp3" in said and f"{video(0, 0)} or 0_0" in said


def test_lists_are_estimated_until_they_are_fetched_and_then_follow_the_config(check):
    for each in versions([0, 12]):
        write(f"own/{video(*each)}.mp3")
    with serve({f"/{name}": Reply(text.encode()) for name, text in lists().items()}) as server:
        source = {"path": None, "url": server.url(""), "audio": "own"}
        before = check(FROZEN, **source)
        assert not server.requests and not Path("resources").exists()
        list_tracks(load_plan(None).config.datasets["shs"].source, places.cache("shs"), [], places.manifest("shs"))
    assert (before["datasets"][0]["tracks"], before["datasets"][0]["counted"]) == (8, "estimated")
    assert (before["audio"][0]["audio_files"], before["audio"][0]["audio_matched"]) == (8, None)
    assert check(**source)["audio"][0]["audio_matched"] == 8
    assert check(**source, works=10)["datasets"][0]["tracks"] == 40


def test_singing_clips_that_cannot_be_downloaded_do_not_count(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ids = ("1", "401", "402")
    write("st500/MIR-ST500_corrected.json", json.dumps({each: [[0.1, 0.9, 69]] for each in ids}))
    write("st500/MIR-ST500_link.json", json.dumps({each: f"https://youtu.be/{video(int(each), 0)}" for each in ids}))
    singing = {"datasets": {"st": {"kind": "mir-st500", "path": "st500"}}, "test": ["st"], "models": ["voice"]}

    def counts(**download):
        Project(tmp_path, singing=singing, download=download)
        report = forecast(load_plan(None))
        return report["singing"][0]["test"], report["singing"][0]["videos"], len(stops(report))

    assert (counts(), counts(enabled=False)) == ((2, 3, 0), (None, 0, 1))
    write(download_path(Path("resources/audio/singing.st"), video(401, 0), ".webm"))
    assert (counts(), counts(enabled=False)) == ((2, 2, 0), (1, 0, 0))


@pytest.mark.parametrize("works", [2, 6, 13])
def test_a_set_that_is_not_listed_yet_is_counted_exactly(tmp_path, monkeypatch, works):
    monkeypatch.chdir(tmp_path)
    tunes = {"kind": "demo", "works": works, "versions": 2}
    Project(Path(), datasets={"tunes": tunes}, train=None, test=["tunes:all"], models=["2dfm"])
    assert len(usual_entries(load_plan(Path("config.yaml")), "tunes")) == 2 * works
