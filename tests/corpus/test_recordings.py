"""Files and folders as tracks: cue sheets as people have them, and any ending."""

import random
from pathlib import Path

import mutagen
import numpy as np
import pytest
from libraries import tagged
from mutagen import flac
from songs import RATE, song, write
from test_audio import encode

from csi.audio import decode
from csi.corpus.inputs import named_tracks
from csi.corpus.sources import audio_state, listing
from csi.errors import CsiError
from csi.settings import Source

SOUND = song(0, 9)
SHEET = """REM GENRE Pop
PERFORMER "Ana"
TITLE "Record"
FILE "Album.flac" WAVE
  TRACK 01 AUDIO
    TITLE "One"
    INDEX 01 00:00:00
  TRACK 02 AUDIO
    TITLE "Two"
    PERFORMER "Bo"
    ISRC GBAYE6500521
    INDEX 00 00:02:00
    INDEX 01 00:03:15
    INDEX 02 00:04:00
  TRACK 03 AUDIO
    TITLE "Three"
    INDEX 01 00:06:00
"""
SONGS = [("One", "Ana", None, 3.2), ("Two", "Bo", 3.2, 6), ("Three", "Ana", 6, None)]


@pytest.fixture(autouse=True)
def image(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write(Path("music/Album.flac"), SOUND)


def sheet(text=SHEET, name="Album.cue", encoding="utf-8"):
    Path("music", name).write_bytes(text.encode(encoding))


def songs(name="music"):
    tracks = named_tracks([name])
    return [(each.columns.get("title"), each.columns.get("artist"), each.start, each.end) for each in tracks]


@pytest.mark.parametrize("name", ["music", "music/Album.flac", "music/Album.cue"])
def test_an_image_is_its_songs_however_it_is_named(image, name):
    sheet()
    tracks = named_tracks([name])
    assert [track.track for track in tracks] == [f"music/Album.flac#{number}" for number in (1, 2, 3)]
    assert songs(name) == SONGS
    assert tracks[1].columns == {"title": "Two", "artist": "Bo", "album": "Record", "isrc": "GBAYE6500521"}
    joined = np.concatenate([decode(track.path, track.start, track.end)[0] for track in tracks])
    np.testing.assert_array_equal(joined, decode(image)[0])


def test_one_song_is_named_by_its_number():
    with pytest.raises(CsiError, match="no cue sheet"):
        songs("music/Album.flac#2")
    sheet()
    assert songs("music/Album.flac#2") == songs("music/Album.cue#02") == SONGS[1:2]
    with pytest.raises(CsiError, match=r"no track 4\. .*#1 to .*#3"):
        songs("music/Album.flac#4")
    write(Path("other.wav"), SOUND).rename("music/Album.flac#2")
    assert songs("music/Album.flac#2") == [(None,) * 4]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("\n", " \n\n\t"),
        ('"', ""),
        ("TRACK", "track"),
        ("INDEX 01", "Index\t1"),
        ("00:06:00\n", "0:06\n\x1a"),
        ("REM GENRE Pop", 'REM TITLE "Not this"\nREM TRACK 9\nCATALOG 0000000000000'),
        ('"Album.flac"', '"Album.wav"'),
        ('"Album.flac"', '"ALBUM.FLAC"'),
        ('"Album.flac"', r'"D:\Rips\Album.ape"'),
        ('"Album.flac" WAVE', '"CDImage.wav"'),
        ("  TRACK 03 AUDIO\n", '  TRACK 03 AUDIO\nFLAGS DCP\nPREGAP 00:02:00\nFILE "Album.flac" WAVE\n'),
        ("00:06:00\n", '00:06:00\nFILE "data.bin" BINARY\nTRACK 04 MODE1/2352\nINDEX 01 00:00:00\n'),
        ('FILE "Album', 'FILE "data.iso" BINARY\nTRACK 00 MODE1/2048\nINDEX 01 00:00:00\nFILE "Album'),
    ],
)
def test_a_sheet_as_it_was_typed_or_ripped_gives_the_same_songs(caplog, old, new):
    sheet(SHEET.replace(old, new))
    assert songs() == songs("music/Album.flac") == SONGS
    assert not caplog.messages


@pytest.mark.parametrize(
    ("encoding", "artist", "title"),
    [
        ("utf-8", "Ana", "é"),
        ("utf-8-sig", "Ana", '12" mix, "live"'),
        ("utf-16", "Björk", "夜"),
        ("cp1252", "Björk", "Don\u2019t"),
        ("cp1252", "Ana", "Mañana"),
        ("cp1250", "Dvořák", "Měsíčku na nebi"),
        ("cp1251", "Кино", "Группа крови"),
        ("cp932", "坂本九", "上を向いて歩こう"),
        ("gbk", "邓丽君", "月亮代表我的心"),
    ],
)
def test_a_sheet_is_read_in_its_own_encoding(image, encoding, artist, title):
    image.rename(f"music/{artist}.flac")
    sheet(SHEET.replace("Ana", artist).replace("Album", artist).replace("One", title), "x.CUE", encoding)
    write(Path("music/other.wav"), SOUND)
    assert songs(f"music/{artist}.flac")[0] == (title, artist, None, 3.2)


def test_a_data_track_ends_the_song_before_it():
    sheet(SHEET + "TRACK 04 MODE2/2352\nINDEX 00 00:07:00\nINDEX 01 00:08:00\n")
    assert songs() == [*SONGS[:2], ("Three", "Ana", 6, 7)]


def test_only_a_long_pause_before_the_first_song_is_a_hidden_one():
    for start, spans in ("02", [(2, 60), (60, None)]), ("45", [(None, 45), (45, 60), (60, None)]):
        first = f"TRACK 01 AUDIO\nINDEX 00 00:00:00\nINDEX 01 00:{start}:00\n"
        sheet(f"FILE Album.flac WAVE\n{first}TRACK 02 AUDIO\nINDEX 01 01:00:00")
        assert [each[2:] for each in songs()] == spans


def test_a_sheet_of_several_files_divides_only_those_with_several_songs():
    tagged(Path("music/more/4.flac"), SOUND, title="Own")
    write(Path("music/more/5.wav"), SOUND)
    sheet(
        SHEET + 'TRACK 04 AUDIO\nTITLE "Four"\nINDEX 00 00:08:00\nFILE "more\\4.wav" WAVE\nINDEX 01 00:00:00\n'
        'FILE "more/5.wav" WAVE\nTRACK 05 AUDIO\nTITLE "Five"\nINDEX 00 00:00:00\nINDEX 01 00:01:00\n'
    )
    assert songs() == songs("music/Album.cue") == [*SONGS, (None, "Ana", None, None), ("Five", "Ana", None, None)]
    assert named_tracks(["music"])[3].track == "music/more/4.flac"


def test_two_sheets_for_one_image_give_its_songs_once():
    sheet(), sheet(SHEET.replace(".flac", ".wav"), "Album.wav.cue")
    assert songs() == SONGS


def test_a_sheet_whose_image_is_gone_divides_no_other_file(image, caplog):
    image.unlink()
    write(Path("music/01 One.flac"), SOUND[: 3 * RATE])
    sheet()
    assert songs("music/01 One.flac") == [(None,) * 4]
    assert not caplog.messages
    assert songs() == [(None,) * 4]
    assert "Album.cue names the file 'Album.flac', which is not there" in caplog.text
    with pytest.raises(CsiError, match="Mend its FILE line"):
        songs("music/Album.cue")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("00:06:00", "six", "line 17 must give minutes"),
        ("00:06:00", "00:01:00", "line 15 must start after"),
        ("    INDEX 01 00:06:00", "", "line 15 has no start"),
        ("  TRACK 03 AUDIO", "", "line 17 repeats an INDEX"),
        (SHEET, "", "no audio track"),
    ],
)
def test_a_broken_sheet_is_named_and_loses_no_audio(caplog, old, new, message):
    sheet(SHEET.replace(old, new))
    with pytest.raises(CsiError, match=rf"Album\.cue: .*{message}"):
        songs("music/Album.cue")
    assert songs() == [(None,) * 4]
    assert message in caplog.text


def test_random_damage_gives_songs_in_order_or_a_message():
    chance, outcomes = random.Random(0), set()
    for _ in range(300):
        data = bytearray(SHEET.encode())
        for _ in range(chance.randint(1, 6)):
            data[chance.randrange(len(data))] = chance.choice(b'\0\n"/:0179\xe9\xff')
        Path("music/Album.cue").write_bytes(data)
        try:
            tracks = named_tracks(["music/Album.cue"])
        except CsiError:
            outcomes.add("refused")
        else:
            times = [time for track in tracks for time in (track.start or 0, track.end or np.inf)]
            outcomes.add(times == sorted(times) and len({track.track for track in tracks}) == len(tracks))
    assert outcomes == {True, "refused"}


@pytest.mark.parametrize(("name", "codec"), [("a.flac", "flac"), ("a.wv", "wavpack")])
def test_a_sheet_in_the_tags_counts_unless_one_lies_beside_the_file(name, codec):
    file = mutagen.File(path := encode(Path("music", name), codec, SOUND.astype("f4"), RATE))
    file.update({"Cuesheet": SHEET.replace("Two", "2"), "cue_track02_TITLE": "Two", "title": "Whole"})
    file.save()
    assert songs(path) == SONGS
    sheet(SHEET.replace("Album.flac", name).replace('TITLE "One"', ""))
    assert songs(path) == [("", "Ana", None, 3.2), *SONGS[1:]]


def test_a_song_that_kept_its_albums_name_and_sheet_stays_whole(image):
    tagged(image, SOUND[: 3 * RATE], cuesheet=SHEET)
    assert songs() == [(None,) * 4]
    sheet(SHEET.replace(".flac", ".wav"))
    assert songs() == [(None,) * 4]


@pytest.mark.parametrize(("name", "codec"), [("a.wv", "wavpack"), ("a.tta", "tta"), ("a.wav", "pcm_s16le")])
def test_songs_are_cut_at_the_very_sample(name, codec):
    path = encode(Path("music", name), codec, np.resize(SOUND, 9 * 44_100).astype("f4"), 44_100)
    sheet(SHEET.replace("Album.flac", name).replace("06:00", "06:74"))
    np.testing.assert_array_equal(decode(path, *songs(path)[2][2:])[0], decode(path)[0][6 * 44_100 + 74 * 588 :])


def test_flacs_own_list_of_tracks_is_a_sheet(image):
    file, block = flac.FLAC(image), flac.CueSheet(None)
    block.media_catalog_number, block.lead_in_samples, block.compact_disc = b"", 0, False
    for number, start, indexes in (1, 0, [(1, 0)]), (2, 2 * RATE, [(0, 0), (1, RATE)]), (255, 9 * RATE, []):
        block.tracks.append(flac.CueSheetTrack(number, start, b"GBAYE650052%d" % (number % 10)))
        block.tracks[-1].indexes = [flac.CueSheetTrackIndex(*index) for index in indexes]
    file.metadata_blocks.append(block)
    file.save()
    found = [(track.start, track.end, track.columns["isrc"]) for track in named_tracks([image])]
    assert found == [(None, 3, "GBAYE6500521"), (3, None, "GBAYE6500522")]


def test_a_folder_gives_what_holds_audio_whatever_its_ending():
    wanted = {"memo.qta": ".m4a", "no ending": ".mp3", "song.txt": ".flac", "take.1": ".wav", "x.jpg": ".opus"}
    for name, ending in (wanted | {"song.mp3.part": ".mp3"}).items():
        tagged(Path(f"made{ending}"), SOUND[:RATE]).rename(f"music/{name}")
    encode(Path("film.mp4"), None, None, picture="mpeg4").rename("music/picture.heic")
    Path("music/notes").write_text("Ripped in 1999\n")
    Path("music/rip.log").write_text("Ripped in 1999\n", "utf-16")
    Path("music/empty").touch()
    np.save("music/vectors.npy", SOUND)
    for number in range(10):
        Path(f"music/{number}.bin").write_bytes(np.random.default_rng(number).bytes(30_000))
    assert [track.path.name for track in named_tracks(["music"])] == ["Album.flac", *wanted]


def test_the_workflow_notices_a_sheet_and_an_odd_ending():
    source, states = Source("folder", Path("music")), []
    for change in (
        lambda: None,
        sheet,
        lambda: sheet(SHEET.replace("06:00", "07:00")),
        lambda: write(Path("a.wav"), SOUND).rename("music/a"),
    ):
        change()
        states.append(listing(source))
    assert len(set(states)) == 4
    before = audio_state(source, Path("audio"))
    Path("music/rip.log").write_text("Ripped in 1999\n")
    assert (listing(source), audio_state(source, Path("audio"))) == (states[-1], before)
    write(Path("a.wav"), SOUND[:RATE]).rename("music/a")
    assert audio_state(source, Path("audio")) != before
