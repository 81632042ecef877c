"""Archives and metadata: fetched and unpacked whole or not at all, and once only."""

import lzma
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from csi.errors import CsiError
from csi.settings import fingerprint
from csi.storage.atomic import file_digest, replacing

TIMEOUT = 60  # seconds of silence from a server


def without_password(text: str) -> str:
    """The text with `user:password@` taken out of every address in it."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def fetch(url: str, target: Path) -> Path:
    """Download `url` to `target`, unless that exists. A `user:password@` in it goes to that address alone."""
    if target.exists():
        return target
    import base64
    import http.client
    import urllib.parse
    import urllib.request

    from tqdm import tqdm

    with replacing(target) as temporary, temporary.open("wb") as file:
        try:
            request = urllib.request.Request(without_password(url))
            if login := urllib.parse.urlsplit(url).netloc.rpartition("@")[0]:
                secret = base64.b64encode(urllib.parse.unquote_to_bytes(login)).decode()
                request.add_unredirected_header("Authorization", f"Basic {secret}")
            with urllib.request.urlopen(request, timeout=TIMEOUT) as response:
                stated = int(response.headers.get("Content-Length", 0))
                with tqdm.wrapattr(file, "write", total=stated or None, desc=target.name, disable=None) as counted:
                    shutil.copyfileobj(response, counted)
            if file.tell() < stated:
                raise OSError(f"the transfer ended after {file.tell():,} of {stated:,} bytes")
        except (OSError, ValueError, http.client.HTTPException) as error:
            mend = "Try again, or give the data set a `url` that mirrors it or the `path` of a local copy."
            address, _, query = without_password(url).partition("?")  # a query may hold a token
            reason = str(error).replace(f"?{query}", "")
            raise CsiError(without_password(f"Cannot fetch {address}: {reason}.\n{mend}")) from None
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


def unpack(archive: Path, folder: Path, endings: tuple[str, ...] = ("",)) -> Path:
    """Unpack the files whose names have one of these endings as `folder`, unless that exists."""
    from filelock import FileLock

    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_name(f".{folder.name}.lock")):
        if folder.exists():
            return folder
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
    return folder


def as_folder(path: Path | None, url: str, cache: Path, endings: tuple[str, ...] = ("",)) -> Path:
    """A data set as a folder: `path` if it is one; else that archive, or the one at `url`, unpacked in `cache`."""
    if path is None:
        folder = cache / fingerprint(url)[:12]
        return folder if folder.exists() else unpack(fetch(url, folder.with_suffix(".archive")), folder, endings)
    if not path.exists():
        raise CsiError(f"{path} does not exist. Mend the data set's `path`, or leave it out to download the set.")
    return path if path.is_dir() else unpack(path, cache / file_digest(path)[:12], endings)
