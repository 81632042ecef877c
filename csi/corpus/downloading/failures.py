"""What a failed download's message says about the video, the site or this machine.

Only `gone` and `restricted` are surely about the video.
"""

import re
from collections.abc import Iterable
from typing import Literal

Failure = Literal["disk", "throttled", "blocked", "setup", "restricted", "gone", "transient", "unclear"]
DEAD = ("gone", "restricted")
DOUBTFUL = ("setup", "transient", "unclear")  # the fault may be the video's, the site's or ours

# The first match wins: a throttle's message can begin "Video unavailable", and a regional block can cite copyright.
_PATTERNS: dict[Failure, str] = {
    "disk": r"No space left on device|quota exceeded|File too large|Read-only file system"
    r"|unable to (write|open for writing|rename file|create directory)",
    "throttled": r"try again later|rate.limited|HTTP Error 429",
    "blocked": r"not a bot|captcha|IP is likely being blocked",
    "setup": r"No supported JavaScript runtime|Requested format is not available|HTTP Error 40[37]"
    r"|content isn.t available|not available on this app|page needs to be reloaded|Failed to extract any player"
    r"|name resolution|Name or service not known|nodename nor servname|Failed to resolve|Network is unreachable"
    r"|No route to host|Connection refused|proxy ?error|connect to proxy|CERTIFICATE_VERIFY_FAILED|ffmpeg not found",
    "restricted": r"in your country|from your location|geo.?restrict|confirm your age|age.restricted|members.only"
    r"|channel's members|Premium members|HTTP Error 451",
    "gone": r"Private video|video is private|has been removed|removed by the uploader|has been terminated"
    r"|closed their YouTube account|copyright (claim|grounds)|no longer available|HTTP Error 4(04|10)",
    "transient": r"HTTP Error (5\d\d|408)|timed out|timeout|IncompleteRead|more expected|Content too short"
    r"|Downloaded \d+ bytes, expected|Did not get any data|file is empty|Connection (reset|aborted|broken)"
    r"|Remote end closed|EOF occurred|fragment \d+ not found|cut off|not usable audio \(empty",
    "unclear": "",
}
_NAMES = re.compile(r"https?://\S+|\[[\w:]+\] [^\s:]+:")  # an address or id can hold any word


def classify(message: str, warnings: Iterable[str] = ()) -> Failure:
    """The class of an error. A throttle or block that yt-dlp warned of first explains only a doubtful one.

    yt-dlp warns when a video's page is refused, and may still get a true answer from the site's API.
    """
    text = _NAMES.sub("", message)
    found = next(name for name, pattern in _PATTERNS.items() if re.search(pattern, text, re.IGNORECASE))
    if found not in DOUBTFUL:
        return found
    return next((each for each in map(classify, warnings) if each in ("throttled", "blocked")), found)
