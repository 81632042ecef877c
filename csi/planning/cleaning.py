"""Before a run, the secrets that earlier releases copied from a manifest into the project's files are masked."""

import sys
from collections.abc import Callable
from pathlib import Path

from csi.corpus.downloading import ledger
from csi.corpus.downloading.cleaning import clean_catalogue, clean_ledger, clean_log, clean_manifest, may_hold_secrets
from csi.errors import CsiError
from csi.planning import places
from csi.planning.checksums import damaged, record_checksum
from csi.planning.schema import Config


def _matching(pattern: Path) -> list[Path]:
    return sorted(Path().glob(str(pattern)))


def _clean_output(path: Path, clean: Callable[[Path], None]) -> None:
    """A damaged output must stay so, to be rebuilt."""
    if not damaged(path):
        clean(path)
        record_checksum(path)


def clean_project(config: Config) -> None:
    """Of every data set in the working directory, since other configs may have worked in it."""
    outputs = {places.manifest: clean_manifest, places.inventory: clean_catalogue, places.catalogue: clean_catalogue}
    try:
        for place, clean in outputs.items():
            for path in filter(may_hold_secrets, _matching(place("*"))):
                _clean_output(path, clean)
        for path in filter(may_hold_secrets, _matching(places.cache(places.sung("*")) / "videos.csv")):
            clean_manifest(path)
        for path in _matching(Path("logs/download/*.log")):
            clean_log(path)
        for path in filter(may_hold_secrets, places.audio(config, "").glob(f"*/{ledger.NAME}")):
            clean_ledger(path.parent)
    except (OSError, CsiError) as error:  # such as a folder of audio that is another user's
        print(f"csi: A file that may hold a password or token cannot be cleaned: {error}", file=sys.stderr)
