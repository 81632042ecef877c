"""The user's own recordings, as `<work>/<track>.<ext>`. Folders within a work's folder belong to that work."""

import logging
from pathlib import Path

from csi.audio import EXTENSIONS
from csi.corpus.tracks import Track
from csi.corpus.walk import names_under
from csi.errors import CsiError
from csi.settings import Source

log = logging.getLogger(__name__)


def tracks(source: Source, cache: Path) -> list[Track]:
    assert source.path
    names = names_under(source.path, EXTENSIONS)
    filed = [name for name in names if "/" in name]
    if not filed:
        raise CsiError(f"{source.path} holds no audio in subfolders. Put each recording at <work>/<track>.<ext>.")
    tops = {name.partition("/")[0] for name in filed}
    if len(tops) == 1 and all(name.count("/") > 1 for name in filed):
        raise CsiError(f"All of {source.path} would be one work. Use the folder below it: {source.path / tops.pop()}")
    if loose := [name for name in names if "/" not in name]:
        log.warning("%s: left out %d files in no work's folder, such as %s.", source.path, len(loose), loose[0])
    return [Track(name, name.partition("/")[0], source.path / name) for name in filed]
