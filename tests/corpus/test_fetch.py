import base64
import hashlib
import io
import json
import random
import tarfile
import zipfile
from dataclasses import replace
from urllib.parse import quote

import pytest
from loopback import Reply, serve

from csi.corpus.downloading import transfer
from csi.corpus.downloading.fetch import as_folder, fetch, unpack_archive
from csi.errors import CsiError

BODY = random.Random(0).randbytes(1 << 20)
WHOLE = Reply(BODY, ranges=True, etag='"1"')
CUT = replace(WHOLE, cut=True)


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(transfer, "WAITS", (0, 0, 0))


def ranges(server):
    return [headers["Range"] for headers in server.headers]


def archive(path, files):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as zipped:
            for name, content in files.items():
                zipped.writestr(name, content)
    else:
        with tarfile.open(path, "w:gz") as tarred:
            link = tarfile.TarInfo("link")
            link.type, link.linkname = tarfile.SYMTYPE, ".."
            tarred.addfile(link)
            for name, content in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                tarred.addfile(member, io.BytesIO(content))
    return path


def test_only_a_whole_transfer_is_kept_and_it_is_made_once(tmp_path):
    with serve() as server:
        for cause, reply in {"404": Reply(status=404), "4 bytes read": Reply(b"12345678", cut=True)}.items():
            server.routes["/a"] = reply
            with pytest.raises(CsiError, match=cause):
                fetch(server.url("/a"), tmp_path / "a")
            assert not (tmp_path / "a").exists()
        server.routes["/a"] = Reply(b"12345678")
        server.requests.clear()
        assert [fetch(server.url("/a"), tmp_path / "a").read_bytes() for _ in range(2)] == [b"12345678"] * 2
        assert len(server.requests) == 1
    assert all(headers["User-Agent"].startswith("csi") for headers in server.headers)


def test_a_transfer_goes_on_from_each_break_for_as_long_as_it_gains(tmp_path):
    with serve({"/a": [Reply(status=503), Reply(status=429), *[CUT] * 5, WHOLE]}) as server:
        assert fetch(server.url("/a"), tmp_path / "a").read_bytes() == BODY
    assert ranges(server) == [None] * 3 + [f"bytes={len(BODY) - (len(BODY) >> cuts)}-" for cuts in range(1, 6)]
    assert not list(tmp_path.glob("*.part*"))


@pytest.mark.parametrize(
    ("later", "asked"),
    [
        (WHOLE, ["bytes=524288-"]),
        (Reply(BODY), ["bytes=524288-"]),
        (Reply(BODY[::-1], ranges=True, etag='"2"'), ["bytes=524288-", None]),
        (Reply(b"shorter than what has arrived", ranges=True), ["bytes=524288-", None]),
    ],
    ids=["the same file", "a server without ranges", "a new edition", "a short new edition"],
)
def test_the_next_run_goes_on_and_never_joins_two_editions(tmp_path, later, asked):
    with serve({"/a": [CUT, Reply(status=503)]}) as server:
        with pytest.raises(CsiError, match="503"):
            fetch(server.url("/a"), tmp_path / "a")
        server.routes["/a"] = later
        server.headers.clear()
        assert fetch(server.url("/a"), tmp_path / "a").read_bytes() == later.body
    assert ranges(server) == asked


@pytest.mark.parametrize("password", ["S3CRET", "S3CRET@:/ é夜"])
def test_a_password_is_sent_to_its_own_host_and_shown_nowhere(tmp_path, caplog, capfd, password):
    caplog.set_level("INFO")
    with serve({"/b": Reply(b"1")}) as other, serve({"/a": Reply(status=302, location=other.url("/b"))}) as server:
        private = server.url("").replace("//", f"//me:{quote(password, safe='')}@")
        assert fetch(f"{private}/a", tmp_path / "a").read_bytes() == b"1"
        with pytest.raises(CsiError, match=r"Cannot fetch http://127.0.0.1:\d+/gone: 404") as missing:
            fetch(f"{private}/gone?token=S3CRET é", tmp_path / "gone")
    assert server.headers[0]["Authorization"] == "Basic " + base64.b64encode(f"me:{password}".encode()).decode()
    assert "Authorization" not in other.headers[0]
    assert "S3CRET" not in f"{missing.value} {caplog.text} {capfd.readouterr()}"


def test_a_cache_of_the_first_release_is_used_without_a_request(tmp_path):
    with serve() as server:
        url = server.url("/a.tgz")
        folder = tmp_path / hashlib.sha256(json.dumps([url]).encode()).hexdigest()[:12]
        archive(folder.with_suffix(".archive"), {"a": b"1"})
        assert as_folder(None, url, tmp_path) == folder
        folder.with_suffix(".archive").unlink()
        assert (as_folder(None, url, tmp_path) / "a").read_bytes() == b"1"
    assert not server.requests


@pytest.mark.parametrize("name", ["a.zip", "a.tgz"])
def test_no_member_leaves_its_folder(tmp_path, name):
    for member in ("../escaped", str(tmp_path / "escaped")):
        with pytest.raises(CsiError, match="outside"):
            unpack_archive(archive(tmp_path / name, {"fine": b"1", member: b"2"}), tmp_path / "out")
        assert not (tmp_path / "out").exists()
    unpack_archive(archive(tmp_path / name, {"link/escaped": b"3"}), tmp_path / "out")
    assert (tmp_path / "out/link/escaped").read_bytes() == b"3"
    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize("name", ["a.zip", "a.tgz"])
def test_half_an_archive_leaves_no_folder(tmp_path, name):
    path = archive(tmp_path / name, {str(index): random.Random(index).randbytes(50_000) for index in range(4)})
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(CsiError, match="not a whole"):
        unpack_archive(path, tmp_path / "out")
    assert not (tmp_path / "out").exists()
