"""For tests of review pages: a small library with awkward names, and a page read back without a browser."""

import base64
import io
import json
from html.parser import HTMLParser

import numpy as np
import soundfile
import soxr
from libraries import tagged
from readers import Reader, page_logic
from scipy.signal import correlate
from songs import RATE, song

import csi

SCRIPT = "</script><img src=x onerror=\"document.title='run'\">"
SPEED = 1.25  # of the cover


def small_library(folder):
    """Two songs with a cover each, and one alone. Returns the library and the files."""
    music = folder / "music"
    files = {
        "first": tagged(music / "<b>it's.mp3", song(1, 50, aimless=True), title=SCRIPT, artist="Émile & {{ 1 }}"),
        "cover": tagged(music / '=1+1, "live".flac', song(1, 50, 2, SPEED, True)[4 * RATE :], title="=1+1"),
        "second": tagged(music / "caf\udce9\n100%.flac", song(2, 30), title="Second", composer="Anon"),
        "again": tagged(music / "again.flac", song(2, 30, -3, 1.1)),
        "alone": tagged(music / "alone.flac", song(5, 30), title="Alone"),
    }
    library = csi.Library(folder / "library")
    library.index(files.values())
    return library, files


class Cards(HTMLParser):
    def __init__(self):
        super().__init__()
        self.cards, self.page, self.tags, self._open = [], None, set(), False

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.add(tag)
        if tag == "body":
            self.page = json.loads(attributes["data-page"])
        if tag == "article":
            self.cards.append(json.loads(attributes["data-pair"]) | {"text": "", "clips": []})
            self._open = True
        if attributes.get("class") == "hear":
            self.cards[-1]["clips"].append(base64.b64decode(attributes.get("data-clip", "")))

    def handle_endtag(self, tag):
        self._open = self._open and tag != "article"

    def handle_data(self, data):
        if self._open:
            self.cards[-1]["text"] += data


def read(path):
    parser = Cards()
    parser.feed(path.read_text(encoding="utf-8"))
    return parser


def saved(page, path, decisions):
    """The file that the page saves, from a decision for some of its cards."""
    with page_logic() as call:
        reader = Reader(call, "reader").open(page)
        for number, decision in enumerate(decisions):
            reader.decide(number, decision)
        return reader.save(path)


def start_of(clip, recording):
    """The second of a recording at which a clip begins, by its sound."""
    with recording.open("rb") as file:
        whole, part = (soxr.resample(*soundfile.read(each), RATE) for each in (file, io.BytesIO(clip)))
    return np.argmax(correlate(whole, part[: 8 * RATE], "valid")) / RATE


def in_cover(seconds):
    """The moment of the cover at which it plays what the first song does at this one."""
    return seconds / SPEED - 4
