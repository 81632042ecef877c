"""The bytes at an address, into a partial file that outlives a broken connection or a killed run."""

import logging
import re
from pathlib import Path
from typing import TYPE_CHECKING

from csi.storage.atomic import write_text

if TYPE_CHECKING:
    from requests import Response

log = logging.getLogger(__name__)

TIMEOUT = 60  # seconds of silence from a server
WAITS = (0, 2, 8)  # seconds before each new attempt; one that gets further than any before starts them afresh
# Zenodo refuses the agent that requests names by default. A range counts bytes as they are sent, so none is compressed.
HEADERS = {"User-Agent": "csi-cover-song-identification", "Accept-Encoding": "identity"}
_STOPPED = "The transfer stopped at %d bytes; trying again in %d seconds."

Login = tuple[bytes, bytes] | None


def _size(partial: Path) -> int:
    return partial.stat().st_size if partial.exists() else 0


def _span(response: "Response") -> tuple[int, int | None]:
    """Where the body starts in the whole file, and that file's length if it is stated."""
    if ranged := re.fullmatch(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", "")):
        return int(ranged[1]), int(ranged[2])
    length = response.headers.get("Content-Length", "")
    compressed = response.headers.get("Content-Encoding", "identity") != "identity"
    return 0, int(length) if length.isdecimal() and not compressed else None


def _over_http(url: str, login: Login, partial: Path) -> None:
    """Add to the partial file if the server sends the rest of the same edition of it; otherwise start again."""
    import requests
    from tqdm import tqdm

    edition_file = partial.with_name(f"{partial.name}.edition")  # what the server said of the file that it began
    have = _size(partial) if edition_file.exists() else 0
    headers = HEADERS | {"Range": f"bytes={have}-"} if have else HEADERS
    with requests.get(url, headers=headers, auth=login, timeout=TIMEOUT, stream=True) as response:  # type: ignore[arg-type]
        start, length = _span(response)
        edition = f"{length} {response.headers.get('ETag')} {response.headers.get('Last-Modified')}"
        if have and response.status_code in (206, 416) and (start, edition) != (have, edition_file.read_text("utf-8")):
            edition_file.unlink()
            return _over_http(url, login, partial)
        response.raise_for_status()
        if not start:
            partial.unlink(missing_ok=True)
            edition_file.unlink(missing_ok=True)
            if length:
                write_text(edition_file, edition)
        bar = tqdm(total=length, initial=start, desc="fetch", unit="B", unit_scale=True, disable=None)
        with bar, partial.open("ab") as file:
            for chunk in response.iter_content(1 << 14):
                bar.update(file.write(chunk))
    if length and _size(partial) != length:
        raise ConnectionError(f"{_size(partial)} of {length} bytes arrived")
    edition_file.unlink(missing_ok=True)


def _may_pass(error: BaseException) -> bool:
    """Whether another attempt could end differently."""
    import ftplib

    import requests

    if isinstance(error, requests.HTTPError) and error.response is not None:
        return error.response.status_code in (408, 429) or error.response.status_code >= 500
    broken = (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError)
    return isinstance(error, (*broken, ConnectionError, TimeoutError, EOFError, ftplib.error_temp))


def transfer(url: str, login: Login, partial: Path) -> None:
    """Make `partial` whole, or raise the last attempt's error. FTP starts from the first byte each time."""
    import pooch
    import tenacity

    furthest = _size(partial)

    def count_from_last_gain(state: tenacity.RetryCallState) -> None:
        nonlocal furthest
        if _size(partial) > furthest:
            furthest, state.attempt_number = _size(partial), 1

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_may_pass),
        after=count_from_last_gain,
        stop=tenacity.stop_after_attempt(1 + len(WAITS)),
        wait=tenacity.wait_chain(*map(tenacity.wait_fixed, WAITS)),
        before_sleep=lambda state: log.info(_STOPPED, _size(partial), state.upcoming_sleep),
        reraise=True,
    )
    if url.lower().startswith("ftp:"):
        retrying(pooch.FTPDownloader(timeout=TIMEOUT), url, partial, None)
    else:
        retrying(_over_http, url, login, partial)
