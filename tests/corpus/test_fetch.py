import io
import random
import tarfile
import zipfile

import pytest
from loopback import Reply, serve

from csi.corpus.downloading.fetch import fetch, unpack
from csi.errors import CsiError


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
    with serve({"/a": [Reply(status=404), Reply(b"12345678", cut=True), Reply(b"12345678")]}) as server:
        for cause in ("404", "4 of 8 bytes"):
            with pytest.raises(CsiError, match=cause):
                fetch(server.url("/a"), tmp_path / "a")
            assert not list(tmp_path.iterdir())
        assert [fetch(server.url("/a"), tmp_path / "a").read_bytes() for _ in range(2)] == [b"12345678"] * 2
        assert len(server.requests) == 3


@pytest.mark.parametrize("name", ["a.zip", "a.tgz"])
def test_no_member_leaves_its_folder(tmp_path, name):
    for member in ("../escaped", str(tmp_path / "escaped")):
        with pytest.raises(CsiError, match="outside"):
            unpack(archive(tmp_path / name, {"fine": b"1", member: b"2"}), tmp_path / "out")
        assert not (tmp_path / "out").exists()
    unpack(archive(tmp_path / name, {"link/escaped": b"3"}), tmp_path / "out")
    assert (tmp_path / "out/link/escaped").read_bytes() == b"3"
    assert not (tmp_path / "escaped").exists()


@pytest.mark.parametrize("name", ["a.zip", "a.tgz"])
def test_half_an_archive_leaves_no_folder(tmp_path, name):
    path = archive(tmp_path / name, {str(index): random.Random(index).randbytes(50_000) for index in range(4)})
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(CsiError, match="not a whole"):
        unpack(path, tmp_path / "out")
    assert not (tmp_path / "out").exists()
