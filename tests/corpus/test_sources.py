import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from loopback import Reply, serve

from csi.corpus.sources import (
    audio_state,
    has_official,
    list_tracks,
    listing,
    needs_download,
    read_listed,
    source_tracks,
)
from csi.corpus.sources.covers import covers80, manifest
from csi.corpus.sources.covers.shs100k import read_list
from csi.errors import CsiError
from csi.settings import Source
from csi.storage import delimited

URL = "https://www.youtube.com/watch?v="
LIST = f'0\t0\t"Heroes\tBj\u00f6rk\t{URL}AAAAAAAAAAA\tTrue\n0\t1\tNone\tA; B, "C"\t{URL}-BBBBBBBBBB\tFalse\n'
SHS = {"list": LIST, "SHS100K-TRAIN": "0\t0\n0\t1\n", "SHS100K-VAL": "0\t1\n", "SHS100K-TEST": "7\t0\n"}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")


def tree(folder, files):
    for name in files:
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(files[name] if isinstance(files, dict) else name, encoding="utf-8")
    return Path(folder)


def listed(source, exclude=()):
    list_tracks(source, Path("cache"), list(exclude), Path("results/m.csv"))
    return {track.track: track for track in read_listed(Path("results/m.csv"))}


def test_a_folder_lists_audio_in_any_case_and_script_and_no_strays():
    wanted = ['001/a "b", c.MP3', "001/live/夜.webm", "...Baby/=x.flac"]
    strays = ["001/._a.mp3", "001/cover.jpg", "__MACOSX/001/a.mp3", ".git/a.mp3", "001/a.mp3.part", "loose.mp3"]
    folder = tree("mine", wanted + strays)
    (folder / "001/circle").symlink_to(folder.absolute())
    tracks = listed(Source("folder", folder))
    assert {name: track.work for name, track in tracks.items()} == {name: name.split("/")[0] for name in wanted}
    assert all(track.path.read_text() == name for name, track in tracks.items())


@pytest.mark.parametrize(
    ("files", "cause"), [([], "not a folder"), (["a.mp3"], "no audio in sub"), (["x/a/1.mp3", "x/b/1.mp3"], "mine/x")]
)
def test_the_wrong_folder_is_named(files, cause):
    with pytest.raises(CsiError, match=cause):
        listed(Source("folder", tree("mine", files)))


def test_covers80_follows_its_lists_from_any_level_the_archive_or_a_mirror():
    files = {"list1.list": "Let_It_Be/a+b\n", "list2.list": "Let_It_Be/c+d.1\r\n\r\n"}
    folder = tree("top/coversongs/covers32k", files | {f"Let_It_Be/{name}.mp3": "x" for name in ("a+b", "c+d.1", "e")})
    packed = Path(shutil.make_archive("covers80", "gztar", "top"))
    with serve({"/c.tgz": Reply(packed.read_bytes())}) as server:
        sources = [Source("covers80", path) for path in (folder, folder.parent, Path("top"), packed)]
        for source in sources + [Source("covers80", url=server.url("/c.tgz"))] * 2:
            tracks = listed(source)
            assert list(tracks) == ["Let_It_Be/a+b", "Let_It_Be/c+d.1"]
            assert all(track.path.exists() and track.columns["title"] == "Let It Be" for track in tracks.values())
        assert len(server.requests) == 1


@pytest.mark.parametrize("moved", [Reply(status=404), Reply(b"<html>We have moved</html>", content_type="text/html")])
def test_covers80_comes_from_its_second_address_into_the_cache_of_its_first(monkeypatch, moved):
    tree("top", {"list1.list": "w/a\n", "list2.list": "w/b\n"})
    packed = Path(shutil.make_archive("covers80", "gztar", "top"))
    with serve({"/first": moved, "/second": Reply(packed.read_bytes())}) as server:
        monkeypatch.setattr(covers80, "URL", server.url("/first"))
        monkeypatch.setattr(covers80, "MIRROR", server.url("/second"))
        with pytest.raises(CsiError, match=r"Cannot fetch .*/first"):
            listed(Source("covers80", url=covers80.URL))
        assert list(listed(Source("covers80"))) == list(listed(Source("covers80", url=covers80.URL))) == ["w/a", "w/b"]
    assert server.requests == ["/first", "/first", "/second"]


def test_the_real_covers80_leaves_out_its_unlisted_file(real_data):
    tracks = listed(Source("covers80", real_data / "covers80-half")).values()
    assert Counter(Counter(track.work for track in tracks if track.path.exists()).values()) == {2: 40}


def test_shs100k_lists_what_its_split_files_name_locally_or_from_a_mirror():
    with serve({f"/meta/{name}": Reply(text.encode()) for name, text in SHS.items()}) as server:
        tracks = listed(Source("shs100k", url=server.url("/meta")))
    assert tracks == listed(Source("shs100k", tree("repository/meta", SHS).parent))
    assert [(name, track.split, track.url[-11:], track.columns) for name, track in tracks.items()] == [
        ("0_0", "train", "AAAAAAAAAAA", {"title": '"Heroes', "performer": "Bj\u00f6rk"}),
        ("0_1", "val", "-BBBBBBBBBB", {"title": "None", "performer": 'A; B, "C"', "also_in": "train"}),
        ("7_0", "test", "", {}),
    ]


def test_a_spreadsheets_copy_of_the_list_reads_and_a_broken_row_is_named():
    text = f';set_id;ver_id;title;performer;url;status\n5;0.0;3;"a;\n""b""";1999;{URL}AAAAAAAAAAA;True\n'
    assert read_list(tree(".", {"list": text}) / "list") == {"0_3": ('a; "b"', "1999", f"{URL}AAAAAAAAAAA")}
    with pytest.raises(CsiError, match="line 1"):
        read_list(tree(".", {"list": f"n/a;0;a;b;{URL}AAAAAAAAAAA\n{text}"}) / "list")


def test_the_real_partial_list_counts_against_the_whole_test_set(real_data):
    assert len(read_list(real_data / "shs100k/list-part.csv")) == 19_623
    tracks = source_tracks(Source("shs100k", real_data / "shs100k"), Path("cache"))
    test = [track for track in tracks if track.split == "test"]
    assert (len(test), len({track.work for track in test})) == (10_547, 1_692)
    assert sum(bool(track.url) for track in test) == 1_516


def test_discogs_vi_reads_its_three_files_from_a_folder_or_the_archive():
    versions = {
        part: [{"version_id": f"V-{part}", "youtube_id": part.ljust(11, "_")}] for part in ("train", "val", "test")
    }
    folder = tree("d", {f"main/light.json.{part}": json.dumps({f"C-{part}": each}) for part, each in versions.items()})
    tracks = listed(Source("discogs-vi", folder))
    assert tracks == listed(Source("discogs-vi", Path(shutil.make_archive("main", "zip", folder))))
    assert [(track.work, track.split, track.url) for track in tracks.values()][1] == (
        "C-val",
        "val",
        f"{URL}val________",
    )
    tree("d", {"main/light.json.val": "{"})
    with pytest.raises(CsiError, match=r"light\.json\.val must be JSON"):
        listed(Source("discogs-vi", folder))


def test_npy_takes_works_from_names_and_parts_from_split_files_beside_them():
    source = Source("npy", tree("cqt", ["0_0.npy", "more/my_song_2.npy"]))
    assert [track.work for track in listed(source).values()] == ["0", "my_song"]
    assert not has_official(source)
    tree("cqt", SHS)
    assert has_official(source)
    found = {name: (track.split, bool(track.path)) for name, track in listed(source).items()}
    assert found == {"0_0": ("train", True), "0_1": ("val", False), "7_0": ("test", False), "my_song_2": ("", True)}


def test_exclude_leaves_out_whole_works_by_title():
    other = tree(".", {"other.csv": "work,path\nLet_It_Be,x.mp3\n"}) / "other.csv"
    tree(".", {"m.csv": "track,work,path,title\na,1,a.mp3,Let it be!\nb,1,b.mp3,Lass es sein\nc,2,c.mp3,Help\n"})
    assert list(listed(Source("manifest", Path("m.csv")), [other])) == ["c"]


def test_what_a_manifest_offers_is_known_from_its_rows():
    source = Source("manifest", Path("m.csv"))
    tree(".", {"m.csv": "work,path,url,split\na,a.mp3,,\n"})
    assert (has_official(source), needs_download(source)) == (False, False)
    tree(".", {"m.csv": f"work,path,url,split\na,a.mp3,,\nb,,{URL}AAAAAAAAAAA,test\n"})
    assert (has_official(source), needs_download(source)) == (True, True)


def test_planning_parses_a_large_manifest_once_for_each_change(monkeypatch):
    def start():
        manifest._outline.cache_clear()  # as in a new process
        return has_official(source), needs_download(source), audio_state(source, Path("audio"))

    source, parsed, read_lines = Source("manifest", Path("m.csv")), [], delimited.read_lines
    monkeypatch.setattr(delimited, "read_lines", lambda path: parsed.append(path) or read_lines(path))
    monkeypatch.setattr(manifest, "_SMALL", 0)
    tree(".", {"m.csv": "work,path,split\na,a.mp3,\n"})
    first = start()
    assert start() == first
    tree(".", {"a.mp3": "x"})
    assert start()[2] != first[2] and len(parsed) == 1
    tree(".", {"m.csv": "work,path,split\na,a.mp3,test\n"})
    assert start()[0] and len(parsed) == 2
    next(manifest.OUTLINES.iterdir()).write_text("{")
    assert start()[0] and len(parsed) == 3


@pytest.mark.parametrize(("kind", "path"), [("folder", "mine"), ("manifest", "m.csv")])
def test_fingerprints_follow_the_list_and_the_audio_but_not_a_move(tmp_path, monkeypatch, kind, path):
    def state():
        source = Source(kind, Path(path).absolute())
        return listing(source), audio_state(source, Path("audio"))

    tree(".", {"mine/a/1.mp3": "x", "m.csv": "work,path\na,mine/a/1.mp3\n"})
    first = state()
    monkeypatch.chdir(Path.cwd().rename(tmp_path / "moved"))
    assert state() == first
    tree(".", {"mine/a/1.mp3": "replaced"})
    assert (state()[0] == first[0], state()[1] == first[1]) == (True, False)
    tree(".", {"mine/a/2.mp3": "x", "m.csv": "work,path\na,mine/a/1.mp3\na,mine/a/2.mp3\n"})
    assert state()[0] != first[0]


def test_planning_imports_no_heavy_library():
    code = "import sys, csi.corpus.downloading.download; print({'av', 'yt_dlp', 'tqdm', 'filelock'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_discogs_vi_takes_performers_from_the_full_metadata():
    light = {
        f"main/light.json.{part}": {part: [{"version_id": part, "youtube_id": ""}]} for part in ("train", "val", "test")
    }
    credits = {"train": (["B", "A"], ["Various"]), "val": ([], ["C"])}
    versions = [
        {"version_id": name, "tracks": [{"track_artist_names": own, "release_artist_names": of_release}]}
        for name, (own, of_release) in credits.items()
    ]
    files = light | {"main/Discogs-VI-YT-20240701.jsonl": {"versions": versions}}
    folder = tree("d", {name: json.dumps(content) for name, content in files.items()})
    for path in (folder, folder, Path(shutil.make_archive("main", "zip", folder))):
        found = listed(Source("discogs-vi", path)).values()
        assert [track.columns.get("performer") for track in found] == ["A & B", "C", None]
