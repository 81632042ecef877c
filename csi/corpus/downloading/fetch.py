"""Archives and metadata: fetched and unpacked whole or not at all, and once only."""

import lzma
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import unquote_to_bytes, urlsplit

from csi.corpus.downloading.transfer import transfer
from csi.errors import CsiError
from csi.settings import stable_hash
from csi.storage.addresses import masked, secrets_of, without_credentials, without_password, without_values
from csi.storage.atomic import file_digest, locked, publish

_MEND = "Run again to go on, or give the data set a `url` that mirrors it or the `path` of a local copy."
_offline = ContextVar("offline", default=False)


class NotFetched(Exception):
    """A file is not on disk, and may not be fetched now."""


@contextmanager
def offline() -> Iterator[None]:
    """Within it, `fetch` raises NotFetched in place of using the network."""
    token = _offline.set(True)
    try:
        yield
    finally:
        _offline.reset(token)


def _shown(url: str) -> str:
    return re.split("[?#]", masked(without_password(url)))[0]


def fetch(url: str, target: Path) -> Path:
    """Download `url` to `target`, unless that exists. A `user:password@` in it goes to that host alone."""
    if target.exists():
        return target
    if _offline.get():
        raise NotFetched(target)
    import ftplib

    try:
        address, login = urlsplit(url), None
        if "@" in address.netloc:  # as bytes, since requests would send text as Latin-1
            login = unquote_to_bytes(address.username or ""), unquote_to_bytes(address.password or "")
        target.parent.mkdir(parents=True, exist_ok=True)
        with locked(target.with_name(f".{target.name}.lock"), f"Another run is fetching {target}; waiting for it."):
            if not target.exists():
                partial = target.with_name(f".{target.name}.part")
                transfer(without_password(url), login, partial)
                publish(partial, target)
    except (OSError, ValueError, EOFError, ftplib.Error) as error:
        cause: BaseException = error
        while cause.__context__:  # the outer errors describe pools of connections
            cause = cause.__context__
        reason = re.sub(r"\?[^\s']*", "", without_password(str(cause)))
        reason = without_values(reason, secrets_of(url))
        raise CsiError(f"Cannot fetch {_shown(url)}: {reason}.\n{_MEND}") from None
    return target


def archive_members(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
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

    Pooch's unpackers leave half a folder when killed. The filters of `tarfile` need Python 3.11.4, and Debian 12 has
    3.11.2.
    """
    folder.parent.mkdir(parents=True, exist_ok=True)
    with locked(folder.with_name(f".{folder.name}.lock"), f"Another run is unpacking {archive}; waiting for it."):
        if folder.exists():
            return
        partial = folder.with_name(f".{folder.name}.unpacking")
        shutil.rmtree(partial, ignore_errors=True)  # left by a killed run
        partial.mkdir()
        try:
            for name, stream in archive_members(archive):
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


def _fetch_archive(addresses: Sequence[str], archive: Path) -> Path:
    """From the first address that has it. A site that has moved may answer with a page, which is not kept."""
    for url in addresses:
        try:
            fetch(url, archive)
        except CsiError as error:
            failure = error
            continue
        with suppress(EOFError, zlib.error):  # a compressed file that is damaged near its start
            if zipfile.is_zipfile(archive) or tarfile.is_tarfile(archive):
                return archive
        archive.unlink()
        failure = CsiError(f"Cannot fetch {_shown(url)}: what it sends is not a tar or zip archive.\n{_MEND}")
    raise failure


def _unpacked_at(url: str, cache: Path) -> Path:
    """Where the address names a file, its folder outlasts a token. Else the token may be what picks the archive."""
    exact = cache / stable_hash(url)[:12]
    if exact.exists():
        return exact
    lasting = without_credentials(url)
    names_a_file = re.search(r"\.(zip|t?gz|tar|xz|bz2)\b", lasting.partition("://")[2].partition("/")[2])
    return cache / stable_hash(lasting if names_a_file else without_password(url))[:12]


def as_folder(
    path: Path | None, url: str, cache: Path, endings: tuple[str, ...] = ("",), mirrors: Sequence[str] = ()
) -> Path:
    """A data set as a folder: `path` if it is one; else that archive, or the one at `url`, unpacked in `cache`.

    `mirrors` are tried if `url` fails. The folder is named after `url` alone.
    """
    if path and not path.exists():
        raise CsiError(f"{path} does not exist. Mend the data set's `path`, or leave it out to download the set.")
    if path and path.is_dir():
        return path
    folder = cache / file_digest(path)[:12] if path else _unpacked_at(url, cache)
    if not folder.exists():
        unpack_archive(path or _fetch_archive([url, *mirrors], folder.with_suffix(".archive")), folder, endings)
    return folder
