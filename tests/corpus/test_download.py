"""Real yt-dlp against a loopback server."""

import json
import logging
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from loopback import Reply, serve, wav

from csi.corpus.downloading import attempts, ledger
from csi.corpus.downloading import download as module
from csi.corpus.downloading.download import download, in_doubt
from csi.corpus.inventory import take_inventory
from csi.corpus.sources import audio_state, list_tracks
from csi.corpus.tracks import read_catalogue
from csi.errors import CsiError
from csi.settings import Download, Selection, Source
from csi.storage.video_ids import video_id
from csi.workers import Job

ALL = [Selection("official", "all")]
MANIFEST, AUDIO = Path("tracks.csv"), Path("audio")
SOURCE = Source("manifest", MANIFEST)
GOOD = Reply(wav(6))


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with serve() as running:
        yield running


def offer(server, **replies):
    server.routes.update({f"/{name}.wav": reply for name, reply in replies.items()})
    MANIFEST.write_text("track,work,url\n" + "".join(f"{name},w,{server.url(f'/{name}.wav')}\n" for name in replies))


def run(wanted=ALL, **settings):
    download(MANIFEST, wanted, SOURCE, AUDIO, Download(**{"pause": 0} | settings))


def outcomes():
    return {Path(record.url).stem: record.outcome for record in ledger.read_ledger(AUDIO).values()}


def catalogue(source=SOURCE):
    take_inventory(MANIFEST, ALL, source, AUDIO, Path("digests.json"), Path("catalogue.jsonl"))
    return {entry.track.track: entry for entry in read_catalogue(Path("catalogue.jsonl"))}


def step():
    """Code that runs the download, for a process of its own."""
    return (
        "from pathlib import Path; from csi.corpus.downloading.download import download; from csi.settings import *\n"
        "download(Path('tracks.csv'), [Selection('official', 'all')], Source('manifest'), Path('audio'), Download())"
    )


def test_each_kind_of_link_gets_its_outcome_and_is_asked_for_once(server):
    offer(
        server,
        good=GOOD,
        dead=Reply(status=404),
        busy=[Reply(status=429), GOOD],
        cut=Reply(wav(6), cut=True),
        flaky=[Reply(status=503), GOOD],
        junk=Reply(b"not audio at all" * 500),
        abroad=Reply(status=451),
        page=Reply(b"<html>Nothing here</html>", content_type="text/html"),
    )
    run()
    failed = {"dead": "gone", "cut": "transient", "junk": "unclear", "abroad": "restricted", "page": "unclear"}
    assert outcomes() == failed | dict.fromkeys(["good", "busy", "flaky"], "ok")
    assert ledger.summary(AUDIO) == {"ok": 3, "unclear": 2, "gone": 1, "transient": 1, "restricted": 1}
    entries = catalogue()
    assert {name: entry.problem.split(":")[0] for name, entry in entries.items() if not entry.key} == failed
    assert not any(entry.lost for entry in entries.values())
    assert entries["good"].track.path.read_bytes() == GOOD.body

    server.requests.clear()
    state = audio_state(SOURCE, AUDIO)
    run()
    assert (server.requests, audio_state(SOURCE, AUDIO)) == ([], state)

    server.routes["/cut.wav"] = GOOD
    run(retry=("transient",))
    assert set(server.requests) == {"/cut.wav"}
    assert outcomes()["cut"] == "ok"
    assert audio_state(SOURCE, AUDIO) != state


def test_a_throttle_doubles_its_pause_then_stops_and_marks_nothing(server, monkeypatch):
    waits = []
    monkeypatch.setattr(module.time, "sleep", waits.append)
    offer(server, good=GOOD)
    run()
    offer(server, busy=Reply(status=429), good=Reply(status=429))
    with pytest.raises(CsiError, match="Still throttled"):
        run(pause=60)
    assert [wait for wait in waits if wait > 1] == [60, 120, 240, 480, 960, 1920, 3840]
    assert outcomes() == {"good": "ok"}
    assert catalogue()["busy"].problem == "not downloaded yet"


@pytest.mark.parametrize("reply", [Reply(status=429), Reply(status=403, reason="Sign in to confirm you're not a bot")])
def test_one_video_that_always_answers_as_a_throttle_or_block_is_named(server, reply):
    offer(server, first=GOOD, odd=reply, last=GOOD)
    run()
    assert outcomes() == {"first": "ok", "odd": "transient", "last": "ok"}
    assert not in_doubt(MANIFEST, ALL, SOURCE, AUDIO)


def test_a_block_stops_at_once_and_marks_nothing(server):
    offer(server, first=Reply(status=403, reason="Sign in to confirm you're not a bot"), second=GOOD)
    with pytest.raises(CsiError, match="--cookies"):
        run()
    assert (outcomes(), server.requests) == ({}, ["/first.wav"])


def test_an_outage_stops_the_run_and_condemns_no_video(server, monkeypatch):
    monkeypatch.setattr(module, "SUSPICIOUS", 2)
    offer(server, a=Reply(status=503), b=Reply(status=503), c=Reply(status=503))
    with pytest.raises(CsiError, match="Nothing downloads"):
        run()
    assert outcomes() == {"a": "setup", "b": "setup"}
    offer(server, a=GOOD, b=GOOD, c=GOOD)
    run()
    assert ledger.summary(AUDIO) == {"ok": 3}


def test_a_run_of_bad_links_does_not_stop_a_working_setup(server, monkeypatch):
    monkeypatch.setattr(module, "SUSPICIOUS", 2)
    offer(server, good=GOOD, a=Reply(status=400), b=Reply(status=400), c=Reply(status=403))
    run()
    assert outcomes() == {"good": "ok", "a": "unclear", "b": "unclear", "c": "setup"}


@pytest.mark.parametrize("body", [b"", wav(0)], ids=["no bytes", "a header alone"])
def test_an_empty_download_is_tried_again(server, body):
    offer(server, empty=[GOOD, Reply(body), GOOD])
    run()
    assert outcomes() == {"empty": "ok"}


def test_a_dead_link_is_no_sign_that_downloads_work(server, monkeypatch):
    monkeypatch.setattr(module, "SUSPICIOUS", 2)
    offer(server, a=Reply(status=400), dead=Reply(status=404), b=Reply(status=400), c=Reply(status=400))
    with pytest.raises(CsiError, match="Nothing downloads") as stop:
        run()
    assert outcomes() == {"a": "setup", "dead": "gone", "b": "setup"}
    assert f"{sys.executable} -m pip install --upgrade 'yt-dlp" in str(stop.value)


def test_a_canary_that_has_died_stops_nothing(server):
    offer(server, good=[GOOD, GOOD, Reply(status=404)], bad=Reply(status=400))
    run()
    assert outcomes() == {"good": "ok", "bad": "unclear"}


def test_what_the_first_release_gave_up_while_blocked_is_fetched(server):
    offer(server, blocked=GOOD, vague=GOOD, private=GOOD, bad=Reply(status=400))
    recorded = {
        "blocked": ("unclear", "All player responses are invalid. Your IP is likely being blocked by Youtube"),
        "vague": ("unclear", "Video unavailable"),
        "private": ("gone", "Private video"),
        "bad": ("unclear", "HTTP Error 400"),
        "unlisted": ("unclear", "HTTP Error 400"),
    }
    AUDIO.mkdir()
    with (AUDIO / ledger.NAME).open("w") as file:
        for name, (outcome, message) in recorded.items():
            url = server.url(f"/{name}.wav")
            row = {"format": 1, "time": "", "video": video_id(url), "outcome": outcome, "message": message, "url": url}
            print(json.dumps(row), file=file)
    assert in_doubt(MANIFEST, ALL, SOURCE, AUDIO)
    run()
    assert outcomes() == {"blocked": "ok", "vague": "ok", "private": "gone", "bad": "unclear", "unlisted": "unclear"}
    assert not in_doubt(MANIFEST, ALL, SOURCE, AUDIO)


def test_a_whole_file_shorter_than_the_stated_duration_does_not_count(server):
    server.routes |= {"/short.wav": GOOD, "/right.wav": GOOD}
    MANIFEST.write_text(f"work,url,duration\nw,{server.url('/short.wav')},0:12\nw,{server.url('/right.wav')},7\n")
    run()
    assert outcomes() == {"short": "transient", "right": "ok"}


def test_the_duration_that_the_site_states_is_checked_too(server):
    video = f'"@type": "VideoObject", "name": "x", "duration": "PT1M", "contentUrl": "{server.url("/x.wav")}"'
    page = f'<script type="application/ld+json">{{"@context": "https://schema.org", {video}}}</script>'
    server.routes |= {"/x.wav": GOOD, "/page": Reply(page.encode(), content_type="text/html")}
    MANIFEST.write_text(f"work,url\nw,{server.url('/page')}\n")
    run()
    assert [record.message for record in ledger.read_ledger(AUDIO).values()] == [
        "cut off: 6 of the stated 60 seconds decode"
    ]


def test_only_wanted_tracks_are_fetched_a_shared_url_once_and_ids_name_no_file(server, tmp_path):
    server.routes["/concert.wav"] = GOOD
    url = server.url("/concert.wav")
    rows = f"../../x,a,{url},test,0,2\n/y,b,{url},test,2,4\nz,c,{server.url('/z.wav')},train,,\n"
    MANIFEST.write_text("track,work,url,split,start,end\n" + rows)
    run(enabled=False)
    assert server.requests == []
    run([Selection("official", "test")])
    assert server.requests == ["/concert.wav"] * 2
    first, second, _ = catalogue().values()
    assert first.track.path == second.track.path
    assert first.track.path.parts[:2] == ("audio", "videos")
    assert "" != first.key != second.key != ""


def test_a_kill_in_mid_transfer_and_a_torn_ledger_cost_that_video_only(server):
    offer(server, first=GOOD, second=[GOOD, Reply(wav(60), stall=True), GOOD])
    with subprocess.Popen([sys.executable, "-c", step()]) as process:
        while server.requests.count("/second.wav") < 2 and process.poll() is None:
            time.sleep(0.02)
        time.sleep(0.2)
        process.kill()
    with (AUDIO / ledger.NAME).open("a") as file:
        file.write('{"format": 1, "vid')
    assert catalogue()["second"].problem == "not downloaded yet"
    run()
    assert outcomes() == {"first": "ok", "second": "ok"}
    assert server.requests.count("/first.wav") == 2
    assert catalogue()["second"].track.path.read_bytes() == GOOD.body


def test_a_disk_that_takes_no_more_is_not_a_dead_link(server):
    offer(server, large=GOOD)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))\n"
    done = subprocess.run([sys.executable, "-B", "-c", limit + step()], capture_output=True, text=True)
    assert "CsiError: Cannot write to audio" in done.stderr
    assert outcomes() == {}


def test_two_runs_at_once_fetch_a_video_once(server):
    offer(server, good=GOOD)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: run(), range(2)))
    assert (server.requests, outcomes()) == (["/good.wav"] * 2, {"good": "ok"})


def test_flags_pass_through_and_secrets_reach_no_log_or_ledger(server, caplog, capfd):
    caplog.set_level(logging.DEBUG, logger="csi")
    cookies = "127.0.0.1\tFALSE\t/\tFALSE\t0\tSID\tcookie-secret\ntorn\tother-secret\n"
    Path("cookies.txt").write_text(f"# Netscape HTTP Cookie File\n{cookies}")
    url = server.url("/echo.wav")
    server.routes[url] = Reply(status=404, reason="cookie-secret proxy-secret")  # a proxy is asked for the whole url
    MANIFEST.write_text(f"work,url\nw,{url}\n")
    proxy = server.url("").replace("//", "//me:proxy-secret@")
    run(options=("--cookies cookies.txt", "--proxy", proxy, "--verbose", "--print-traffic"))
    assert server.headers[0]["Cookie"] == "SID=cookie-secret"
    assert server.headers[0]["Proxy-Authorization"]
    assert outcomes() == {"echo": "gone"}
    assert "secret" not in (AUDIO / ledger.NAME).read_text() + caplog.text + "".join(capfd.readouterr())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--cookeis", "x"), "no such option: --cookeis"),
        (("--cookies", "absent.txt"), "no cookie file"),
        (("--cookies", "tracks.csv"), "Netscape"),
        (("cookies.txt",), "follows no flag"),
    ],
)
def test_a_bad_flag_is_named_before_any_request(server, options, cause):
    offer(server, good=GOOD)
    with pytest.raises(CsiError, match=cause):
        run(options=options)
    assert server.requests == []


def test_a_decoder_that_hangs_costs_the_file_only(server, monkeypatch):
    monkeypatch.setattr(attempts, "Job", lambda name, *_: Job(name, time.sleep, (600,), 0.01))
    offer(server, good=GOOD)
    run()
    [attempt] = ledger.read_ledger(AUDIO).values()
    assert attempt.outcome == "unclear" and "the decoder hung" in attempt.message


def test_shs100k_rows_as_a_user_saved_them_download_what_the_user_lacks(server, real_data):
    rows = (real_data / "shs100k/list-part.csv").read_text().splitlines()[:4]
    cells = [row.split(";") for row in rows]
    videos = [row[5][-11:] for row in cells]
    Path("meta").mkdir()
    Path("meta/list-part.csv").write_text("\n".join(rows).replace("https://www.youtube.com", server.url("")))
    for name, text in {"TRAIN": "", "VAL": "", "TEST": "".join(f"{row[1]}\t{row[2]}\n" for row in cells)}.items():
        Path(f"meta/SHS100K-{name}").write_text(text)
    Path("mine/old").mkdir(parents=True)
    Path(f"mine/old/{videos[0]}.WAV").write_bytes(GOOD.body)
    Path(f"mine/{cells[1][1]}_{cells[1][2]}.wav").write_bytes(GOOD.body)
    server.routes[f"/watch?v={videos[2]}"] = GOOD
    source = Source("shs100k", Path("meta"), audio=Path("mine"))
    list_tracks(source, Path("cache"), [], MANIFEST)
    download(MANIFEST, ALL, source, AUDIO, Download(pause=0))
    assert {path[-11:] for path in server.requests} == set(videos[2:])
    assert [bool(entry.key) for entry in catalogue(source).values()] == [True, True, True, False]
