"""Weeks of downloading in seconds. yt-dlp is scripted, with the messages that test_youtube.py draws from it."""

import os
import random
import time
from collections import Counter
from pathlib import Path

from loopback import wav

from csi.corpus.downloading import attempts
from csi.corpus.downloading import download as module
from csi.corpus.downloading.ytdlp import Failed
from csi.corpus.inventory import take_inventory
from csi.corpus.tracks import read_catalogue
from csi.errors import CsiError
from csi.settings import Download, Selection, Source

SONG = wav(0.1)
PAGE_REFUSED = "Unable to download webpage: HTTP Error 429: Too Many Requests"
DEAD = {
    "Private video. Sign in if you've been granted access to this video": "gone",
    "Video unavailable. This video has been removed by the uploader": "gone",
    "The uploader has not made this video available in your country": "restricted",
    "Video unavailable": "unclear",
}
SPELLS = [
    "Video unavailable. This content isn't available, try again later. The current session has been rate-limited",
    "Failed to extract any player response",
    "Sign in to confirm you\u2019re not a bot",
    "All player responses are invalid. Your IP is likely being blocked by Youtube",
    "Video unavailable",  # a block that passes for a dead video
    "unable to download video data: HTTP Error 403: Forbidden",
    "unable to download video data: HTTP Error 503: Service Unavailable",
]


class Site:
    """In a spell of some requests every good video fails, while dead ones may still get their true answer."""

    def __init__(self, dead, draw):
        self.dead, self.draw, self.spells, self.fetched = dead, draw, Counter(), 0
        self.spell, self.left = "", 0

    def get(self, url):
        if not self.left:
            self.spell = "" if self.spell else self.draw.choice(SPELLS)
            self.left = self.draw.randint(1, 25) if self.spell else self.draw.randint(5, 100)
            self.spells[self.spell] += 1
        self.left -= 1
        self.warnings = [PAGE_REFUSED] if self.draw.random() < 0.2 else []
        if url in self.dead and (not self.spell or self.draw.random() < 0.5):
            raise Failed(self.dead[url])
        if self.spell:
            raise Failed(self.spell)
        self.fetched += 1
        Path("video.wav").write_bytes(SONG)
        return Path("video.wav"), 0.1

    def close(self):
        pass


def test_every_good_video_of_2000_is_fetched_and_every_dead_one_named(tmp_path, monkeypatch):
    draw = random.Random(0)
    urls = [f"http://127.0.0.1/watch?v={number:011}" for number in range(2000)]
    site = Site({url: draw.choice(list(DEAD)) for url in draw.sample(urls, 400)}, draw)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(module, "Client", lambda *_: site)
    monkeypatch.setattr(attempts.Pool, "run", lambda *_: 0.1)  # every file is the same song, so none is decoded
    monkeypatch.setattr(time, "sleep", lambda _: None)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    Path("tracks.csv").write_text("work,url\n" + "".join(f"w,{url}\n" for url in urls))
    project = Path("tracks.csv"), [Selection("official", "all")], Source("manifest"), Path("audio")

    for _ in range(100):
        try:
            module.download(*project, Download())
            break
        except CsiError:
            site.left = 0  # the user waits for the spell to end, and runs again

    take_inventory(*project, Path("digests.json"), Path("catalogue.jsonl"))
    missing = {entry.track.url: entry.problem for entry in read_catalogue(Path("catalogue.jsonl")) if not entry.key}
    assert missing == {url: f"{DEAD[message]}: {message}" for url, message in site.dead.items()}
    assert not module.in_doubt(*project)
    assert site.spells.keys() > set(SPELLS)
    assert site.fetched < 1.1 * 1600  # canaries cost little
