"""One name for all the addresses of a video, which is also safe as a file name."""

import re

from csi.corpus.downloading.fetch import without_password
from csi.settings import fingerprint

WEB = re.compile(r"https?://", re.IGNORECASE)
_YOUTUBE_HOST = re.compile(r"https?://([\w-]+\.)*(youtube(-nocookie)?\.com|youtu\.be)[:/]", re.IGNORECASE)
_YOUTUBE = re.compile(
    r"(?:/watch\?(?:[^#]*&)?v=|//youtu\.be/|youtube(?:-nocookie)?\.com/(?:shorts|embed|live|v)/)([\w-]{11})(?![\w-])",
    re.ASCII | re.IGNORECASE,
)


def on_youtube(url: str) -> bool:
    """Whether the address is YouTube's own, and not a mirror's."""
    return bool(_YOUTUBE_HOST.match(without_password(url)))


def video_id(url: str) -> str:
    """YouTube's id, from its own addresses or a mirror's `/watch?v=`; else a hash of the address, if any."""
    if found := _YOUTUBE.search(url):
        return found[1]
    return fingerprint(without_password(url))[:20] if url else ""
