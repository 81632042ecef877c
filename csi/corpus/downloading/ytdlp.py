"""One video at a time through yt-dlp's Python API, with the user's own flags and none of their secrets in any text."""

import io
import logging
import optparse
import re
import shlex
import shutil
from collections.abc import Sequence
from contextlib import redirect_stderr, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from csi.errors import CsiError
from csi.storage.addresses import without_password, without_values
from csi.storage.video_ids import on_youtube, stored_message

log = logging.getLogger(__name__)

_DEFAULTS = ("--ignore-config", "--format", "bestaudio/best", "--no-playlist", "--retries", "2")
# What the ledger relies on, whatever the flags say. Traffic dumps would print cookies.
_FIXED = {
    "ignoreerrors": False,
    "skip_unavailable_fragments": False,
    "download_archive": None,
    "simulate": False,
    "skip_download": False,
    "extract_flat": "in_playlist",
    "noprogress": True,
    "verbose": False,
    "debug_printtraffic": False,
    "color": "no_color",
}
_PACE = ("sleep_interval_requests", "sleep_interval", "max_sleep_interval")


class Failed(Exception):
    """A video did not arrive. The message is safe to store."""


def parse_flags(options: Sequence[str]) -> dict[str, Any]:
    """yt-dlp's parameters for the user's flags. A flag and its value may be one item, as on a command line."""
    import yt_dlp

    try:
        flags = [word for item in options for word in (shlex.split(item) if re.match(r"-[\w-]+ ", item) else [item])]
        with redirect_stderr(io.StringIO()):  # --verbose echoes the flags, passwords included
            parsed = yt_dlp.parse_options([*_DEFAULTS, *flags])
    except (optparse.OptParseError, ValueError) as error:
        last_line = without_password(str(error)).strip().splitlines()[-1]
        reason = last_line.rpartition("error: ")[2].partition("=")[0]  # a value may be a secret
        raise CsiError(f"download.options: {reason}. See `yt-dlp --help`.") from None
    if parsed.urls:
        raise CsiError("download.options holds a value that follows no flag. List flags only, as in [--cookies, FILE].")
    cookies = parsed.ydl_opts.get("cookiefile")
    if cookies and not Path(yt_dlp.utils.expand_path(cookies)).is_file():  # yt-dlp would carry on as a guest
        raise CsiError(f"download.options: there is no cookie file at {Path(cookies).absolute()}. Give its full path.")
    return dict(parsed.ydl_opts)


class Client:
    """A yt-dlp session that downloads into `incoming`, which it owns. It is also that session's logger."""

    def __init__(self, options: Sequence[str], incoming: Path) -> None:
        import yt_dlp

        self.incoming = incoming
        self.warnings: list[str] = []  # of the latest video
        self._url = ""  # likewise
        self._shown: set[str] = set()
        self._secrets: set[str] = set()
        params: dict[str, Any] = parse_flags(options) | _FIXED
        preset = parse_flags(["--preset-alias", "sleep"])  # what yt-dlp advises against YouTube's throttle
        self._own_pace = {key: params[key] for key in _PACE}
        self._youtube_pace = {key: preset[key] if params[key] is None else params[key] for key in _PACE}
        self._secrets.update(params.get(key) or "" for key in ("password", "videopassword", "ap_password", "twofactor"))
        self._secrets.update(re.findall(r":([^:/]+)@", f"{params.get('proxy')} {params.get('geo_verification_proxy')}"))
        self._secrets.update(map(unquote, list(self._secrets)), (params.get("http_headers") or {}).values())
        params |= {"logger": self, "paths": {"home": str(incoming.absolute())}, "outtmpl": {"default": "video.%(ext)s"}}
        try:
            with redirect_stderr(io.StringIO()) as echoed:  # yt-dlp prints each line of cookies that it cannot read
                self._session = yt_dlp.YoutubeDL(params)
                self._secrets.update(cookie.value or "" for cookie in self._session.cookiejar)
            if skipped := echoed.getvalue().count("skipping cookie"):
                log.warning("yt-dlp cannot read %d lines of the cookie file.", skipped)
        except yt_dlp.utils.YoutubeDLError as error:
            if "cookie" in str(error).lower():  # the parser's message quotes the line that it could not read
                raise CsiError("download.options: cannot load the cookies; export them in Netscape format.") from None
            raise CsiError(f"download.options: {self._safe(str(error))}.") from None

    def _safe(self, text: str) -> str:
        text = " ".join(without_values(without_password(text), self._secrets).removeprefix("ERROR:").split())
        return stored_message(text, self._url)

    def debug(self, message: str) -> None:
        """Dropped: it can hold the parameters."""

    def error(self, message: str) -> None:
        """Dropped: the same text arrives as an exception."""

    def warning(self, message: str) -> None:
        self.warnings.append(self._safe(message))
        general = re.sub(r"^\[\S+\] \S+: ", "", self.warnings[-1])
        if general not in self._shown and "generic" not in general:
            self._shown.add(general)
            log.warning("yt-dlp: %s", general)

    def get(self, url: str) -> tuple[Path, float | None]:
        """The downloaded file, which lasts until the next call, and the seconds that the site states."""
        import yt_dlp

        self.warnings, self._url = [], url
        self._session.params.update(self._youtube_pace if on_youtube(url) else self._own_pace)
        shutil.rmtree(self.incoming, ignore_errors=True)
        try:
            info = self._session.extract_info(url, download=False) or {}
            if "entries" in info or info.get("is_live"):
                raise Failed("the url is a playlist or a live stream, not one recording")
            info = self._session.process_ie_result(info, download=True)
        except yt_dlp.utils.DownloadCancelled as error:
            raise CsiError(f"A flag in download.options stopped the download: {error}. Run again to go on.") from None
        except (yt_dlp.utils.YoutubeDLError, OSError) as error:
            raise Failed(self._safe(str(error))) from None
        file = Path((info.get("requested_downloads") or [{}])[0].get("filepath", ""))
        if not file.is_file():
            raise Failed("yt-dlp passed it over, as a filter in download.options may ask")
        return file, info.get("duration")

    def close(self) -> None:
        shutil.rmtree(self.incoming, ignore_errors=True)
        with suppress(OSError):  # it saves the cookies, which the user may have made read-only
            self._session.close()
