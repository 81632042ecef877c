"""The work of a track that no manifest labels: its folder's name, unless that folder holds different songs."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from csi.corpus.tracks import Track, grouped
from csi.corpus.walk import subfolders

Tags = Mapping[str, str]

TOGETHER = 0.75  # of the folders that lie side by side, which must hold tracks to count as works
DISC = re.compile(r"(cd|dis[ck]) ?\d+")
# A title of these words alone, or one that starts with a movement's number, is shared by unrelated pieces.
COMMON = (
    r"\d+\w{0,2}|[ivx]+|no|nr|op|in|[a-h]|major|minor|flat|sharp|dur|moll|ma|non|troppo|molto|poco|un|piu|più|con|di|"
    r"and|alla|quasi|assai|tempo|brio|moto|fuoco|spirito|cantabile|sostenuto|maestoso|espressivo|grazioso|agitato|"
    r"allegr(o|etto)|adagi(o|etto)|andant(e|ino)|prest(o|issimo)|largo|larghetto|lento|grave|vivace|moderato|"
    r"scherz(o|ando)|m[ei]nuet(to)?|trio|rondo|rondeau|finale|aria|air|pr[eé]lude|fug(ue|a)|allemande|courante|"
    r"sarabande|gigue|gavotte|bourr[eé]e|recitativ[eo]|overture|theme|variations?|sonata|symphony|concerto|suite|"
    r"movement|mvt|part|act|intro(duction)?|outro|interlude|intermezzo|reprise|skit|untitled|unknown|audio|"
    r"track\d*|piste|spur|pista|titel|bonus|hidden"
)
GENERIC = re.compile(rf"(({COMMON})( |$))+")
MOVEMENT = re.compile(r"([IVX]{1,5})\s?[.:)-]\s")
PIECE = re.compile(r"\b(sonat[ae]|symphon(y|ie)|sinfoni[ae]|concerto|quartet|trio|suite|partita) (n[or]?|op) ?\d")


class TaggedTrack(NamedTuple):
    track: Track
    tags: Tags  # its file's
    source: Path  # the folder or the file that the user named

    @property
    def folder(self) -> Path:
        assert self.track.path
        return self.track.path.parent

    @property
    def credits(self) -> Tags:
        return {tag: text for tag, text in {**self.tags, **self.track.columns}.items() if text}


def _words(text: str) -> str:
    """Without case, punctuation, or remarks in brackets such as "(live)"."""
    text = unicodedata.normalize("NFKC", text).casefold()
    for kept in re.sub(r"\(.*?\)|\[.*?\]", " ", text), text:
        if words := re.findall(r"[^\W_]+", kept):
            return " ".join(words)
    return text


def is_album(folder: str, files: Sequence[Tags]) -> bool:
    """Most files that name an album name the same one, and the folder is named after it or their titles differ."""
    name, tagged = _words(folder), [tags for tags in files if "album" in tags]
    if not tagged:
        return False
    album, members = max(grouped(tagged, lambda tags: _words(tags["album"])).items(), key=lambda each: len(each[1]))
    titles = {_words(tags["title"]) for tags in members if "title" in tags}
    are_versions = name in titles and all(f" {name} " in f" {title} " for title in titles)
    if 2 * len(members) <= len(tagged) or are_versions:
        return False
    return len(titles) > 1 or f" {album} " in f" {name} " or bool(DISC.fullmatch(name))


def _titles_differ(folder: str, files: Sequence[Tags]) -> bool:
    """Most files have a title, and few of those hold the folder's name or any one title."""
    titles = [f" {_words(tags['title'])} " for tags in files if "title" in tags]
    if len(titles) < 2 or 2 * len(titles) <= len(files):
        return False
    name = f" {_words(folder)} "
    if 2 * sum(name in title or title in name for title in titles) >= len(titles):
        return False
    likeliest = {Counter(titles).most_common(1)[0][0], min(titles, key=len)}
    return all(2 * sum(one in title for title in titles) <= len(titles) for one in likeliest)


def _movements_differ(files: Sequence[Tags]) -> bool:
    """Their numbers, composers or albums' numbered pieces do, or one artist plays the same one of two pieces."""
    movements = [tags for tags in files if _is_generic(tags.get("title", ""))]
    numbers = {found[1] for tags in movements if (found := MOVEMENT.match(tags["title"]))}
    played = {(tags.get("artist"), _words(tags["work"])) for tags in movements if "work" in tags}
    albums = {_words(tags.get("album", "")) for tags in movements}
    pieces = [set(re.findall(r"\d+", album)) for album in albums if PIECE.search(album)]
    composers = [set(_words(name).split()) for name in {tags.get("composer") for tags in movements} if name]
    are_apart = any(one.isdisjoint(other) for each in (pieces, composers) for one, other in combinations(each, 2))
    return len(numbers) > 1 or len(played) > len(dict(played)) or are_apart


def _is_generic(title: str) -> bool:
    return bool(MOVEMENT.match(title) or GENERIC.fullmatch(_words(title)))


def _song(tags: Tags) -> str:
    """`Artist - Title`, with the piece that a movement belongs to. Empty without both."""
    if "artist" not in tags or "title" not in tags:
        return ""
    title, piece = tags["title"], tags.get("work", "")
    if piece and _words(piece) not in _words(title):
        title = piece if _words(title) in _words(piece) else f"{piece}: {title}"
    if piece and "composer" in tags and _is_generic(tags["title"]):
        title = f"{tags['composer']}: {title}"
    return f"{tags['artist']} - {title}"


def own_works(files: Sequence[TaggedTrack]) -> list[str]:
    """For tracks that each count as a song. One whose tags do not say which song it is has its id as its work."""
    credits = [each.credits for each in files]
    songs = list(map(_song, credits))
    uses = Counter(songs)

    def is_telling(song: str, tags: Tags) -> bool:
        return bool(song) and (uses[song] == 1 or "work" in tags or not _is_generic(tags["title"]))

    rows = zip(files, songs, credits, strict=True)
    return [song if is_telling(song, tags) else each.track.track for each, song, tags in rows]


def holds_songs(folder: Path, files: Sequence[TaggedTrack]) -> bool:
    """Whether the tags of a folder's files, or its cue sheet, show different songs and not versions of one."""
    credits = [each.credits for each in files]
    untitled = sum(bool(each.track.start or each.track.end) and "title" not in each.credits for each in files)
    is_mixed = _titles_differ(folder.name, credits) or _movements_differ(credits) or 2 * untitled > len(files)
    return is_mixed or is_album(folder.name, credits)


def mixed_folders(files: Sequence[TaggedTrack], among: Collection[Path]) -> set[Path]:
    """Those `among` the files' folders whose name is no work's.

    Works' folders lie within a folder that was named, or were named together, as by `covers/*`. Any other that holds
    several tracks is flat: it is only where songs are kept.
    """
    folders = grouped(files, lambda each: each.folder)
    families = grouped(folders, lambda folder: folder.parent)

    def is_within(folder: Path) -> bool:
        return any(source != folder and source.is_dir() for source in {each.source for each in folders[folder]})

    @cache
    def holds_works(parent: Path) -> bool:
        family = families[parent]
        return any(map(is_within, family)) or len(family) >= max(2, TOGETHER * len(subfolders(parent)))

    flat = {folder for folder in among if len(folders[folder]) > 1 and not holds_works(folder.parent)}
    return flat | {folder for folder in among if holds_songs(folder, folders[folder])}
