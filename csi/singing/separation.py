"""Vocals from a mix, by the user's own command. It runs with no shell, so a file's name is only ever an argument."""

import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from csi.corpus.sources.singing import files_under
from csi.errors import CsiError
from csi.settings import stable_hash
from csi.storage.atomic import replacing

EXAMPLE = "demucs --two-stems vocals -o {output} {input}"


def command_words(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise CsiError(f"separate cannot be read as a command: {error}.") from None
    if not all(any(place in word for word in words) for place in ("{input}", "{output}")):
        raise CsiError(f"separate must name {{input}} and {{output}}, as in: {EXAMPLE}")
    return words


def separated(mix: Path, digest: str, command: str, folder: Path) -> Path:
    """The vocals, kept in `folder`. The command may make `{output}` a file, or a folder that holds `vocals.*`."""
    target = folder / stable_hash(digest, command)
    if target.exists():
        return target
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".separating-", dir=folder) as scratch:
        places = {"input": str(mix.absolute()), "output": str(Path(scratch, "separated.wav").absolute())}
        words = [re.sub(r"\{(input|output)\}", lambda found: places[found[1]], word) for word in command_words(command)]
        try:
            done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
        except OSError as error:
            raise CsiError(f"The separate command {words[0]} cannot be run: {error.strerror}.") from None
        if done.returncode:
            last = (done.stderr.strip() or done.stdout.strip()).rpartition("\n")[2]
            raise CsiError(f"The separate command ended with status {done.returncode} on {mix}: {last}")
        vocals = files_under(Path(scratch))
        if len(vocals) > 1:
            vocals = [path for path in vocals if path.stem.lower() in ("vocal", "vocals")]
        if len(vocals) != 1:
            raise CsiError(f"The separate command must write one audio file, or vocals.*, at {{output}} for {mix}.")
        with replacing(target) as temporary:
            shutil.move(vocals[0], temporary)
    return target
