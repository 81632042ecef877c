"""The public functions: all that stays compatible from release to release in Python. PyTorch loads when needed."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from csi.corpus.inputs import Names, existing, labelled_tracks, listed, named_tracks
from csi.corpus.manifest import read_manifest
from csi.corpus.tracks import Track
from csi.errors import CsiError, UnusableAudio
from csi.library.library import DEFAULT_MODEL, Library, ModelSource, model_name
from csi.matching.evaluation import rank_tracks, summary
from csi.matching.scores import Stack, cosines
from csi.matching.verdicts import RATE, check_rate, shipped

if TYPE_CHECKING:
    from csi.models.model import Model

__all__ = ["Library", "compare", "embed", "evaluate", "load_model", "score", "transcribe"]

log = logging.getLogger(__name__)


def load_model(model: ModelSource = DEFAULT_MODEL) -> "Model":
    """A model from a built-in name, a run's folder or a model file, on a GPU if there is one."""
    from csi.models.files import on_device

    return on_device(model)


def embed(audio: Names, model: ModelSource = DEFAULT_MODEL) -> np.ndarray:
    """One row of unit length for each track of the files, folders or manifests, in order.

    A track that cannot be read raises `CsiError`, so that rows always line up with inputs.
    """
    from csi.embedding.recordings import embed_tracks

    tracks, loaded = named_tracks(listed(audio)), load_model(model)
    vectors, _, skipped = embed_tracks(loaded, tracks)
    if skipped:
        raise CsiError(skipped[0])
    return np.concatenate([np.empty((0, loaded.size), np.float32), *vectors])


def evaluate(
    data: str | Path,
    model: ModelSource = DEFAULT_MODEL,
    *,
    part: str | None = None,
    matching: Literal["track", "segments"] | None = None,
) -> dict[str, Any]:
    """Scores on a folder or manifest: its test rows if it has any, unless `part` is train, val, test or all.

    `matching` is by segments for a model that has its own, as `starter` has, and by whole tracks for any other.
    Tracks that cannot be read are logged, and lower `coverage`.
    Believe the scores only if `beats_chance` is true and `collapsed` is false.
    """
    if matching not in (None, "track", "segments"):
        raise CsiError(f"matching must be track or segments, not {matching!r}.")

    from csi.embedding.recordings import embed_tracks, whole
    from csi.embedding.segments import embed_segments, has_segments

    rows = labelled_tracks(data)
    part = part or ("test" if any(track.split == "test" for track in rows) else "all")
    rows = [track for track in rows if part in ("all", track.split)]
    if not rows:
        raise CsiError(f"{data} has no track whose split is {part}.")
    loaded = load_model(model)
    matching = matching or ("segments" if has_segments(loaded) else "track")
    vectors, tracks, skipped = embed_tracks(loaded, rows, embed_segments if matching == "segments" else whole)
    for line in skipped:
        log.warning("Skipped %s", line)
    if not tracks:
        raise CsiError(f"No track of {data} could be read, so there is nothing to score.")
    name = str(model) if isinstance(model, str | Path) and not loaded.run.release else model_name(loaded)
    row = {"model": name, "test": str(data), "part": part, "matching": matching}
    embedded = Stack.of(vectors) if matching == "segments" else np.concatenate(vectors)
    return row | summary(rank_tracks(embedded, tracks), embedded, tracks, len(rows))


def score(embeddings: np.ndarray | str | Path, manifest: str | Path) -> dict[str, Any]:
    """Scores for anyone's embeddings: an array or `.npy` file with one vector for each row of the manifest."""
    tracks = read_manifest(existing(manifest), need="work")
    name = embeddings if isinstance(embeddings, str | Path) else "The array"
    try:
        vectors = np.lib.format.open_memmap(existing(name), "r") if name is embeddings else np.asarray(embeddings)
    except ValueError as error:
        raise CsiError(f"{name} is not an array of numbers. Write it with numpy.save.") from error
    if vectors.ndim != 2 or len(vectors) != len(tracks) or not vectors.size or vectors.dtype.kind not in "fiub":
        raise CsiError(
            f"{name} is {vectors.dtype} of shape {vectors.shape}, and {manifest} has {len(tracks)} rows. "
            "Give one vector of real numbers for each row."
        )
    return summary(rank_tracks(vectors, tracks), vectors, tracks, len(tracks))


def compare(
    a: str | Path,
    b: str | Path,
    model: ModelSource = DEFAULT_MODEL,
    *,
    rate: float = RATE,
    plot: str | Path | None = None,
) -> dict[str, Any]:
    """Whether two recordings are one song: `score`, `match`, `semitones`, `tempo_ratio` and `passages`.

    `match` is true where unrelated songs would do as well less often than `rate`, and None if the model has no
    calibration. Unless it is false, the rest say how `b` differs from `a`, and where, in seconds, the two match.
    """
    from csi.embedding.recordings import SILENT, Heard, hear
    from csi.embedding.segments import grid
    from csi.matching.comparison import compare_heard
    from csi.report.alignment import FORMATS, draw_comparison

    check_rate(rate)
    if plot and Path(plot).suffix.lower() not in FORMATS:
        raise CsiError(f"{plot} must end in one of {', '.join(FORMATS)}.")
    if folders := [name for name in (a, b) if existing(name).is_dir()]:
        raise CsiError(
            f"{folders[0]} is a folder. Name two recordings, or search many with `csi index` and `csi query`."
        )
    tracks, loaded, both = [Track(str(name), "", existing(name)) for name in (a, b)], load_model(model), []
    for track, heard in zip(tracks, list(hear(loaded, tracks)), strict=True):
        if isinstance(heard, UnusableAudio):
            if str(heard) != SILENT:
                raise CsiError(f"{track.path}: {heard}")
            heard = Heard(np.empty(0), 0, np.zeros((1, loaded.segment_size), np.float32))
        both.append(heard)
    result = compare_heard(both[0], both[1], grid(loaded), shipped(loaded.run.release), rate)
    if result.match is None:
        log.warning("No verdict: %s comes with no calibration. A library can make its own.", model_name(loaded))
    if plot:
        names, cells = [Path(a).name, Path(b).name], cosines(both[0].vectors, both[1].vectors)
        draw_comparison(Path(plot).expanduser(), names, cells, grid(loaded), result)
    return result.record()


def transcribe(audio: str | Path, model: str | Path = "voice", *, output: str | Path | None = None) -> np.ndarray:
    """The notes of one unaccompanied voice: rows of onset and offset in seconds, and a MIDI pitch.

    `model` is a built-in name, a run's folder or a model file. `output` is a `.mid`, `.csv` or `.png` to write too.
    """
    from csi.singing.outputs import check_output, write_notes

    path, target = existing(audio), check_output(output) if output else None

    from csi.models.devices import choose_device
    from csi.singing.inference import transcribe_file
    from csi.singing.transcriber import load_transcriber

    try:
        notes = transcribe_file(load_transcriber(model).to(choose_device("auto")), path)
    except UnusableAudio as error:
        raise CsiError(f"{path}: {error}") from None
    if target:
        write_notes(target, notes, path)
    return notes
