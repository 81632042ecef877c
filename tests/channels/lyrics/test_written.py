import pytest
from libraries import tagged
from midi_files import keys, meta, smf
from mutagen import id3
from songs import song, write
from verses import FERRY, WINTER, lrc

from csi.channels.lyrics.words import Line
from csi.channels.lyrics.written import parse_lyrics, written_lyrics
from csi.corpus.tracks import Track

RUSSIAN = ["Утром поезд ушёл со станции", "И река бежит за городом", "Мой брат покрасил все окна"]  # noqa: RUF001
CHINESE = ["早晨的火车已经离开车站", "小河在城市的后面流淌", "我的哥哥把窗户都刷好了"]


def read(path, **span):
    return written_lyrics(Track("", "", path, **span))


def texts(path):
    return [line.text for line in read(path).lines]


def test_lrc_as_players_write_it():
    text = (
        "[ti:Ferry]\n[OFFSET: +500]\n[00:00.00]作词 : Someone\n[Chorus]\n[00:30.5][0:10.50] again  and again\n"
        "[00:12:250]<00:12.25>word <00:13.00>by word\n[00:15]\n\n[01:02,75]last\n[1:00:00.50]an hour in"
    )
    assert [line[:3] for line in parse_lyrics(text)] == [
        (10.0, 11.8, "again and again"),
        (11.8, 14.5, "word by word"),
        (30.0, 40.0, "again and again"),
        (62.2, 72.2, "last"),
        (3600.0, 3610.0, "an hour in"),
    ]
    assert parse_lyrics("[Verse 1]\r\nno times\r\n\r\n") == [Line(None, None, "no times")]


def test_no_line_is_lost_where_only_some_have_times():
    added = "A title\n[00:01]one\ntyped in later\n\n[00:05]two\n[00:09]\nunder its time"
    assert parse_lyrics(added) == [
        Line(1, 5, "one"),
        Line(1, 5, "typed in later"),
        Line(5, 9, "two"),
        Line(9, 19, "under its time"),
    ]
    begun = "[00:01]one\ntwo\nthree"
    assert parse_lyrics(begun) == [Line(None, None, text) for text in ("one", "two", "three")]


def test_a_file_whose_name_has_another_case_or_other_accents(tmp_path):
    path = write(tmp_path / "Caf\u00e9 Song.wav", song(0, 1))
    (tmp_path / "cafe\u0301 song.lrc").write_text(lrc(FERRY))
    assert texts(path) == FERRY
    path.with_suffix(".lrc").write_text(lrc(WINTER))
    assert texts(path) == WINTER


@pytest.mark.parametrize(
    ("name", "lines", "encoding", "newline"),
    [
        ("a.lrc", FERRY, "utf-8-sig", "\r\n"),
        ("a.LRC", FERRY, "utf-16", "\r"),
        ("a.wav.lrc", [*FERRY, "Où est le café"], "cp1252", "\n"),
        ("a.lrc", RUSSIAN, "cp1251", "\r\n"),
        ("a.lrc", CHINESE, "gb18030", "\r\n"),
    ],
)
def test_a_file_beside_the_track_in_any_encoding(tmp_path, name, lines, encoding, newline):
    (tmp_path / name).write_text(lrc(lines), encoding, newline=newline)
    assert texts(write(tmp_path / "a.wav", song(0, 1))) == lines


@pytest.mark.parametrize("ending", [".mp3", ".flac", ".m4a", ".opus"])
def test_tags_and_a_file_that_overrules_them(tmp_path, ending):
    path = tagged(tmp_path / f"a{ending}", song(0, 1), lyrics="\n".join(FERRY))
    assert (texts(path), read(path).source) == (FERRY, "tags")
    (tmp_path / "a.lrc").write_text("[00:00.00]Instrumental")
    assert texts(path) == FERRY
    (tmp_path / "a.lrc").write_text(lrc(WINTER))
    assert texts(path) == WINTER


def test_id3_with_times_comes_before_id3_without(tmp_path):
    tags = id3.ID3(path := tagged(tmp_path / "a.mp3", song(0, 1)))
    tags.add(id3.USLT(encoding=1, lang="eng", desc="a: b", text="\r".join(WINTER)))
    tags.save()
    assert texts(path) == WINTER
    tags.add(id3.SYLT(encoding=3, format=2, type=1, text=[(line, 61_500 * at) for at, line in enumerate(FERRY)]))
    tags.save()
    assert read(path).lines[1] == Line(61.5, 71.5, FERRY[1])


def test_a_span_has_only_the_lines_that_are_timed_within_it(tmp_path):
    path = tagged(tmp_path / "album.flac", song(0, 1), lyrics="\n".join(WINTER))
    assert read(path, start=5) is None
    (tmp_path / "album.lrc").write_text(lrc(FERRY))
    assert read(path, start=5, end=11).lines == (Line(1, 4, FERRY[2]), Line(4, 6, FERRY[3]))


@pytest.mark.parametrize(("kind", "form"), [(1, "/{}"), (5, "{}\r")])
def test_karaoke_midi(tmp_path, kind, form):
    events = [meta(1, b"@TA title"), meta(1, b"Sequenced by someone")]
    for at, line in enumerate(FERRY):
        text = form.format(line)
        events += [meta(kind, text[cut : cut + 3].encode(), 100 + 300 * at + cut) for cut in range(0, len(text), 3)]
    (path := tmp_path / "a.kar").write_bytes(smf(events, keys()))
    assert texts(path) == FERRY and read(path).lines[1][:2] == (4, 7)
    path.write_bytes(smf(keys()))
    assert read(path) is None
