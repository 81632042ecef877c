"""A channel is one file, `toy_channel.py`, and one line in the table. Every command then uses it."""

from pathlib import Path

import pytest
from libraries import happened, tagged
from songs import song
from toy_channel import CHANCE, Titles

import csi
from csi.channels import CHANNELS, channel, reading
from csi.channels.frames import channel as frames

# A cover that rewrites the music and keeps its title, beside one that keeps the music and has no title.
MUSIC = {"rain/a": (0, 0, "Rain"), "sun/a": (1, 0, "Sun"), "sun/b": (1, 3, ""), "rain/b": (5, 0, "Rain")}
ORIGINAL, REWRITTEN = "music/rain/a.flac", "music/rain/b.flac"


def answers(library, model):
    hits = library.query([ORIGINAL, "music/sun/a.flac"], 1, exclude_self=True)
    return {
        "query": [(hit["track"], hit["score"]) for hit in hits if hit["match"]],
        "compare": csi.compare(ORIGINAL, REWRITTEN, model, html="page.html")["match"],
        "groups": len({row["work"] for row in library.groups()}),
        "evaluate": csi.evaluate("music", model)["map"],
    }


def test_it_finds_a_pair_that_the_music_misses_and_costs_the_others_nothing(tmp_path, monkeypatch, starter):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(reading, "IN_PROCESS", 99)
    monkeypatch.setattr(frames, "MOST", 1)  # so that the music offers a single candidate
    for name, (work, semitones, title) in MUSIC.items():
        tagged(Path(f"music/{name}.flac"), song(work, 20, semitones), title=title)
    (library := csi.Library("library")).index("music")
    before = answers(library, starter)
    [by_music] = before["query"]
    assert (by_music[0], before["compare"], before["groups"]) == ("music/sun/b.flac", False, 3)
    assert before["evaluate"] < 1

    monkeypatch.setattr(channel, "CHANNELS", [*CHANNELS, "toy_channel:Titles"])
    assert happened(library.index("music")) == {"tracks": 4, "unchanged": 4, "titles": 3}
    by_title = REWRITTEN, pytest.approx(1 - CHANCE**0.1, abs=1e-4)
    assert answers(library, starter) == {"query": [by_title, by_music], "compare": True, "groups": 2, "evaluate": 1}

    assert happened(library.index()) == {"tracks": 4}
    monkeypatch.setattr(frames.Frames, "version", 2)  # the titles and the one solo's melody are not read again
    assert happened(library.index(dry_run=True)) == happened(library.index()) == {"tracks": 4, "upgraded": 4}
    assert answers(library, starter)["query"] == [by_title, by_music]
    monkeypatch.setattr(Titles, "version", 2)
    assert happened(library.index(dry_run=True)) == {"tracks": 4, "upgraded": 4, "titles": 4}  # it opens no file
    assert happened(library.index()) == {"tracks": 4, "upgraded": 4, "titles": 3}
    monkeypatch.setattr(Titles, "version", 1)
    with pytest.raises(csi.CsiError, match="Upgrade csi"):
        library.query(ORIGINAL)
