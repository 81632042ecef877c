"""Albums, images with cue sheets and flat folders, through the commands."""

import io
from pathlib import Path

import mutagen
import numpy as np
import pages
import pytest
import soundfile
import soxr
from commands import as_json, command
from libraries import happened, tagged
from scipy.signal import correlate
from songs import RATE, song, write

import csi
from csi.channels import reading
from csi.corpus.manifest import read_manifest
from csi.corpus.sources import list_tracks, read_listed
from csi.library import changes
from csi.settings import Source

SECONDS, TITLES = 12, ["One", "Two", "Three"]
IDS = [f"music/Album/Album.flac#{number}" for number in (1, 2, 3)]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(reading, "IN_PROCESS", 99)
    write(Path("two.wav"), song(1, SECONDS))


def sheet(image="music/Album/Album.flac", titles=TITLES, seconds=SECONDS):
    lines = ['PERFORMER "Ana"', 'TITLE "Record"', f'FILE "{Path(image).name}" WAVE']
    for at, title in enumerate(titles):
        lines += [f"TRACK {at + 1:02} AUDIO", f'TITLE "{title}"', f"INDEX 01 00:{at * seconds:02}:{at:02}"]
    Path(image).with_suffix(".cue").write_text("\n".join(lines))


def album(image="music/Album/Album.flac", titles=TITLES):
    write(Path(image), np.concatenate([song(work, SECONDS) for work in range(3)]))
    sheet(image, titles)


def indexed(*names):
    library = csi.Library("library", "2dfm")
    library.index(names)
    return library


def works(*names):
    """A library and `embed` must agree."""
    found = [row["work"] for row in indexed(*names).list()]
    csi.embed(names, "2dfm", output="vectors.npy")
    assert [track.work for track in read_manifest(Path("vectors.csv"))] == found
    return found


def test_an_images_songs_are_found_heard_grouped_and_read_back():
    album()
    library = csi.Library("library")
    library.index("music")
    assert [(row["track"], row["work"], row["title"], row["artist"]) for row in library.list()] == [
        (name, f"Ana - {title}", title, "Ana") for name, title in zip(IDS, TITLES, strict=True)
    ]
    [hit] = library.query("two.wav", 1, html="page.html")
    assert (hit["track"], hit["relation"]) == (IDS[1], "same-recording")
    assert hit["start"] - hit["query_start"] == pytest.approx(SECONDS, abs=0.3)
    [card] = pages.read(Path("page.html")).cards
    samples, rate = soundfile.read(io.BytesIO(card["clips"][1]))
    heard, meant = soxr.resample(samples, rate, RATE), song(1, SECONDS)
    assert correlate(heard, meant).max() > 0.8 * np.linalg.norm(heard) * np.linalg.norm(meant)

    hits = library.query("music/Album/Album.cue", 3, exclude_self=True)
    assert {(row["query"], row["track"]) for row in hits} == {(a, b) for a in IDS for b in IDS if a != b}
    assert [csi.compare("two.wav", name)["relation"] == "same-recording" for name in IDS] == [False, True, False]
    with pytest.raises(csi.CsiError, match=r"lists 3 tracks\. Name one"):
        csi.compare("two.wav", "music/Album/Album.cue")

    command("groups library -o groups.csv")
    assert happened(library.index("groups.csv")) == {"tracks": 3, "relabelled": 3}
    np.testing.assert_array_equal(csi.embed("groups.csv", "2dfm"), csi.embed(IDS, "2dfm"))
    assert [row["title"] for row in library.remove(IDS[1])] == ["Two"]


def test_a_library_follows_a_sheet_that_is_added_corrected_moved_and_deleted():
    album()
    Path("music/Album/Album.cue").unlink()
    library = indexed("music")
    sheet()
    foreseen = library.index("music", dry_run=True)
    assert happened(library.index("music")) == happened(foreseen) == {"tracks": 3, "added": 3, "dropped": 1}
    assert happened(library.index(IDS[1])) == {"tracks": 3, "unchanged": 1}
    sheet(titles=["One", "Deux", "Three"])
    assert happened(library.index("music")) == {"tracks": 3, "unchanged": 2, "relabelled": 1}
    assert library.list()[1]["work"] == "Ana - Deux"
    sheet(titles=["One", "Deux"])
    assert happened(library.index("music")) == {"tracks": 2, "unchanged": 1, "added": 1, "dropped": 2}
    Path("music/Album").rename("music/Record")
    assert happened(library.index("music", prune=True)) == {"tracks": 2, "moved": 2}
    Path("music/Record/Album.cue").unlink()
    assert happened(library.index("music")) == {"tracks": 1, "added": 1, "dropped": 2}


def test_a_data_sets_image_holds_versions_or_an_album_as_its_sheet_says():
    album()
    album("music/Rain/takes.flac", ["Rain", "Rain (live)", "Rain, slow"])
    list_tracks(Source("folder", Path("music")), Path("cache"), [], Path("listed.csv"))
    tracks = read_listed(Path("listed.csv"))
    assert [track.work for track in tracks] == [f"Ana - {title}" for title in TITLES] + ["Rain"] * 3
    assert [(track.start, track.end) for track in tracks[3:]] == [
        (None, 12.01333),
        (12.01333, 24.02667),
        (24.02667, None),
    ]
    scores = csi.evaluate("music", "2dfm")
    assert (scores["tracks"], scores["queries"]) == (6, 3)


def test_tags_that_an_earlier_reader_stored_are_read_again(monkeypatch):
    file = mutagen.File(tagged(Path("music/a.m4a"), song(0, 3)))
    file["©ART"] = ["Ana", "Bo"]
    file.save()
    with monkeypatch.context() as earlier:
        earlier.setattr(changes, "READER", 0)
        earlier.setattr("csi.audio.contents.tags_of", lambda *_: {"artist": "Ana"})
        assert indexed("music").list()[0]["artist"] == "Ana"
    assert indexed("music").list()[0]["artist"] == "Ana;Bo"


@pytest.mark.parametrize("title", ["I. Allegro", "Allegro ma non troppo", "3. Menuetto & Trio", "Track 01", "Intro"])
def test_a_title_that_many_pieces_have_makes_no_work(title):
    for number, name in enumerate([title, "Rain", title, "Rain"]):
        tagged(Path(f"music/{number // 2}/{number}.flac"), song(number, 3), title=name, artist="Ana", album="Record")
    assert works("music") == ["music/0/0.flac", "Ana - Rain", "music/1/2.flac", "Ana - Rain"]


def test_a_movement_belongs_to_its_piece_and_composer():
    pieces = [("No. 1", "Bach"), ("No. 2", "Bach"), ("No. 1", "Haydn"), ("No. 1", "Bach")]
    for number, (piece, composer) in enumerate(pieces):
        tags = {"title": "I. Allegro", "work": piece, "composer": composer, "artist": "Ana"}
        tagged(Path(f"music/Sonatas/{number}.flac"), song(number, 3), **tags)
    assert works("music") == [f"Ana - {composer}: {piece}: I. Allegro" for piece, composer in pieces]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["music"], "aabbcc"),
        (["music/a", "music/b", "music/c"], "aabbcc"),
        (["music/a"], ["music/a/0.wav", "music/a/1.wav"]),
        (["music/a/0.wav", "music/a/1.wav"], ["music/a/0.wav", "music/a/1.wav"]),
        (["music/a", "music/b"], ["music/a/0.wav", "music/a/1.wav", "music/b/2.wav", "music/b/3.wav"]),
    ],
)
def test_a_folder_names_a_work_only_among_other_works(names, expected):
    for number, folder in enumerate("aabbcc"):
        write(Path(f"music/{folder}/{number}.wav"), song(number, 3))
    assert works(*names) == list(expected)
    assert [row["work"] for row in indexed("music").list()] == list("aabbcc")
    assert [row["work"] for row in indexed("music/a").list()] == list("aabbcc")


@pytest.mark.parametrize(
    ("folder", "titles", "is_work"),
    [
        ("Downloads", ["Rain", "Help", "Michelle"], False),
        ("Sonatas", ["I. Allegro", "II. Adagio", "I. Allegro"], False),
        ("Yesterday", ["Yesterday", "Ayer"], True),
        ("w17", ["Rain", "Rain - live in Rome", "Pluie"], True),
    ],
)
def test_titles_tell_a_folder_of_songs_from_one_of_versions(folder, titles, is_work):
    for number, title in enumerate(titles):
        tagged(Path(f"music/{folder}/{number}.flac"), song(number, 3), title=title, artist="Ana")
    found = works("music")
    assert found == [folder] * len(titles) if is_work else len(set(found)) == len(titles)


@pytest.mark.parametrize(
    ("tag", "values", "count"),
    [
        ("album", ["Sonata No. 1", "Sonata No. 2"], 2),
        ("album", ["Sonata No. 1", "Sonata No. 1 & No. 2"], 1),
        ("album", ["Recital 1955", "Recital 1981"], 1),
        ("composer", ["Mozart", "Haydn"], 2),
        ("composer", ["Mozart", "W. A. Mozart"], 1),
    ],
)
def test_albums_and_composers_tell_two_first_movements_apart(tag, values, count):
    for number, value in enumerate(values):
        tagged(Path(f"music/w1/{number}.flac"), song(number, 3), title="I. Allegro", artist="Ana", **{tag: value})
    assert len(set(works("music"))) == count


def test_a_flat_folder_gets_no_perfect_score():
    for number in range(3):
        write(Path(f"music/flat/{number}.wav"), song(number, 3))
    works("music/flat")
    Path("list.csv").write_text(command("list library"))
    with pytest.raises(csi.CsiError, match="None of the 3 tracks has another version"):
        csi.evaluate("list.csv", "2dfm")
    with pytest.raises(csi.CsiError, match="None of the 3 tracks has another version"):
        csi.score("vectors.npy", "vectors.csv")
    with pytest.raises(csi.CsiError, match="of one work, 'flat'"):
        csi.evaluate("music", "2dfm")
    Path("one.csv").write_text("work\nflat\nflat\nflat\n")
    with pytest.raises(csi.CsiError, match="of one work, 'flat'"):
        csi.score("vectors.npy", "one.csv")


def test_pruning_knows_a_folder_of_odd_endings():
    for number in range(2):
        write(Path("music/a.wav"), song(number, 3)).rename(f"music/{number}.qta")
    library = indexed("music")
    Path("music/0.qta").unlink()
    assert as_json("index library music --prune")["dropped"] == len(library) == 1
