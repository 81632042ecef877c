"""One name for all the addresses of a video, which is also safe as a file name.

An address that we store has its secrets masked. Where the name cannot be told from what is left, `#video=` gives it.
"""

import re

from csi.settings import stable_hash
from csi.storage.addresses import (
    masked,
    masked_message,
    secrets_of,
    without_credentials,
    without_password,
    without_values,
)

WEB = re.compile(r"https?://", re.IGNORECASE)
_YOUTUBE_HOST = re.compile(r"https?://([\w-]+\.)*(youtube(-nocookie)?\.com|youtu\.be)[:/]", re.IGNORECASE)
_YOUTUBE = re.compile(
    r"(?:/watch\?(?:[^#]*&)?v=|//youtu\.be/|youtube(?:-nocookie)?\.com/(?:shorts|embed|live|v)/)([\w-]{11})(?![\w-])",
    re.ASCII | re.IGNORECASE,
)
_PLAIN_YOUTUBE = re.compile(r"https://www\.youtube\.com/watch\?v=[\w-]{11}")
_STATED = re.compile(r"#video=([0-9a-f]{20})$")


def on_youtube(url: str) -> bool:
    """Whether the address is YouTube's own, and not a mirror's."""
    return bool(_YOUTUBE_HOST.match(without_password(url)))


def video_id(url: str) -> str:
    """YouTube's id, from its own addresses or a mirror's `/watch?v=`; else a hash of the address, if any."""
    if found := _YOUTUBE.search(url) or _STATED.search(url):
        return found[1]
    return stable_hash(without_password(url))[:20] if url else ""


def lasting_id(url: str) -> str:
    """As `video_id`, but the same after a token is renewed."""
    return video_id(url if _STATED.search(url) else without_credentials(url))


def stored_address(url: str, video: str) -> str:
    """An address without its secrets, whose `video_id` is `video`."""
    shown = masked(url)
    return shown if video_id(shown) == video else f"{_STATED.sub('', shown)}#video={video}"


def has_secrets(url: str) -> bool:
    return not _PLAIN_YOUTUBE.fullmatch(url) and masked(url) != url  # the first test spares long lists the second


def stored_message(message: str, url: str) -> str:
    """What yt-dlp said of an address, without its secrets. It calls a plain file by the end of its address."""
    if has_secrets(url):
        message = re.sub(r"^\[generic\] .*?: ", "[generic] ", message)
    return masked_message(without_values(message, secrets_of(url)))
