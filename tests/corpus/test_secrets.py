"""Addresses with a password or token: the server gets them whole, and no file does."""

import base64
import json
from pathlib import Path

import pytest
from loopback import Reply, serve, wav

import csi
from csi.corpus.clips import SungSource
from csi.corpus.downloading.download import download
from csi.corpus.inventory import take_inventory
from csi.corpus.sources import list_tracks
from csi.corpus.sources.singing.mir_st500 import tracks
from csi.corpus.tracks import read_catalogue
from csi.errors import CsiError
from csi.settings import Download, Selection, Source
from csi.singing.preparation import obtain, preparations

ALL, OWN, STORED, AUDIO = [Selection("official", "all")], Path("own.csv"), Path("out/manifest.csv"), Path("out/audio")
SOURCE = Source("manifest", OWN)


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with serve() as running:
        yield running


def obtained(urls, source=SOURCE):
    OWN.write_text("work,url\n" + "".join(f"w,{url}\n" for url in urls))
    list_tracks(source, Path("out/cache"), [], STORED, AUDIO)
    download(STORED, ALL, source, AUDIO, Download(pause=0), Path("out/cache"))
    take_inventory(STORED, ALL, source, AUDIO, Path("out/digests.json"), Path("out/inventory.jsonl"))
    return list(read_catalogue(Path("out/inventory.jsonl")))


def telling(folder="out"):
    files = [path for path in Path(folder).rglob("*") if path.is_file()]
    return [path for path in files if b"S3CRET" in path.read_bytes() + bytes(path)]


def test_secrets_reach_the_server_and_outlast_a_renewal(server, caplog):
    forms = ["/a.wav?token={}", "/get?id=1&Signature={}.x%2Fy", "/get?id=2&Signature={}", "/get?clip=b&sig={}"]
    paths = [form.format("S3CRET") for form in forms]
    server.routes |= {path: Reply(wav(2, 200 + 50 * number)) for number, path in enumerate(paths)}
    first = obtained(server.url(path).replace("//", "//me:S3CRET-p@") for path in paths)
    assert len({entry.key for entry in first} - {""}) == 4
    assert server.headers[0]["Authorization"] == "Basic " + base64.b64encode(b"me:S3CRET-p").decode()

    server.requests.clear()
    assert obtained(server.url(form.format("S3CRET-2")).replace("//", "//me:new@") for form in forms) == first
    assert not server.requests and not telling() and "S3CRET" not in caplog.text


@pytest.mark.parametrize("name", ["key", "token", "k"])
def test_addresses_that_differ_only_in_a_secret_stay_two_tracks(server, name):
    paths = [f"/download?{name}=S3CRET-{number}" for number in range(2)]
    server.routes |= {path: Reply(wav(2, 200 + 50 * number)) for number, path in enumerate(paths)}
    both = obtained(map(server.url, paths))
    assert len({entry.key for entry in both} - {""}) == 2 and not telling()
    assert obtained([server.url(paths[0])]) == both[:1]


def test_a_refusal_quotes_no_secret_and_a_new_token_is_tried(server, caplog):
    old = "/get?token=S3CRET-1.S3CRET-2/S3CRET-3"
    server.routes |= {"/a.wav": Reply(wav(2)), "/get?token=new": Reply(wav(3))}
    server.routes[old] = Reply(status=404, reason="S3CRET-1.S3CRET-2/S3CRET-3 has expired")
    _, refused = obtained(map(server.url, ["/a.wav", old]))
    assert refused.problem.startswith("gone") and "*** has expired" in refused.problem
    assert not telling() and "S3CRET" not in caplog.text
    assert all(entry.key for entry in obtained(map(server.url, ["/a.wav", "/get?token=new"])))


def test_a_list_of_masked_addresses_is_refused(server):
    with pytest.raises(CsiError, match="no whole address"):
        obtained([server.url("/a.wav?token=***")])


def test_a_mirror_of_shs100k_may_be_signed_and_so_may_its_videos(server):
    files = {"list": f"1\t0\tSong\tSinger\t{server.url('/a.wav?token=S3CRET')}\tTrue\n", "SHS100K-TEST": "1\t0\n"}
    files |= {"SHS100K-TRAIN": "2\t0\n", "SHS100K-VAL": "3\t0\n"}
    server.routes |= {f"/meta/{name}?token=S3CRET": Reply(text.encode()) for name, text in files.items()}
    server.routes["/a.wav?token=S3CRET"] = Reply(wav(2))
    entries = obtained([], Source("shs100k", url=server.url("/meta?token=S3CRET")))
    assert [entry.track.track for entry in entries if entry.key] == ["1_0"]
    assert [path.name for path in telling()] == ["list"]  # as the mirror sent it


def test_singing_videos_are_fetched_and_found(server):
    Path("st500").mkdir()
    Path("st500/MIR-ST500_corrected.json").write_text(json.dumps({"1": [[0.1, 0.9, 69]]}))
    Path("st500/MIR-ST500_link.json").write_text(json.dumps({"1": server.url("/a.wav?token=S3CRET")}))
    server.routes["/a.wav?token=S3CRET"] = Reply(wav(2))
    source = SungSource("mir-st500", Path("st500"))
    obtain(source, Path("out/cache"), AUDIO, Download(pause=0))
    [prepared] = preparations(source, tracks(source, Path("out/cache")), AUDIO)
    assert prepared.listed.key and not telling()


def test_the_manifest_that_embed_writes_has_no_secret_in_any_column(server):
    Path("a.wav").write_bytes(wav(3))
    url = "https://me:S3CRET@host/a.wav?token=S3CRET"
    OWN.write_text(f"track,work,path,url,source\n{url},w,a.wav,{url},from {url}\n")
    csi.embed(OWN, "2dfm", output="out/vectors.npy")
    assert "https://***@host/a.wav?token=***" in Path("out/vectors.csv").read_text() and not telling()


@pytest.mark.parametrize("row", ["w,me:S3CRET@host/a.wav,", "w,https://host/a.wav,https://host/a.wav?k=S3CRET"])
def test_a_mistake_in_a_row_quotes_no_secret(server, row):
    OWN.write_text(f"work,url,split\n{row}\n")
    with pytest.raises(CsiError, match="line 2") as raised:
        list_tracks(SOURCE, Path("cache"), [], STORED)
    assert "S3CRET" not in str(raised.value)
