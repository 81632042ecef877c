"""One name for all the addresses of a video, which is also safe as a file name."""

import re

from csi.corpus.downloading.fetch import without_password
from csi.settings import fingerprint

_YOUTUBE = re.compile(
    r"(?:/watch\?(?:[^#]*&)?v=|//youtu\.be/|youtube(?:-nocookie)?\.com/(?:shorts|embed|live|v)/)([\w-]{11})(?![\w-])",
    re.ASCII | re.IGNORECASE,
)


def video_id(url: str) -> str:
    """YouTube's id, from its own addresses or a mirror's `/watch?v=`; else a hash of the address."""
    found = _YOUTUBE.search(url)
    return found[1] if found else fingerprint(without_password(url))[:20]


def youtube_url(video: str) -> str:
    return f"https://www.youtube.com/watch?v={video}"
