import random
from dataclasses import replace
from pathlib import Path

import pytest

from csi.corpus.manifest import read_manifest, seconds, write_manifest
from csi.corpus.tracks import Track
from csi.errors import CsiError
from csi.storage import delimited

CLEAN = "work,path,split,title\n001,a/x.mp3,train,Été\nNone,b/y.mp3,val,夜\n"


@pytest.fixture
def read(tmp_path):
    def saved(text, **options):
        (tmp_path / "m.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_manifest(tmp_path / "m.csv", **options)

    return saved


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", " , ")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", "\n\n,,,\n", ",,\n")),
        "\ufeff" + CLEAN,
        "sep=,\nMy covers, by work\n\n" + CLEAN,
        CLEAN.replace("work,path,split,title", 'Work,PATH, "Split" ,Title').replace("val", "Validation"),
        CLEAN.replace("/", "\\"),
        CLEAN + CLEAN,
        ",work,path,split,title\n0,001,./a/x.mp3,train,Été\n1,None,b/y.mp3,val,夜",
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(read, tmp_path, text):
    assert read(text) == [
        Track("001/a/x.mp3", "001", tmp_path / "a/x.mp3", split="train", columns={"title": "Été"}),
        Track("None/b/y.mp3", "None", tmp_path / "b/y.mp3", split="val", columns={"title": "夜"}),
    ]


def test_stray_quotes_are_text_and_a_cell_may_hold_lines(read):
    text = (
        'work,path,title\na,1.mp3,"Heroes\nb,2.mp3,12" mix\nc,3.mp3,"x, ""y"""\nd,4.mp3,"two\nlines"\ne,5.mp3,"A" side'
    )
    with pytest.raises(CsiError, match="line 2"):
        read(text.replace('12" mix', 'mix"'))
    assert [track.columns["title"] for track in read(text)] == [
        '"Heroes',
        '12" mix',
        'x, "y"',
        "two\nlines",
        '"A" side',
    ]


def test_no_run_of_quotes_swallows_a_row(read):
    rng = random.Random(0)
    for _ in range(300):
        rows = [f"w,{index}.mp3,{''.join(rng.choices(['a', ' ', chr(34)], k=3))}" for index in range(5)]
        try:
            assert len(read("\n".join(["work,path,title", *rows]))) == 5
        except CsiError as error:
            assert "quote" in str(error)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "header"),
        ("song,file\na,b.mp3", "header row that names `work` and `path` or `url`"),
        ("work,path\n", "no tracks"),
        ("work,path,Work\na,b,c", "two columns are named work"),
        ("work,path\n\n,b.mp3", "line 3: work is empty"),
        ("work,path\na,", "line 2: the row has no path or url"),
        ("work,path\nHello, Dolly,b.mp3", "line 2: the row has more cells"),
        ("work,url\na,b.mp3", "must start with http"),
        ("work,path,split\na,b,tset", "'tset'"),
        ("work,path,role\na,b,cover", "'cover'"),
        ("work,path,start,end\na,b,5,4", "must come after"),
        ("work;path;start\na;b;1,234", "could be 1234 or 1.234"),
        ("track,work,path\nt,a,b\nt,a,c", "lines 2 and 3"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_mistake_is_named(read, text, cause):
    with pytest.raises(CsiError, match=cause):
        read(text)


def test_works_that_look_alike_are_one_or_are_pointed_out(read, caplog):
    assert {track.work for track in read("work,path\nÉté x,a\nE\u0301te\u0301\xa0x,b")} == {"Été x"}
    assert len({track.work for track in read("work,path\nHelp,a\nhelp,b")}) == 2
    assert "'Help' and 'help' count as two works" in caplog.text


def test_times():
    assert {seconds(text) for text in ("83.5", "83,5", "83,50", "1:23.5", "0:01:23,5", "8.35E+01", "83.5 s")} == {83.5}
    assert (seconds("75:00"), seconds("1:00:00")) == (4500, 3600)
    for text in ("-1", "nan", "inf", "1:75", "1:2", "1:2:3:4", "1.234,5", ""):
        with pytest.raises(ValueError, match="not a time"):
            seconds(text)


def test_default_ids_tell_spans_works_and_videos_apart(read):
    rows = ["a,c.mp3,0,60", "a,c.mp3,60,", "b,c.mp3,,", "b,b/d.mp3,,", "b,https://youtu.be/-0zo3vbqJOE?t=1,,"]
    names = ["a/c.mp3@0-60", "a/c.mp3@60-", "b/c.mp3", "b/d.mp3", "b/-0zo3vbqJOE"]
    assert [track.track for track in read("\n".join(["work,path,start,end", *rows]))] == names


def test_scoring_keeps_every_row_and_indexing_needs_no_work(read, tmp_path, monkeypatch):
    tracks = read("work\nb\na\nb\n", need="work")
    assert [track.work for track in tracks] == ["b", "a", "b"]
    assert len({track.track for track in tracks}) == 3
    monkeypatch.setenv("HOME", "/home/someone")
    assert read("path\n~/a.mp3", need="path") == [Track("~/a.mp3", "", Path("/home/someone/a.mp3"))]


def test_too_many_rows_are_refused(read, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_LINES", 2)
    assert len(read(CLEAN)) == 2
    with pytest.raises(CsiError, match="more than 2 rows"):
        read(CLEAN + "a,b.mp3\n")


def test_a_written_manifest_reads_back_after_the_project_moves(tmp_path, monkeypatch):
    tracks = [
        Track("=1+1", "-x", tmp_path / 'old/my "a", b/é.MP3', start=0.1, end=2.0, columns={"title": "'@x; y"}),
        Track("-0zo3vbqJOE", "001", url="https://example.org/?a=1,2", split="test", role="query"),
        Track("None", "'Round Midnight", Path("/elsewhere/a.wav")),
    ]
    (tmp_path / "old").mkdir()
    monkeypatch.chdir(tmp_path / "old")
    write_manifest(Path("results/m.csv"), tracks)
    (tmp_path / "old").rename(tmp_path / "new")
    moved = replace(tracks[0], path=tmp_path / 'new/my "a", b/é.MP3')
    assert read_manifest(tmp_path / "new/results/m.csv") == [moved, *tracks[1:]]
