"""A job leaves the digest of each output, by which a later run tells a damaged file from a new one."""

import sys
from pathlib import Path

from csi.planning.cluster.locking import FOLDER
from csi.settings import stable_hash
from csi.storage.atomic import file_digest, write_text


def _seal_of(output: Path) -> Path:
    return FOLDER / "seals" / stable_hash(str(output))


def seal(output: Path) -> None:
    if output.is_file():  # Snakemake makes an empty stamp itself, after the job
        write_text(_seal_of(output), file_digest(output))


def damaged(output: Path) -> bool:
    if not _seal_of(output).exists() or _seal_of(output).read_bytes() == file_digest(output).encode():
        return False
    print(f"csi: {output} is damaged or was edited, so it is rebuilt.", file=sys.stderr)
    return True
