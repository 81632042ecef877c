"""A job leaves the checksum of each output, by which a later run tells a damaged file from a new one."""

import sys
from pathlib import Path

from csi.planning.cluster.locking import FOLDER
from csi.settings import stable_hash
from csi.storage.atomic import file_digest, write_text

CHECKSUMS = "seals"


def record_of(output: Path, folder: str) -> Path:
    """Where one kind of fact about an output is kept."""
    return FOLDER / folder / stable_hash(str(output))


def record_checksum(output: Path) -> None:
    if output.is_file():  # a stamp is made after its job, and a folder has none
        write_text(record_of(output, CHECKSUMS), file_digest(output))


def damaged(output: Path) -> bool:
    record = record_of(output, CHECKSUMS)
    if not record.exists() or record.read_bytes() == file_digest(output).encode():
        return False
    print(f"csi: {output} is damaged or was edited, so it is rebuilt.", file=sys.stderr)
    return True
