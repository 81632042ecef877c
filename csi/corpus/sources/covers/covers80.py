"""Covers80: 80 songs, each by two artists. Its two lists decide which tracks count; the archive holds four more.

Cite: D. P. W. Ellis (2007), The "covers80" cover song data set, LabROSA.
Terms: commercial recordings with no licence. Evaluate on them; do not pass them on.
"""

from pathlib import Path

from csi.audio import EXTENSIONS
from csi.corpus.downloading.fetch import as_folder
from csi.corpus.tracks import Track
from csi.corpus.walk import names_under
from csi.errors import CsiError
from csi.settings import Source
from csi.storage.delimited import read_lines

URL = "http://labrosa.ee.columbia.edu/projects/coversongs/covers80/covers80.tgz"
MIRROR = "https://www.ee.columbia.edu/~dpwe/LabROSA/projects/coversongs/covers80/covers80.tgz"


def list_files(folder: Path) -> list[Path]:
    """The two lists, from any level of the unpacked tree; none if they are not there."""
    for depth in range(4):
        for first in sorted(folder.glob("*/" * depth + "list1.list")):
            return [first, first.with_name("list2.list")]
    return []


def tracks(source: Source, cache: Path) -> list[Track]:
    mirrors = [] if source.url else [MIRROR]
    lists = list_files(as_folder(source.path, source.url or URL, cache, mirrors=mirrors))
    if not lists:
        raise CsiError(f"{source.path or 'The archive'} holds no list1.list. Give covers80.tgz or its unpacked folder.")
    folder = lists[0].parent
    files = {name.rpartition(".")[0]: name for name in names_under(folder, EXTENSIONS)}
    found = []
    for name in dict.fromkeys(line.strip() for each in lists for line in read_lines(each) if line.strip()):
        work, _, recording = name.partition("/")
        columns = {"title": work.replace("_", " "), "performer": recording.partition("+")[0].replace("_", " ")}
        found.append(Track(name, work, folder / files.get(name, f"{name}.mp3"), columns=columns))
    return found
