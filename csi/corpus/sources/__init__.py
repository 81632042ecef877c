"""The kinds of data set, of covers and of singing, and the step that turns a set of covers into a manifest.

A kind is a module and a line of `KINDS`. The module has `tracks(source, cache)`, which opens no audio, and whatever
else its line says. A singing kind's tracks are `Clip`s. The functions that planning calls use no network.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from csi.audio import EXTENSIONS
from csi.corpus.clips import SungSource
from csi.corpus.designs import with_design
from csi.corpus.downloading.audio_files import VIDEOS
from csi.corpus.downloading.ledger import read_ledger
from csi.corpus.downloading.videos import without_secrets
from csi.corpus.manifest import read_manifest, write_manifest
from csi.corpus.recordings import recordings_under
from csi.corpus.sources.covers.folder import outline as folder_outline
from csi.corpus.sources.covers.manifest import outline
from csi.corpus.splits import parts, subset
from csi.corpus.titles import titles, works_titled
from csi.corpus.tracks import Track, refuse_repeats
from csi.corpus.walk import size_and_time, walk
from csi.errors import CsiError
from csi.settings import Casting, Feature, Source, imported, stable_hash
from csi.storage.atomic import file_digest

_LARGE = 32 << 20  # bytes; a larger list or archive is known by its size and time, not read at every start


@dataclass(frozen=True)
class Kind:
    module: str
    accepts: tuple[str, ...]  # keys of its settings besides `kind`
    rendered: bool = False  # its audio is synthetic; for covers, the module has `notes`, and `tracks` takes `excluded`
    fetches: bool = False  # without a `path`, its archive or lists are downloaded; for singing, by fetch_files(cache)
    videos: bool = False  # its tracks may have to come through yt-dlp

    # Of covers
    official: Literal["always", "never", "depends"] = "never"  # `depends`: the module has has_official(path)
    features: tuple[Feature, ...] = ("cqt", "f0", "timbre")
    size: int | None = None  # tracks, roughly; None where the user's files decide
    versions: int = 4  # of a work, on average
    lists: bool = False  # the module has list_files(path)
    extensions: tuple[str, ...] = ()  # the files under `path` that are its tracks
    chroma: bool = False  # it has only chroma, stored in place of the CQT
    columns: tuple[str, ...] = ("title",)  # that its tracks may have; a manifest has its own

    # Of singing
    hours: float = 0  # of audio, roughly, for estimates
    apart: tuple[str, ...] = ()  # groups that the paper's totals leave out

    @property
    def needs(self) -> tuple[str, ...]:
        """The keys that cannot be left out."""
        return ("path",) if "path" in self.accepts and not self.fetches else ()

    @property
    def has_audio(self) -> bool:
        return self.features != ("cqt",)

    def function(self, name: str) -> Callable[..., Any]:
        return imported(f"{self.module}:{name}")


_COVERS, _SINGING = f"{__name__}.covers", f"{__name__}.singing"
_AUDIO = tuple(EXTENSIONS)
_MIDI = (".mid", ".midi", ".kar")
_DESIGN = ("folds", "disjoint", "confound", "spread")
_PLAYED = ("works", "versions", "seconds", "recast", "folds")
_CREDITS = ("title", "performer")
_RECORDED = ("path", "separate", "groups", "simulate", "limit")
_SUNG = ("clips", "groups", "simulate", "limit")
_list_of_videos = partial(
    Kind,
    accepts=("path", "url", "audio", "works", *_DESIGN),
    fetches=True,
    videos=True,
    official="always",
    lists=True,
    columns=_CREDITS,
)
_stored_features = partial(Kind, features=("cqt",), lists=True)

KINDS = {
    "covers": {
        "folder": Kind(f"{_COVERS}.folder", ("path", *_DESIGN), extensions=_AUDIO, columns=("title", "artist")),
        "manifest": Kind(f"{_COVERS}.manifest", ("path", "audio", *_DESIGN), official="depends"),
        "covers80": Kind(
            f"{_COVERS}.covers80",
            ("path", "url", *_DESIGN),
            fetches=True,
            size=160,
            lists=True,
            extensions=_AUDIO,
            columns=_CREDITS,
        ),
        "shs100k": _list_of_videos(f"{_COVERS}.shs100k", size=108_500, versions=11),
        "discogs-vi": _list_of_videos(f"{_COVERS}.discogs_vi", size=493_000, versions=5),
        "npy": _stored_features(f"{_COVERS}.npy", ("path", "folds"), official="depends", extensions=(".npy",)),
        "da-tacos": _stored_features(
            f"{_COVERS}.da_tacos",
            ("path", "feature", *_DESIGN),
            size=15_000,
            extensions=(".h5",),
            chroma=True,
            columns=(*_CREDITS, "work_title", "work_artist", "year", "instrumental"),
        ),
        "demo": Kind(f"{_COVERS}.demo", _PLAYED, rendered=True, size=320),
        "midi": Kind(
            f"{_COVERS}.midi", ("path", "url", *_PLAYED), rendered=True, fetches=True, size=10_000, extensions=_MIDI
        ),
    },
    "singing": {
        "mir-st500": Kind(f"{_SINGING}.mir_st500", _RECORDED, videos=True, hours=35),
        "n20emv2": Kind(f"{_SINGING}.n20emv2", _RECORDED, hours=8.4),
        "ismir2014": Kind(f"{_SINGING}.ismir2014", _RECORDED, hours=0.3, apart=("child",)),
        "m4singer": Kind(f"{_SINGING}.m4singer", _RECORDED, hours=30),
        "vocadito": Kind(f"{_SINGING}.vocadito", _RECORDED, hours=0.25),
        "ssvd": Kind(f"{_SINGING}.ssvd", _RECORDED, hours=1.9),
        "manifest": Kind(f"{_SINGING}.manifest", _RECORDED, hours=5),
        "midi": Kind(f"{_SINGING}.midi", ("path", "words", *_SUNG), rendered=True, fetches=True, hours=3.9),
        "songs": Kind(f"{_SINGING}.songs", ("path", "words", "clips", "limit"), rendered=True, fetches=True, hours=4.4),
        "demo": Kind(f"{_SINGING}.demo", ("words", *_SUNG), rendered=True, hours=0.6),
        "planted": Kind(f"{_SINGING}.planted", _SUNG, rendered=True, hours=1.5),
    },
}


def kinds_for(source: Source | SungSource) -> dict[str, Kind]:
    """The kinds that such a set may have."""
    return KINDS["singing" if isinstance(source, SungSource) else "covers"]


def kind_of(source: Source | SungSource) -> Kind:
    return kinds_for(source)[source.kind]


def read_listed(manifest: Path) -> list[Track]:
    """The tracks that `list_tracks` wrote. Some have neither a path nor a url."""
    return read_manifest(manifest, need="work", as_written=True)


def source_tracks(source: Source, cache: Path, excluded: frozenset[str] = frozenset()) -> list[Track]:
    """The tracks as the source itself lists them, with the secrets in their addresses."""
    kind = kind_of(source)
    list_them = kind.function("tracks")
    return list_them(source, cache, excluded) if kind.rendered else list_them(source, cache)


def with_casts(tracks: list[Track], casting: Casting) -> list[Track]:
    """Give each track the seeds of its timbre and register. In the train part, a confound ties one to the work."""
    cast = []
    for track, part in zip(tracks, parts(tracks), strict=True):
        seeds = {}
        for factor in ("timbre", "register"):
            confounded = casting == f"confound-{factor}" and part["unseen"] == "train"
            seeds[f"{factor}_seed"] = stable_hash(track.work if confounded else track.track)[:8]
        cast.append(replace(track, columns={**track.columns, **seeds}))
    return cast


def list_tracks(source: Source, cache: Path, exclude: list[Path], output: Path, audio: Path | None = None) -> None:
    """Write a data set's manifest, without the works that share a title with a track of the `exclude` manifests.

    Videos keep the names that they have in the ledger of the folder `audio`.
    """
    excluded = titles(track for manifest in exclude for track in read_listed(manifest))
    tracks = without_secrets(source_tracks(source, cache, excluded), read_ledger(audio) if audio else {})
    left_out = works_titled(tracks, excluded) if excluded else set()
    kept = [track for track in tracks if track.work not in left_out]
    if source.works and not kind_of(source).rendered:
        kept = subset(kept, source.works)
    where = source.path or f"The {source.kind} data set"
    if not kept:
        raise CsiError(f"{where} lists no tracks{' that `exclude` leaves in' if exclude else ''}. Check its settings.")
    refuse_repeats((track.track for track in kept), f"{where} lists the track")
    write_manifest(output, with_design(with_casts(kept, source.recast) if source.recast else kept, source))


def content(file: Path) -> str:
    return file_digest(file) if file.is_file() and file.stat().st_size < _LARGE else size_and_time(file)


def listing(source: Source) -> str:
    """Changes when the user's list, or the set of files in their folder, does. Moving the project changes nothing."""
    kind, path = kind_of(source), source.path
    if path is None:
        return stable_hash(source.kind)
    lists = kind.function("list_files")(path) if kind.lists else []
    if source.kind == "folder":
        return stable_hash(source.kind, False, [], folder_outline(path))
    files = walk(path, kind.extensions) if kind.extensions else ()
    # A MIDI file's notes decide what is listed, and not only its name.
    names = [(name, size_and_time(entry)) if kind.rendered else name for name, entry in files]
    return stable_hash(source.kind, path.is_file() and content(path), [content(file) for file in lists], names)


def has_official(source: Source) -> bool:
    """Whether the source gives its own split."""
    kind = kind_of(source)
    if kind.official == "depends":
        return bool(kind.function("has_official")(source.path))
    return kind.official == "always"


def columns_of(source: Source) -> list[str]:
    """Those that can serve as labels."""
    if source.kind == "manifest" and source.path:
        return ["work", *outline(source.path).columns]
    return ["work", *kind_of(source).columns]


def needs_fetch(source: Source | SungSource) -> bool:
    """Whether its archive or lists come from the network."""
    return kind_of(source).fetches and not source.path


def fetch_source(source: SungSource, cache: Path) -> None:
    """A step of its own, since clips are listed on a compute node. `list_tracks` fetches for a set of covers."""
    kind_of(source).function("fetch_files")(cache)


def needs_download(source: Source | SungSource) -> bool:
    """Whether any track may have to come through yt-dlp."""
    if isinstance(source, Source) and source.kind == "manifest" and source.path:
        return outline(source.path).urls
    return kind_of(source).videos


def audio_state(source: Source | SungSource, audio: Path) -> str:
    """Changes when a downloaded file or a video's outcome does, or a local file of a set of covers."""
    files = [f"{name} {size_and_time(entry)}" for name, entry in walk(audio / VIDEOS)]
    if isinstance(source, Source):
        kind = kind_of(source)
        if kind.rendered:
            return stable_hash(source.kind)
        under = recordings_under if source.kind == "folder" else walk
        folders = [under(source.path, kind.extensions)] if source.path and kind.extensions else []
        folders += [walk(source.audio, _AUDIO)] if source.audio else []
        files = [f"{name} {size_and_time(entry)}" for each in folders for name, entry in each] + files
        if source.kind == "manifest" and source.path:
            files += map(size_and_time, outline(source.path).files)
    return stable_hash(files, {video: record.outcome for video, record in read_ledger(audio).items()})
