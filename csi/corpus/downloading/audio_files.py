"""Where the audio of a track with an address lies: among the user's own downloads, or among ours.

Ours are `<audio>/videos/<two hex digits>/<video>.<ext>`. A file is moved there only once it has been checked.
"""

import re
from pathlib import Path
from typing import NamedTuple

from csi.audio import EXTENSIONS
from csi.corpus.tracks import Track
from csi.corpus.walk import size_and_time, walk
from csi.errors import CsiError
from csi.settings import Source, stable_hash
from csi.storage.video_ids import video_id

VIDEOS = "videos"


class AudioFiles(NamedTuple):
    own: dict[str, str]  # the user's files, by each track id or video id that they may stand for
    downloaded: dict[str, str]  # ours, by video id


def download_path(audio: Path, video: str, extension: str) -> Path:
    suffix = extension if re.fullmatch(r"\.[A-Za-z0-9]{1,5}", extension) else ".media"
    return audio / VIDEOS / stable_hash(video)[:2] / f"{video}{suffix}"


def audio_files(source: Source, audio: Path) -> AudioFiles:
    held = {}
    if source.audio:
        if not source.audio.is_dir():
            raise CsiError(f"{source.audio} is not a folder. Mend the data set's `audio`, or leave it out.")
        for name, entry in walk(source.audio, EXTENSIONS):
            if size_and_time(entry)[:1] in ("", "0"):
                continue  # a broken link, or what a failed download left
            *above, stem = name.rpartition(".")[0].split("/")
            held[stem] = entry.path
            if bracketed := re.search(r"\[([\w-]{11})\]$", stem):  # yt-dlp's own "Title [id]"
                held[bracketed[1]] = entry.path
            elif above and stem.isdigit():
                held[f"{above[-1]}_{stem}"] = entry.path
    return AudioFiles(held, {entry.name.rpartition(".")[0]: entry.path for _, entry in walk(audio / VIDEOS)})


def locate(track: Track, held: AudioFiles) -> Path | None:
    """The track's audio, or None if it has yet to be downloaded. With no url, its own path is taken on trust."""
    if track.path and (not track.url or track.path.exists()):
        return track.path
    video = video_id(track.url)
    found = held.own.get(track.track) or held.own.get(video) or held.downloaded.get(video)
    return Path(found) if found else None
