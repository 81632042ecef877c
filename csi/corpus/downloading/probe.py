"""How much of a downloaded file decodes, found in a process of its own so that a crash or hang costs that file only."""

import subprocess
import sys
from pathlib import Path

from csi.audio import measure
from csi.errors import CsiError, UnusableAudio

TIMEOUT = 600  # seconds; hours of audio decode in less
_UNUSABLE = 3  # exit status


def decoded_seconds(path: Path) -> float:
    command = [sys.executable, "-m", "csi.corpus.downloading.probe", str(path.absolute())]
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=TIMEOUT, check=False)
    except subprocess.TimeoutExpired:
        raise UnusableAudio("the decoder hung") from None
    if done.returncode < 0 or done.returncode == _UNUSABLE:
        raise UnusableAudio(done.stdout.strip() or "the decoder crashed")
    if done.returncode:
        raise CsiError(f"Cannot check downloads: {done.stderr.strip().splitlines()[-1]}. Install csi again.")
    return float(done.stdout)


if __name__ == "__main__":
    try:
        print(measure(Path(sys.argv[1])))
    except UnusableAudio as error:
        print(error)
        sys.exit(_UNUSABLE)
