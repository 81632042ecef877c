"""yt-dlp's own YouTube extractor, with a loopback server in the site's place, so that the messages are real."""

import json
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest
import yt_dlp
from loopback import Reply, serve, wav
from yt_dlp.networking import Request

from csi.corpus.downloading import ledger
from csi.corpus.downloading.download import download
from csi.corpus.downloading.failures import classify
from csi.corpus.downloading.ytdlp import Client, Failed
from csi.errors import CsiError
from csi.settings import Download, Selection, Source
from csi.storage.video_ids import on_youtube

WATCH = "https://www.youtube.com/watch?v="
VIDEO, OTHER = "a" * 11, "b" * 11
OPTIONS = ("--no-js-runtimes", "--fixup", "never")


def answer(**fields):
    return Reply(json.dumps(fields).encode(), content_type="application/json")


def refusal(reason, subreason="", **screen):
    screen["playerErrorMessageRenderer"] = {"subreason": {"simpleText": subreason}}
    return answer(playabilityStatus={"status": "ERROR", "reason": reason, "errorScreen": screen})


def playable(site, video):
    audio = {"itag": 140, "url": site.url("/audio"), "mimeType": 'audio/mp4; codecs="mp4a.40.2"'}
    details = {"videoId": video, "title": "A song", "lengthSeconds": "2"}
    return answer(playabilityStatus={"status": "OK"}, videoDetails=details, streamingData={"formats": [audio]})


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Every request goes to the server. Pages are refused with 429, and the API answers at /player/<video>."""
    monkeypatch.chdir(tmp_path)
    urlopen = yt_dlp.YoutubeDL.urlopen
    with serve({"/watch": Reply(status=429), "/audio": Reply(wav(2)), "/next": answer(contents={})}) as server:

        def redirected(session, request):
            path = urlsplit(request.url).path.removeprefix("/youtubei/v1")
            if path == "/player":
                path += "/" + json.loads(request.data)["videoId"]
            return urlopen(session, Request(server.url(path)))

        monkeypatch.setattr(yt_dlp.YoutubeDL, "urlopen", redirected)
        server.sleeps = []
        monkeypatch.setattr(time, "sleep", server.sleeps.append)
        yield server


def run(*videos):
    Path("tracks.csv").write_text("work,url\n" + "".join(f"w,{WATCH}{video}\n" for video in videos))
    settings = Download(options=OPTIONS)
    download(Path("tracks.csv"), [Selection("official", "all")], Source("manifest"), Path("audio"), settings)
    return {video: (each.outcome, each.given_up) for video, each in ledger.read_ledger(Path("audio")).items()}


def test_each_answer_keeps_its_class_after_the_page_was_refused(site):
    site.routes[f"/embed/{VIDEO}"] = Reply(b'ytcfg.set({"INNERTUBE_CONTEXT": {"client": {}}});')  # for the age gate
    answers = [
        ("gone", refusal("Private video", "Sign in if you've been granted access to this video")),
        ("gone", refusal("Video unavailable", "This video has been removed by the uploader")),
        ("restricted", refusal("Video unavailable", "The uploader has not made this video available in your country")),
        ("restricted", refusal("Sign in to confirm your age")),
        ("throttled", refusal("Video unavailable", "This content isn't available, try again later.")),
        ("throttled", Reply(status=429)),
        (
            "blocked",
            refusal("Sign in to confirm you\u2019re not a bot", "This helps protect our community. Learn more"),
        ),
        ("blocked", refusal("Video unavailable", playerCaptchaViewModel={"shown": True})),
        ("blocked", playable(site, OTHER)),
    ]
    with closing(Client(OPTIONS, Path("incoming"))) as client:
        for expected, reply in answers:
            site.routes[f"/player/{VIDEO}"] = reply
            with pytest.raises(Failed) as failure:
                client.get(WATCH + VIDEO)
            assert any("HTTP Error 429" in warning for warning in client.warnings)
            assert classify(str(failure.value), client.warnings) == expected, failure.value


def test_dead_videos_whose_pages_are_refused_do_not_hold_up_the_run(site):
    private = "c" * 11
    site.routes[f"/player/{private}"] = refusal("Private video")
    site.routes[f"/player/{VIDEO}"] = playable(site, VIDEO)
    site.routes[f"/player/{OTHER}"] = refusal("Video unavailable")
    assert run(private, VIDEO, OTHER) == {private: ("gone", True), VIDEO: ("ok", False), OTHER: ("unclear", True)}
    assert max(site.sleeps) <= 20


def test_a_blocked_address_costs_no_video(site):
    site.routes |= {"/watch": Reply(content_type="text/html"), f"/player/{VIDEO}": playable(site, OTHER)}
    with pytest.raises(CsiError, match=r"blocks this machine.*All player responses are invalid"):
        run(VIDEO)
    site.routes[f"/player/{VIDEO}"] = playable(site, VIDEO)
    assert run(VIDEO) == {VIDEO: ("ok", False)}


@pytest.mark.parametrize(("flags", "least", "most"), [((), 10, 20), (("--sleep-interval", "3"), 3, 3)])
def test_youtube_is_paced_and_other_servers_only_on_request(site, flags, least, most):
    site.routes[f"/player/{VIDEO}"] = playable(site, VIDEO)
    with closing(Client(OPTIONS + flags, Path("incoming"))) as client:
        client.get(WATCH + VIDEO)
        *between_requests, before_download = site.sleeps
        assert set(between_requests) == {0.75} and least <= before_download <= most
        site.sleeps.clear()
        client.get(site.url("/audio"))
    assert site.sleeps == ([3] if flags else [])


def test_a_mirror_is_not_youtube():
    assert all(map(on_youtube, [WATCH, "http://youtu.be/a", "https://me:word@Music.YouTube.com/watch"]))
    assert not any(map(on_youtube, ["http://127.0.0.1:80/watch?v=", "https://youtube.com.example.org/watch"]))
