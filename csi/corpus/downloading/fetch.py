"""Archives and metadata: fetched and unpacked whole or not at all, and once only."""

import lzma
import re
import shutil
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.parse import unquote_to_bytes, urlsplit

from csi.errors import CsiError
from csi.settings import fingerprint
from csi.storage.atomic import file_digest, replacing

TIMEOUT = 60  # seconds of silence from a server


def without_password(text: str) -> str:
    """The text with `user:password@` taken out of every address in it."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def fetch(url: str, target: Path) -> Path:
    """Download `url` to `target`, unless that exists. A `user:password@` in it goes to that host alone."""
    if target.exists():
        return target
    import ftplib

    import pooch

    options: dict[str, Any] = {"timeout": TIMEOUT, "chunk_size": 1 << 16, "progressbar": sys.stderr.isatty()}
    try:
        address = urlsplit(url)
        if "@" in address.netloc:  # as bytes, since requests would send text as Latin-1
            options["auth"] = unquote_to_bytes(address.username or ""), unquote_to_bytes(address.password or "")
        downloader = pooch.FTPDownloader() if address.scheme == "ftp" else pooch.HTTPDownloader(**options)
        # `pooch.retrieve` would log the address, and leave a file that other users of the cache cannot read.
        with replacing(target) as temporary:
            downloader(without_password(url), temporary, None)
    except (OSError, ValueError, EOFError, ftplib.Error) as error:
        cause: BaseException = error
        while cause.__context__:  # the outer errors describe pools of connections
            cause = cause.__context__
        shown = without_password(url).partition("?")[0]  # a query may hold a token
        reason = re.sub(r"\?[^\s']*", "", without_password(str(cause)))
        mend = "Try again, or give the data set a `url` that mirrors it or the `path` of a local copy."
        raise CsiError(f"Cannot fetch {shown}: {reason}.\n{mend}") from None
    return target


def _members(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """The regular files of a zip or tar archive. Links and devices are left out."""
    if zipfile.is_zipfile(archive) and not tarfile.is_tarfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            for item in zipped.infolist():
                if not item.is_dir():
                    with zipped.open(item) as stream:
                        yield item.filename, stream
    else:
        with tarfile.open(archive) as tarred:
            for member in tarred:
                if member.isfile() and (content := tarred.extractfile(member)):
                    yield member.name, content


def unpack_archive(archive: Path, folder: Path, endings: tuple[str, ...] = ("",)) -> None:
    """Unpack the files whose names have one of these endings as `folder`, unless another process just has.

    Pooch's unpackers leave half a folder when killed and, on Python 3.11, let a tar's members out of it.
    """
    from filelock import FileLock

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        if folder.exists():
            return
        partial = folder.with_name(f".{folder.name}.unpacking")
        shutil.rmtree(partial, ignore_errors=True)  # left by a killed run
        partial.mkdir()
        try:
            for name, stream in _members(archive):
                inside = PurePosixPath(name.replace("\\", "/"))
                if inside.is_absolute() or ".." in inside.parts:
                    raise CsiError(f"{archive} holds {name!r}, which would land outside its folder. Use another copy.")
                if name.endswith(endings):
                    (partial / inside).parent.mkdir(parents=True, exist_ok=True)
                    with (partial / inside).open("wb") as file:
                        shutil.copyfileobj(stream, file)
            partial.rename(folder)
        except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError):
            raise CsiError(f"{archive} is not a whole tar or zip archive. Delete it and fetch it again.") from None
        except OSError as error:
            raise CsiError(f"Cannot unpack {archive} into {folder}: {error.strerror or error}.") from None
        finally:
            shutil.rmtree(partial, ignore_errors=True)


def as_folder(path: Path | None, url: str, cache: Path, endings: tuple[str, ...] = ("",)) -> Path:
    """A data set as a folder: `path` if it is one; else that archive, or the one at `url`, unpacked in `cache`."""
    if path and not path.exists():
        raise CsiError(f"{path} does not exist. Mend the data set's `path`, or leave it out to download the set.")
    if path and path.is_dir():
        return path
    folder = cache / (file_digest(path) if path else fingerprint(url))[:12]
    if not folder.exists():
        unpack_archive(path or fetch(url, folder.with_suffix(".archive")), folder, endings)
    return folder
