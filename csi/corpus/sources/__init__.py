"""The kinds of data set, and the step that turns any of them into one manifest.

A kind's module has `tracks(source, cache)`. The functions that planning calls use no network and open no audio.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from csi.audio import EXTENSIONS
from csi.corpus.downloading.holdings import VIDEOS
from csi.corpus.downloading.ledger import read_ledger
from csi.corpus.downloading.videos import without_secrets
from csi.corpus.manifest import read_manifest, write_manifest
from csi.corpus.recordings import recordings_under
from csi.corpus.rendering import with_casts
from csi.corpus.sources.covers.folder import outline as folder_outline
from csi.corpus.sources.covers.manifest import outline
from csi.corpus.splits import subset
from csi.corpus.titles import titles, works_titled
from csi.corpus.tracks import Track, refuse_repeats
from csi.corpus.walk import size_and_time, walk
from csi.errors import CsiError
from csi.settings import Feature, Source, imported, stable_hash
from csi.storage.atomic import file_digest

_LARGE = 32 << 20  # bytes; a larger list or archive is known by its size and time, not read at every start


@dataclass(frozen=True)
class Kind:
    module: str
    accepts: tuple[str, ...]  # keys of Source besides `kind`
    needs: tuple[str, ...] = ()
    official: Literal["always", "never", "depends"] = "never"  # `depends`: the module has has_official(path)
    features: tuple[Feature, ...] = ("cqt", "f0", "timbre")
    size: int | None = None  # tracks, roughly; None where the user's files decide
    rendered: bool = False  # its tracks have no path or url, and `tracks` takes `excluded`
    downloads: bool = False  # its tracks are videos
    lists: bool = False  # the module has list_files(path)
    extensions: tuple[str, ...] = ()  # the files under `path` that are its tracks
    chroma: bool = False  # it has only chroma, stored in place of the CQT


_AUDIO = tuple(EXTENSIONS)
_MIDI = (".mid", ".midi", ".kar")
_RENDERING = ("works", "versions", "seconds", "recast")
_ONLINE = ("path", "url", "audio", "works")

KINDS = {
    "folder": Kind(f"{__name__}.covers.folder", ("path",), ("path",), extensions=_AUDIO),
    "manifest": Kind(f"{__name__}.covers.manifest", ("path", "audio"), ("path",), "depends"),
    "covers80": Kind(f"{__name__}.covers.covers80", ("path", "url"), size=160, lists=True, extensions=_AUDIO),
    "shs100k": Kind(f"{__name__}.covers.shs100k", _ONLINE, (), "always", size=108_500, downloads=True, lists=True),
    "discogs-vi": Kind(
        f"{__name__}.covers.discogs_vi", _ONLINE, (), "always", size=493_000, downloads=True, lists=True
    ),
    "npy": Kind(f"{__name__}.covers.npy", ("path",), ("path",), "depends", ("cqt",), lists=True, extensions=(".npy",)),
    "da-tacos": Kind(
        f"{__name__}.covers.da_tacos",
        ("path", "feature"),
        ("path",),
        features=("cqt",),
        size=15_000,
        lists=True,
        extensions=(".h5",),
        chroma=True,
    ),
    "demo": Kind(f"{__name__}.covers.demo", _RENDERING, size=320, rendered=True),
    "midi": Kind(f"{__name__}.covers.midi", ("path", "url", *_RENDERING), size=10_000, rendered=True, extensions=_MIDI),
}


def read_listed(manifest: Path) -> list[Track]:
    """The tracks that `list_tracks` wrote. Some have neither a path nor a url."""
    return read_manifest(manifest, need="work", as_written=True)


def source_tracks(source: Source, cache: Path, excluded: frozenset[str] = frozenset()) -> list[Track]:
    """The tracks as the source itself lists them, with the secrets in their addresses."""
    kind = KINDS[source.kind]
    list_them = imported(f"{kind.module}:tracks")
    return list_them(source, cache, excluded) if kind.rendered else list_them(source, cache)


def list_tracks(source: Source, cache: Path, exclude: list[Path], output: Path, audio: Path | None = None) -> None:
    """Write a data set's manifest, without the works that share a title with a track of the `exclude` manifests.

    Videos keep the names that they have in the ledger of the folder `audio`.
    """
    excluded = titles(track for manifest in exclude for track in read_listed(manifest))
    tracks = without_secrets(source_tracks(source, cache, excluded), read_ledger(audio) if audio else {})
    left_out = works_titled(tracks, excluded) if excluded else set()
    kept = [track for track in tracks if track.work not in left_out]
    if source.works and not KINDS[source.kind].rendered:
        kept = subset(kept, source.works)
    where = source.path or f"The {source.kind} data set"
    if not kept:
        raise CsiError(f"{where} lists no tracks{' that `exclude` leaves in' if exclude else ''}. Check its settings.")
    refuse_repeats((track.track for track in kept), f"{where} lists the track")
    write_manifest(output, with_casts(kept, source.recast) if source.recast else kept)


def content(file: Path) -> str:
    return file_digest(file) if file.is_file() and file.stat().st_size < _LARGE else size_and_time(file)


def listing(source: Source) -> str:
    """Changes when the user's list, or the set of files in their folder, does. Moving the project changes nothing."""
    kind, path = KINDS[source.kind], source.path
    if path is None:
        return stable_hash(source.kind)
    lists = imported(f"{kind.module}:list_files")(path) if kind.lists else []
    if source.kind == "folder":
        return stable_hash(source.kind, False, [], folder_outline(path))
    files = walk(path, kind.extensions) if kind.extensions else ()
    names = [
        (name, size_and_time(entry)) if kind.rendered else name for name, entry in files
    ]  # notes decide what is listed
    return stable_hash(source.kind, path.is_file() and content(path), [content(file) for file in lists], names)


def has_official(source: Source) -> bool:
    """Whether the source gives its own split."""
    kind = KINDS[source.kind]
    if kind.official == "depends":
        return bool(imported(f"{kind.module}:has_official")(source.path))
    return kind.official == "always"


def needs_download(source: Source) -> bool:
    """Whether any track may have to come through yt-dlp. Archives and metadata are fetched by `list_tracks`."""
    return outline(source.path).urls if source.kind == "manifest" and source.path else KINDS[source.kind].downloads


def audio_state(source: Source, audio: Path) -> str:
    """Changes when a local or downloaded file, or a video's outcome, does. A rendered set's never changes."""
    kind = KINDS[source.kind]
    if kind.rendered:
        return stable_hash(source.kind)
    under = recordings_under if source.kind == "folder" else walk
    folders = [under(source.path, kind.extensions)] if source.path and kind.extensions else []
    folders += [walk(source.audio, _AUDIO)] if source.audio else []
    files = [f"{name} {size_and_time(entry)}" for each in (*folders, walk(audio / VIDEOS)) for name, entry in each]
    if source.kind == "manifest" and source.path:
        files += map(size_and_time, outline(source.path).files)
    return stable_hash(files, {video: record.outcome for video, record in read_ledger(audio).items()})
