"""A library with lyrics. They are written down here, so no model is needed."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from commands import as_json, command
from libraries import happened, killed_before, without_torch
from projects import COLD, environment
from songs import song, write
from verses import FERRY, WINTER, lrc, made_up

import csi
from csi.channels import reading
from csi.channels.frames import channel as frames
from csi.channels.lyrics import channel
from csi.channels.lyrics.scores import Words
from csi.channels.lyrics.words import Line, Transcript
from csi.corpus.tracks import Track

# A cover that rewrites the music and keeps the words, and a translation, which keeps the music.
SONGS = {
    "ferry/a": (0, 0, FERRY),
    "winter/a": (1, 0, WINTER),
    "winter/b": (1, 3, made_up(0, 6)),
    "ferry/b": (5, 0, FERRY),
}
ORIGINAL, REWRITTEN = "music/ferry/a.wav", "music/ferry/b.wav"


@pytest.fixture
def library(tmp_path, monkeypatch, starter):
    """Of the music alone, though each track has its .lrc."""
    monkeypatch.setattr(reading, "IN_PROCESS", 99)
    monkeypatch.chdir(tmp_path)
    for name, (work, semitones, lines) in SONGS.items():
        write(Path(f"music/{name}.wav"), song(work, 20, semitones)).with_suffix(".lrc").write_text(lrc(lines, 2))
    (opened := csi.Library("library", starter)).index("music")
    return opened


def test_words_find_a_cover_that_the_music_misses_and_cost_a_translation_nothing(library, starter, monkeypatch):
    monkeypatch.setattr(frames, "MOST", 1)  # so that the music offers a single candidate
    queries = [ORIGINAL, "music/winter/a.wav"]
    missed, translation = library.query(queries, 1, exclude_self=True)
    assert not missed["match"] and translation["match"] and "evidence" not in missed
    assert library.index(lyrics=True, dry_run=True) == library.index(lyrics=True)

    found, same = library.query(queries, 1, exclude_self=True)
    assert same == translation | {"evidence": "music"}
    assert (found["track"], found["match"], found["evidence"], found["relation"]) == (
        REWRITTEN,
        True,
        "words",
        "version",
    )
    assert (found["query_start"], found["start"]) == (0, 0)
    assert len({row["work"] for row in library.groups()}) == 2
    compared = as_json(f"compare {ORIGINAL} {REWRITTEN} --lyrics --html page.html")
    assert (compared["match"], compared["evidence"]) == (True, "words")
    assert csi.evaluate("music", starter)["map"] < csi.evaluate("music", starter, lyrics=True)["map"] == 1

    command("index library --no-lyrics")
    assert library.query(queries, 1, exclude_self=True) == [missed, translation]


def test_text_finds_a_song_and_follows_its_files(library):
    with pytest.raises(csi.CsiError, match="--lyrics"):
        library.query_text("seven horses")
    assert happened(library.index(lyrics=True)) == {"tracks": 4, "lyrics": 4}
    best = without_torch("query", "library", "--text", 'Put "another" LOG on the fire* OR NOT')[0]
    assert (best["track"], best["start"], best["words"][:31]) == ("music/winter/a.wav", 4, WINTER[2] + " /")
    assert library.query_text("zzz") == []
    for text, why in ("?!", "no words"), ("la " * 999, "limit"):
        with pytest.raises(csi.CsiError, match=why):
            library.query_text(text)

    assert happened(library.index()) == {"tracks": 4}
    Path("music/winter/a.lrc").write_text("\n".join(["Eleven penguins dancing", *WINTER[1:]]))
    assert happened(library.index()) == {"tracks": 4, "lyrics": 1}
    [row] = library.query_text("penguins")
    assert (row["words"], row["start"], library.query_text("horses")) == ("Eleven penguins dancing", None, [])
    library.remove("music/winter/a.wav")
    assert library.query_text("penguins") == []


@pytest.mark.slow
def test_a_killed_run_can_be_searched_and_goes_on(library):
    killed_before("COMMIT", 5, "index", "library", "--lyrics")  # after the choice, two steps of the music, and a track
    assert library.query("music/winter/a.wav", 1, exclude_self=True)[0]["match"]
    assert 0 < library.index()["lyrics"] < 4
    assert len(library.query_text("the morning train has left")) >= 2


@pytest.mark.slow
def test_with_no_model_the_message_says_how_to_get_one_and_the_music_is_kept(library, tmp_path):
    def offline(*arguments):
        bare = environment() | COLD | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
        program = [sys.executable, "-c", "from csi.cli.main import main; main()", *arguments]
        return subprocess.run(program, env=bare, capture_output=True, text=True)

    Path("music/winter/b.lrc").unlink()
    Path("music/ferry/a.lrc").unlink()
    failed = offline("index", "library", "--lyrics")
    assert failed.returncode == 1 and "hf download openai/whisper-base" in failed.stderr
    assert "Traceback" not in failed.stderr and len(library) == 4
    assert library.query_text(FERRY[0])[0]["track"] == REWRITTEN  # written lyrics do not wait for the first track's
    searched = offline("query", "library", "music/winter/b.wav", "--exclude-self", "--json")
    assert json.loads(searched.stdout)[0]["match"] and "do so in `csi index`" in searched.stderr


def test_audio_that_was_heard_is_heard_again_only_by_another_model(tmp_path, monkeypatch):
    monkeypatch.setattr(channel, "transcribe", lambda track, name: Transcript((Line(0, 1, "anew"),), name))
    track, earlier = Track("", "", write(tmp_path / "a.wav", song(0, 1))), Words(Transcript((), "one"))
    one, other = (channel.Lyrics({"lyrics": name}, None) for name in ("one", "other"))
    assert one.is_current(kept := one.revise(earlier, track, False), track) and kept.transcript == earlier.transcript
    assert not other.is_current(kept, track) and other.revise(kept, track, False).transcript.lines
