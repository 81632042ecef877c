"""The public functions, which `csi.__all__` lists. They stay compatible between releases. PyTorch loads when needed."""

import copy
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
from tqdm import tqdm

from csi.channels.channel import channels_for, describe, first_facts
from csi.channels.comparison import compare_tracks, comparison_of
from csi.channels.copies.recording_index import sound_of
from csi.channels.embedded import EmbeddedSet
from csi.channels.fusion import check_rate
from csi.channels.lyrics.channel import lyrics_facts
from csi.channels.query import Query
from csi.corpus.inputs import (
    Names,
    as_path,
    existing,
    file_named,
    labelled_tracks,
    listed,
    one_track,
    tracks_with_works,
)
from csi.corpus.manifest import read_manifest
from csi.corpus.outputs import check_manifest_beside, check_output, write_manifest_beside, write_receipt
from csi.corpus.tracks import Entry
from csi.errors import CsiError
from csi.evaluation.copies import copies_warning, same_recordings
from csi.evaluation.outside.row_order import Order
from csi.evaluation.scores import QUERY_COLUMNS, evaluate_set
from csi.library.folder import DEFAULT_MODEL, ModelSource
from csi.library.library import FolderLibrary
from csi.library.pairs import Pair, file_side
from csi.library.review.page import page_for
from csi.models.matchings import MATCHINGS
from csi.models.published import leak_warning
from csi.models.shipped import RELEASES
from csi.planning.lookup import configured_matching, cover_model, singing_model
from csi.report.outside import score_results
from csi.settings import RATE, TEMPO, Matching, ResultKind, Tuning
from csi.storage.atomic import replacing
from csi.storage.tables import printable

if TYPE_CHECKING:
    from csi.models.model import Model

log = logging.getLogger(__name__)


class Library(FolderLibrary):
    """Open the library in a folder. `index` creates it, with `model` or else with `starter`.

    An existing library always uses its own copy of its model, so naming another one is a mistake.

    In `query`, `setlist` and `groups`, `html` is a review page to write too, with at most `limit` pairs.
    """

    def __init__(self, folder: str | Path, model: "ModelSource | None" = None) -> None:
        super().__init__(folder, cover_model(model) if isinstance(model, str) else model)


def load_model(model: ModelSource = DEFAULT_MODEL) -> "Model":
    """From a built-in name, a run's folder, a model file, a checkpoint or a name in ./config.yaml; on any GPU."""
    from csi.models.files import on_device

    return on_device(cover_model(model) if isinstance(model, str) else model)


def embed(
    audio: Names, model: ModelSource = DEFAULT_MODEL, *, output: str | Path | None = None, force: bool = False
) -> np.ndarray:
    """One row of unit length for each track of the files, folders or manifests, in order.

    A track that cannot be read raises `CsiError`, so that rows always line up with inputs. With `output`, a `.npy` file
    to write, it is skipped instead, as is a repeated one: a manifest beside that file names the rows.
    Here and elsewhere, `force` lets an output replace a file of the user's.
    """
    names = listed(audio)
    tracks, target = tracks_with_works(names), Path(output).expanduser() if output else None
    if target:
        if target.suffix != ".npy":
            raise CsiError(f"{target} must end in .npy.")
        tracks = list({track.track: track for track in tracks}.values())
        check_output(target, (track.path for track in tracks), force)
        check_manifest_beside(target, map(file_named, names), force)

    from csi.channels.recordings import embed_usable

    loaded = load_model(model)
    kept, rows = [], [np.empty((0, loaded.size), np.float32)]
    for decoded in embed_usable(loaded, tracks, "track", strict=not target):
        kept.append(decoded.track)
        rows.append(decoded.embedded.vectors)
    vectors = np.concatenate(rows)
    if target:
        if not kept:
            raise CsiError("No track could be read, so nothing was written.")
        with replacing(target) as temporary:
            np.save(temporary, vectors)
            manifest = write_manifest_beside(target, kept)
        log.info("Embedded %d of %d tracks into %s; %s names its rows.", len(kept), len(tracks), target, manifest)
    return vectors


def evaluate(
    data: str | Path,
    model: ModelSource = DEFAULT_MODEL,
    *,
    part: str | None = None,
    matching: Matching | None = None,
    lyrics: bool | str | Path = False,
) -> dict[str, Any]:
    """Scores on a folder or manifest: its test rows if it has any, unless `part` is train, val, test or all.

    `matching` is the model's own, unless it is given here or by the config that names the model.
    With `lyrics`, the words count too. It may name a Whisper model or its folder, which is then the row's `lyrics`.
    Tracks that cannot be read are logged, and lower `coverage`.
    Believe the scores only if `beats_chance` is true, `collapsed` is false and `same_recordings` is 0.
    """
    if matching not in (None, *get_args(Matching)):
        raise CsiError(f"matching must be {' or '.join(get_args(Matching))}, not {matching!r}.")

    from csi.channels.recordings import embed_usable

    rows = labelled_tracks(data)
    part = part or ("test" if any(track.split == "test" for track in rows) else "all")
    rows = [track for track in rows if part in ("all", track.split)]
    if not rows:
        raise CsiError(f"{data} has no track whose split is {part}.")
    loaded = load_model(model)
    if leak := leak_warning(loaded.run):
        log.warning("%s", leak)
    if not matching and isinstance(model, str):
        matching = configured_matching(model)
    matching = loaded.matching_for(matching)
    own = MATCHINGS[matching].channels
    if lyrics and not (own and loaded.calibration_for(matching)):
        raise CsiError(
            f"Words are joined to the music's chances, and {loaded.name} has none with the matching {matching}. "
            "Leave --matching out, or give the model a calibration with `csi calibrate`."
        )
    facts = {**first_facts(loaded), **lyrics_facts(lyrics, rows)}
    others = [each for each in channels_for("evaluation", facts, lambda: loaded) if each.name not in own]
    tracks, embedded, sounds, queries = [], [], [], []
    for decoded in embed_usable(loaded, rows, matching):
        tracks.append(decoded.track)
        embedded.append(decoded.embedded)
        sounds.append(sound_of(decoded.cqt))
        if own and others:
            queries.append(Query(others, describe(others, decoded.track, decoded)))
    if not tracks:
        raise CsiError(f"No track of {data} could be read, so there is nothing to score.")
    name = str(model) if isinstance(model, str | Path) and loaded.name not in RELEASES else loaded.name
    row = {"model": name, "test": str(data), "part": part, "matching": matching}
    if copies := same_recordings(tracks, sounds.__getitem__):
        log.warning("%s", copies_warning(copies))
    found = evaluate_set(
        EmbeddedSet(embedded, matching, loaded.calibration_for(matching)), tracks, len(rows), queries=queries
    )
    return row | found.scores | {"same_recordings": len(copies)} | ({"lyrics": facts["lyrics"]} if lyrics else {})


def calibrate(
    model: ModelSource, data: str | Path, *, output: str | Path | None = None, force: bool = False
) -> "Model":
    """A copy of a model whose verdicts suit a labelled folder or manifest. `output` is a model file to write too.

    It is finished as the workflow finishes a model that it has trained. A manifest's test rows are not read.
    """
    from csi.channels.recordings import read_cqts
    from csi.models.files import check_replaceable, save_model
    from csi.training.finishing import LEAST_WORKS, finish

    if output:
        check_replaceable(Path(output).expanduser(), force)
    tracks, finished = labelled_tracks(data), copy.deepcopy(load_model(model))
    training = [Entry(track, {}) for track in tracks if track.split in ("", "train")]
    validation = [Entry(track, {}) for track in tracks if track.split == "val"]

    finished.check_matching(finished.search_matching)
    needed = f"It takes {LEAST_WORKS} whose audio can be read, besides any test rows."
    too_few = CsiError(f"{data} has too few works to calibrate on. {needed}")
    if len({entry.track.work for entry in training + validation}) < LEAST_WORKS:
        raise too_few
    finish(finished, training, validation, lambda entries, _: read_cqts(finished, [entry.track for entry in entries]))
    if not finished.calibrations:  # some could not be read, or hold no music
        raise too_few
    if output:
        save_model(finished, Path(output).expanduser())
    return finished


def read_features(
    project: str | Path, dataset: str, feature: str = "cqt"
) -> Sequence[tuple[dict[str, str], np.ndarray]]:
    """Each usable track's row and float32 array, from the shards of a project's folder or config file.

    `dataset` is a set's name, or a part such as `demo:train`. The result reads an array when it is asked for one, and
    serves as a PyTorch data set, with workers too. Its `rows` lists the rows alone.
    """
    from csi.planning.stored_features import stored_features

    return stored_features(as_path(project), dataset, feature)


def score(
    embeddings: np.ndarray | str | Path,
    manifest: str | Path,
    *,
    kind: ResultKind | None = None,
    against: np.ndarray | str | Path | None = None,
    against_kind: ResultKind | None = None,
    output: str | Path | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Scores for anyone's results: an array or a file, with rows that are named or in the manifest's order.

    `kind` is vectors, segments, distances or similarities; left out, it is vectors. `against` is other results, by
    default of the same kind, and adds `against_map` and a paired test: `difference`, with its `_low`, `_high` and `_p`.
    `output` is a `.csv` file to write each query's scores to.
    """
    if against is None and against_kind:
        raise CsiError("--against-kind is the kind of the results in --against. Name them too.")
    listing = existing(manifest)
    tracks, target = read_manifest(listing, need="work"), as_path(output) if output is not None else None
    own = existing(embeddings) if isinstance(embeddings, str | Path) else embeddings
    other = existing(against) if isinstance(against, str | Path) else against
    if target:
        if target.suffix.lower() != ".csv":
            raise CsiError(f"{target} must end in .csv.")
        check_output(target, [each for each in (listing, own, other) if isinstance(each, Path)], force, QUERY_COLUMNS)
    return score_results(own, kind, other, against_kind, Order(str(manifest), tracks), target)


def compare(
    a: str | Path,
    b: str | Path,
    model: ModelSource = DEFAULT_MODEL,
    *,
    rate: float = RATE,
    plot: str | Path | None = None,
    html: str | Path | None = None,
    force: bool = False,
    lyrics: bool | str | Path = False,
) -> dict[str, Any]:
    """Whether two tracks are one song: `score`, `match`, `semitones`, `tempo_ratio`, `passages`, `relation`.

    Each is a recording, a MIDI file, or one song of an album with a cue sheet, named as `Album.flac#2`.
    `match` is true where unrelated songs would do as well less often than `rate`, and None if the model has no
    calibration. Unless it is false, the rest say how `b` differs from `a`, and where, in seconds, the two match.
    `relation` is "same-recording" for a copy or an excerpt, and "version" for any other match.
    `plot` is a picture to write too, and `html` a review page.
    With `lyrics`, which may name a Whisper model or its folder, the words count too, and `evidence` says what did.
    """
    from csi.report.alignment import FORMATS, draw_comparison

    check_rate(rate)
    if plot and Path(plot).suffix.lower() not in FORMATS:
        raise CsiError(f"{plot} must end in one of {', '.join(FORMATS)}.")
    if folders := [name for name in (a, b) if file_named(name).is_dir()]:
        raise CsiError(
            f"{folders[0]} is a folder. Name two recordings, or search many with `csi index` and `csi query`."
        )
    if plot:
        check_output(Path(plot).expanduser(), map(file_named, (a, b)), force)
    page = page_for("compare", html, force=force)
    tracks, loaded = [one_track(a), one_track(b)], load_model(model)
    found = compare_tracks(loaded, *tracks, lyrics=lyrics)
    result = comparison_of(found.match, rate)
    if plot:
        names = [printable(Path(name).name) for name in (a, b)]
        draw_comparison(Path(plot).expanduser(), names, found.match.picture(), result)
    if page:
        first, second = map(file_side, tracks)
        page.add([Pair(first, second, found, result.score, result.match, result.relation)])
        page.write(loaded.name, loaded.aligns, rate)
    return result.record() | ({"evidence": found.match.evidence} if lyrics else {})


def transcribe(
    audio: str | Path,
    model: str | Path = "voice",
    *,
    output: str | Path | None = None,
    force: bool = False,
    tempo: float = TEMPO,
    tuning: Tuning = "singer",
) -> np.ndarray:
    """The notes of the lead singer, alone or in a mix: rows of onset and offset in seconds, and a MIDI pitch.

    `model` is named as for `load_model`. `output` is a `.mid`, `.csv` or `.png` to write too. `tempo` is a MIDI file's,
    in quarter notes a minute; it moves the bar lines and no note. Its keys are in the singer's `tuning`, or in the
    "standard" one with A at 440 Hz.
    """
    from csi.singing.files import transcriber
    from csi.singing.outputs import MidiStyle, notes_file, write_notes

    style = MidiStyle(tempo, tuning)
    path, target = existing(audio), notes_file(output) if output else None
    if path.is_dir():
        raise CsiError(f"{audio} is a folder. `csi.transcribe_all` takes those.")
    if target:
        check_output(target, [path], force)
    notes = transcriber(singing_model(model) if isinstance(model, str) else model)(path)
    if target:
        write_notes(target, notes, path, style)
        if target.suffix.lower() == ".csv":
            write_receipt(target)
    return notes


def transcribe_all(
    audio: Names,
    model: str | Path = "voice",
    *,
    output: str | Path | None = None,
    format: str = "mid",
    force: bool = False,
    tempo: float = TEMPO,
    tuning: Tuning = "singer",
    on_error: Callable[[CsiError], object] | None = None,
) -> dict[Path, np.ndarray]:
    """As `transcribe`, for each recording of some files and folders.

    `output` is a folder, which gets a file of this `format` for each: mid, csv or png. Unreadable audio raises
    `CsiError`, unless `on_error` is there to take it.
    """
    from csi.singing.files import recordings, targets_in, transcriber
    from csi.singing.outputs import MidiStyle, ending_of, notes_folder, write_notes

    style, ending, named = MidiStyle(tempo, tuning), ending_of(format), recordings(listed(audio))
    targets = targets_in(notes_folder(output), named, ending, force) if output else {}
    notes_in, found = transcriber(singing_model(model) if isinstance(model, str) else model), {}
    for path in tqdm(named, unit="file", disable=None, leave=False):
        try:
            found[path] = notes_in(path)
        except CsiError as error:
            if not on_error:
                raise
            on_error(error)
        if targets and path in found:
            write_notes(targets[path], found[path], path, style)
    return found


def difference(runs: str | Sequence[str], against: str | Sequence[str], test: str) -> dict[str, dict[str, Any]]:
    """One model's scores minus another's, in the project that is the working directory.

    Each side is a run's name under `results/runs`, or a name for each seed. `test` is a test set's folder within those.
    Each of `map`, `p10` and `mr1` gets its `mean`, `low`, `high` and `p`, from a paired t test over works and seeds.
    """
    from csi.report.differences import between_runs

    own, others = ([side] if isinstance(side, str) else list(side) for side in (runs, against))
    return between_runs(own, others, test)


def audit(
    estimates: str | Path, references: str | Path, *, groups: str | Path | None = None, compare: Sequence[str] = ()
) -> list[dict[str, Any]]:
    """Anyone's notes against reference notes: a row of `metric`, `clips`, `utility` and `fairness` for each metric.

    Each side is a folder of note files, paired by name, or one JSON file of all clips. A missing estimate scores 0.
    `groups` is JSON or a table of each clip's group. Fairness is the second group in `compare` less the first:
    by default male less female, or the only two groups in alphabetical order.
    """
    from csi.report.note_audit import audit_notes

    return audit_notes(existing(estimates), existing(references), None if groups is None else existing(groups), compare)
