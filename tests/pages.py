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
from songs import RATE, noise, song, write

import csi

SCRIPT = "</script><img src=x onerror=\"document.title='run'\">"
SPEED = 1.25  # of the cover
NAMES = {"first": "<b>it's.mp3", "cover": '=1+1, "live".flac', "second": "caf\udce9\n100%.flac"}
NAMES |= {"again": "again.flac", "alone": "alone.flac", "master": "masters/again.flac"}


def small_library(folder):
    """Two songs with a cover each, one alone, and a better copy of the first. It is meant for `once`."""
    files = files_in(folder)
    tagged(files["first"], song(1, 50, aimless=True), title=SCRIPT, artist="Émile & {{ 1 }}")
    tagged(files["cover"], song(1, 50, 2, SPEED, True)[4 * RATE :], title="=1+1")
    tagged(files["second"], song(2, 30), title="Second", composer="Anon")
    tagged(files["again"], song(2, 30, -3, 1.1))
    tagged(files["alone"], song(5, 30), title="Alone")
    tagged(files["master"], song(1, 50, aimless=True), title="Master")
    csi.Library(folder / "library").index(files.values())
    write(folder / "concert.wav", np.concatenate([song(5, 30), noise(0, 40), song(2, 30)]))


def files_in(folder):
    return {key: folder / "music" / name for key, name in NAMES.items()}


class Cards(HTMLParser):
    """`cards` are the pairs, each with the `clips` and the `route` that are heard first. `gaps` are a set list's."""

    def __init__(self):
        super().__init__()
        self.cards, self.gaps, self.page, self.tags, self._texts, self._card = [], [], None, set(), [], None

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.add(tag)
        if tag == "body":
            self.page = json.loads(attributes["data-page"])
        if tag == "article":
            self._card = json.loads(attributes["data-card"]) | {"text": "", "clips": []}
            (self.gaps if attributes["class"] == "gap" else self.cards).append(self._card)
        if attributes.get("class") == "clips":
            self._card["clips"].append([base64.b64decode(attributes[name]) for name in ("data-a", "data-b")])

    def handle_endtag(self, tag):
        if tag == "article":
            card, first, self._card = self._card, self._card["passage"], None
            card |= {"clips": card["clips"][first], "route": card["passages"][first]["route"]}

    def handle_data(self, data):
        if self.lasttag not in ("style", "script"):
            self._texts.append(data)
        if self._card:
            self._card["text"] += data

    @property
    def text(self):
        return " ".join("".join(self._texts).split())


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
