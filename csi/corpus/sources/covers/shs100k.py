"""SHS100K, in the release that the DisCover paper cites (NovaFrost/SHS100K2). A track is `<set_id>_<ver_id>`.

The three split files say which tracks are listed. `list` only adds their titles and addresses, so a partial
`list` lowers coverage and never passes for the whole set.

Cite: X. Xu, X. Chen and D. Yang (2018), Key-invariant convolutional neural network toward efficient cover song
identification, ICME.
Terms: metadata from SecondHandSongs; the recordings are YouTube videos and stay their owners'.
"""

import logging
import re
from pathlib import Path

from csi.corpus.downloading.fetch import as_folder, fetch
from csi.corpus.tracks import Track
from csi.errors import CsiError
from csi.settings import Source, stable_hash
from csi.storage.addresses import masked_message
from csi.storage.delimited import SEPARATORS, cells_of, read_lines
from csi.storage.video_ids import WEB

log = logging.getLogger(__name__)

URL = "https://raw.githubusercontent.com/NovaFrost/SHS100K2/a81043a6c90f378480b3c519e7f4def3c528ff33/meta"
SPLIT_FILES = {"train": "SHS100K-TRAIN", "val": "SHS100K-VAL", "test": "SHS100K-TEST"}
_PAIR = re.compile(r'"?(\d+)"?[\s,;|_]+"?(\d+)"?[\s,;|]*')
_ID = re.compile(r"(\d+)(?:\.0+)?")  # a data frame with gaps saves 7 as 7.0


def official_parts(folder: Path) -> dict[str, list[str]]:
    """For each track of the split files, the parts that list it, in the order train, val, test."""
    listed: dict[str, list[str]] = {}
    for part, name in SPLIT_FILES.items():
        begun = False
        for number, line in enumerate(read_lines(folder / name), 1):
            if pair := _PAIR.fullmatch(line.strip()):
                begun = True
                parts = listed.setdefault(f"{int(pair[1])}_{int(pair[2])}", [])
                if part not in parts:
                    parts.append(part)
            elif re.search(r"\w", line) and (begun or line.lstrip()[0].isdigit()):
                start = masked_message(line)[:60]
                raise CsiError(f"{folder / name}, line {number}: expected a set_id and a ver_id, not {start!r}.")
    return listed


def official_track(name: str, parts: list[str], url: str = "", path: Path | None = None, **columns: str) -> Track:
    """A track that two split files list is held out: it stays in the later part, and `also_in` names the other."""
    columns["also_in"] = " ".join(parts[:-1])
    filled = {key: value for key, value in columns.items() if value}
    return Track(name, name.rpartition("_")[0], path, url, parts[-1] if parts else "", columns=filled)


def _row(line: str) -> tuple[str, tuple[str, str, str]] | None:
    """A track with its title, performer and url. Cells are counted back from the url, past any index column."""
    for separator in sorted(SEPARATORS, key=lambda each: (each != "\t", -line.count(each))):
        # Quotes in the published file are text; in a spreadsheet's copy they enclose separators.
        for cells in (cells_of(line, separator), [cell.strip() for cell in line.split(separator)]):
            at = next((index for index in range(len(cells) - 1, 3, -1) if WEB.match(cells[index])), 0)
            if at and (work := _ID.fullmatch(cells[at - 4])) and (version := _ID.fullmatch(cells[at - 3])):
                return f"{int(work[1])}_{int(version[1])}", (cells[at - 2], cells[at - 1], cells[at])
    return None


def read_list(path: Path) -> dict[str, tuple[str, str, str]]:
    """Title, performer and url by track. Rows with no address, such as a header, are passed over."""
    found: dict[str, tuple[str, str, str]] = {}
    opened = ""  # the start of a row with a line break in a quoted cell
    for number, line in enumerate(read_lines(path), 1):
        if row := _row(line) or (opened and _row(f"{opened} {line}")):
            opened = ""
            name, (title, performer, url) = row
            if found.setdefault(name, (title, performer, url))[2] != url:
                raise CsiError(f"{path}, line {number}: track {name} already has another url. Delete one row.")
        elif not WEB.search(line):
            if opened or line.count('"') % 2:
                opened = f"{opened} {line}".lstrip(" ")[-2000:]
        elif found or re.search(r"[,;\t|][\s\"]*http", line):  # above the rows, a title may cite an address
            raise CsiError(f"{path}, line {number}: expected set_id, ver_id, title, performer and url, in that order.")
    if not found:
        raise CsiError(f"{path} has no row of set_id, ver_id, title, performer and url. Use SHS100K2's meta/list.")
    return found


def list_files(path: Path) -> list[Path]:
    """The list and the split files, given the list, its folder or a folder above; none if they are not there."""
    if path.is_file():
        return [path, *(path.with_name(name) for name in SPLIT_FILES.values())]
    for pattern in ("", "meta/", "*/meta/", "*/"):
        for test in sorted(path.glob(pattern + SPLIT_FILES["test"])):
            lists = [each for each in sorted(test.parent.glob("[Ll]ist*")) if each.is_file()]
            if len(lists) > 1 and lists[0].name != "list":
                raise CsiError(f"{test.parent} holds {lists[0].name} and {lists[1].name}. Set `path` to one of them.")
            if lists:
                return list_files(lists[0])
    return []


def tracks(source: Source, cache: Path) -> list[Track]:
    path = source.path
    if path is None:
        url = (source.url or URL).rstrip("/")
        path = cache / stable_hash(url)[:12]
        folder, mark, query = url.partition("?")
        for name in ("list", *SPLIT_FILES.values()):
            fetch(f"{folder.rstrip('/')}/{name}{mark}{query}", path / name)
    elif not path.is_file() or path.suffix in (".zip", ".gz", ".tgz"):
        path = as_folder(path, "", cache)
    files = list_files(path)
    if not files:
        raise CsiError(f"{path} must hold `list` and {', '.join(SPLIT_FILES.values())}. Omit `path` to fetch them.")
    known, listed = read_list(files[0]), official_parts(files[0].parent)
    if unknown := len(listed.keys() - known.keys()):
        log.warning("%s has no url for %d of %d tracks. They count against coverage.", files[0], unknown, len(listed))
    work_titles = {name.partition("_")[0]: row[0] for name, row in reversed(known.items())}
    found = []
    for name, parts in listed.items():
        title, performer, url = known.get(name) or (work_titles.get(name.partition("_")[0], ""), "", "")
        found.append(official_track(name, parts, url, title=title, performer=performer))
    return found
