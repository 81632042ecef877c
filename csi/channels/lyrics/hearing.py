"""Where a Whisper model comes from, and what it hears in a track. PyTorch loads when one is first needed."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from csi.audio import resampled
from csi.channels.lyrics.words import Line, Transcript, words_of
from csi.channels.music.sounds import music_in
from csi.corpus.tracks import Track, grouped
from csi.errors import CsiError
from csi.features.compute import compute
from csi.features.layout import FRAME_SECONDS
from csi.settings import Recipe

if TYPE_CHECKING:
    from csi.channels.lyrics.transcriber import Transcriber

DEFAULT = "openai/whisper-base"
SIZES = "tiny", "base", "small", "medium", "large-v2", "large-v3", "large-v3-turbo"
FILES = "config.json", "generation_config.json", "tokenizer.json", "model.safetensors"
RATE, WINDOW = 16_000, 30  # Hz, and the seconds that Whisper hears at once
FEW, SHORT = 10, 80  # different words in a window, and letters in a line


class NoWhisper(CsiError):
    """The model, or a package that it needs, cannot be had."""


def check_packages() -> None:
    if not all(map(find_spec, ["anyascii", "huggingface_hub", "tokenizers"])):
        raise NoWhisper('Lyrics need more packages. In csi\'s folder, run: pip install ".[lyrics]"')


def model_name(choice: bool | str | Path) -> str:
    """As it is stored: a name on the Hugging Face hub, or a folder's whole path. A size is one of OpenAI's."""
    if choice is True:
        return DEFAULT
    if (size := str(choice).lower().removeprefix("whisper-")) in SIZES and not Path(str(choice), FILES[0]).exists():
        return f"openai/whisper-{size}"
    path = Path(str(choice)).expanduser()
    return str(path.resolve()) if isinstance(choice, Path) or path.exists() or str(path).startswith(".") else str(path)


def _from_hub(name: str) -> Path:
    """The cache is tried first, so that a machine with no network does not wait for one."""
    from huggingface_hub import hf_hub_download

    def folder(offline: bool) -> Path:
        files = [hf_hub_download(name, file, local_files_only=offline) for file in FILES]
        return Path(files[0]).parent

    with suppress(OSError, ValueError):
        return folder(offline=True)
    try:
        return folder(offline=False)
    except Exception as error:  # the hub's client also raises those of its HTTP library
        raise NoWhisper(
            f"The lyrics model {name} is not on this machine, and could not be downloaded ({type(error).__name__}).\n"
            f"Check its name. Or run `hf download {name} {' '.join(FILES)} --local-dir FOLDER` where there is a "
            "network, and name that folder with `--lyrics-model`. For a library, do so in `csi index`."
        ) from None


def model_folder(name: str) -> Path:
    """Downloads it if need be."""
    check_packages()
    folder = Path(name) if Path(name).is_absolute() else _from_hub(name)
    if lacking := [file for file in FILES if not (folder / file).is_file()]:
        raise NoWhisper(f"{name} is no folder of a Whisper model, as transformers saves one: it lacks {lacking[0]}.")
    with suppress(ValueError, AttributeError):
        if json.loads((folder / FILES[0]).read_bytes()).get("model_type") == "whisper":
            return folder
    raise NoWhisper(f"{name} is no Whisper model. Name one such as {DEFAULT}.")


@lru_cache(1)
def transcriber(name: str) -> "Transcriber":
    folder = model_folder(name)

    from csi.channels.lyrics.transcriber import Transcriber

    try:
        return Transcriber(folder, name)
    except CsiError:
        raise
    except Exception as error:  # a damaged tokenizer raises no narrower one
        raise NoWhisper(f"The lyrics model in {folder} cannot be read ({error!r}). Download it again.") from None


def _may_be_made_up(window: Sequence[Line]) -> bool:
    """In any language, Whisper fills music that has no words with one short line, or a few words over and over."""
    lines = {tuple(words_of(line.text)) for line in window}
    words = [word for line in lines for word in line]
    return len(set(words)) <= FEW or (len(lines) == 1 and len("".join(words)) <= SHORT)


def marked(lines: Sequence[Line], music: Sequence[tuple[float, float]]) -> tuple[Line, ...]:
    """A line is sung if it lies within the spans of `music`, and does not seem made up."""

    def is_in_music(line: Line) -> bool:
        return any(start <= ((line.start or 0) + (line.end or 0)) / 2 <= end for start, end in music)

    windows = grouped(lines, lambda line: (line.start or 0) // WINDOW).values()
    return tuple(
        line._replace(sung=is_in_music(line) and not _may_be_made_up(window)) for window in windows for line in window
    )


def music_spans(cqt: np.ndarray) -> list[tuple[float, float]]:
    """In seconds."""
    return [(start * FRAME_SECONDS, end * FRAME_SECONDS) for start, end in music_in(cqt)]


def cqt_of(track: Track) -> np.ndarray:
    return compute(track, ["cqt"], Recipe())["cqt"]["cqt"]


def transcribe(track: Track, name: str = DEFAULT) -> Transcript:
    """What the model of this `name` hears in a recording. It may raise `UnusableAudio`."""
    assert track.path
    heard = transcriber(name)(resampled(track.path, RATE, track.start, track.end))
    return heard._replace(lines=marked(heard.lines, music_spans(cqt_of(track)))) if heard.lines else heard
