"""The commands that work on recordings. Each calls a public function, and prints what it returns."""

import logging
import sys
from itertools import groupby
from pathlib import Path
from typing import Any

import csi
from csi.cli.printing import print_rows, stream_rows
from csi.corpus.inputs import as_path
from csi.corpus.outputs import check_output, check_unedited, write_receipt
from csi.errors import CsiError
from csi.library.columns import BRIEF_DECISION, BRIEF_HIT, BRIEF_SETLIST, BRIEF_TEXT_HIT, DECISION, LIST, SETLIST
from csi.library.cue_sheets import CUE_TRACKS
from csi.library.folder import DEFAULT_MODEL, Folder
from csi.report.remarks import explanations
from csi.singing.outputs import note_records
from csi.storage.tables import Record, stream_csv, write_csv

log = logging.getLogger(__name__)


def index(
    library: str, audio: list[str], prune: bool, dry_run: bool, model: str | None, as_json: bool, **options: Any
) -> int:
    opened = csi.Library(library, model)
    if not (audio or prune or len(opened)):
        raise CsiError("Name the library's folder, then the audio: `csi index LIBRARY AUDIO...`.")
    counts = opened.index(audio, prune=prune, dry_run=dry_run, **options)
    print_rows({"model": Folder(as_path(library)).model_name() or model or DEFAULT_MODEL, **counts}, as_json)
    if dry_run:
        log.info("This was a dry run, so nothing was changed.")
    if not (audio or prune or any(count for key, count in counts.items() if key != "tracks")):
        log.info("No audio was named, so no file was checked. Name your folders to look for changes in them.")
    usable = "added", "refreshed", "unchanged", "upgraded", "moved", "relabelled"
    return int(counts["skipped"] > 0 and not any(counts[key] for key in usable))


def list_tracks(library: str, decisions: bool, as_json: bool) -> None:
    opened = csi.Library(library)
    if decisions:
        stream_rows(BRIEF_DECISION if sys.stdout.isatty() else DECISION, opened.decisions(), as_json)
    else:
        stream_rows(LIST, iter(opened), as_json)


def remove(library: str, tracks: list[str], dry_run: bool, as_json: bool) -> None:
    rows = csi.Library(library).remove(tracks, dry_run=dry_run)
    print_rows(rows, as_json)
    log.info("Tracks that would be dropped: %d." if dry_run else "Tracks dropped: %d. Their files stay.", len(rows))


def decide(library: str, file: str, force: bool, as_json: bool) -> int:
    """A mistyped name costs the other rows nothing."""
    print_rows(counts := csi.Library(library).decide(file, force=force), as_json)
    return 1 if counts["unknown"] else 0


def warn_of_missing(library: str, rows: list[Record]) -> None:
    if gone := list(dict.fromkeys(row["path"] for row in rows if row["missing"])):
        more = f", like {len(gone) - 1:,} more" if gone[1:] else ""
        log.warning("%s is gone%s. After a move, run `csi index %s` on the new place.", gone[0], more, library)


def query_text(library: str, text: str, k: int, as_json: bool) -> None:
    rows = csi.Library(library).query_text(text, k)
    print_rows(rows, as_json, BRIEF_TEXT_HIT)
    if not rows:
        log.info("No track has any of these words.")
    warn_of_missing(library, rows)


def query(library: str, audio: list[str], text: str | None, k: int, rate: float, as_json: bool, **options: Any) -> int:
    """One unreadable query costs the others nothing."""
    if text is not None:
        if audio or options["hum"] or options["html"]:
            raise CsiError('--text takes no audio, --hum or --html. Put its words in quotes: --text "row your boat".')
        query_text(library, text, k, as_json)
        return 0
    if not audio:
        raise CsiError('Name the library, then what to find: `csi query LIBRARY AUDIO...`, or --text "some words".')
    opened, errors = csi.Library(library), list[CsiError]()
    opened.decodes_meanwhile = True
    rows = opened.query(audio, k, rate=rate, on_error=errors.append, **options)
    for error in errors:
        log.error("csi: %s", error)
    for name, hits in groupby(rows, lambda row: row["query"]):
        if all(hit["match"] is False for hit in hits):
            log.info("%s: no match", name)
    if rows:
        print_rows(rows, as_json, BRIEF_HIT)
    warn_of_missing(library, rows)
    if sys.stderr.isatty() and any(row["match"] is not None for row in rows):
        model = Folder(as_path(library)).model_name("hum" if options["hum"] else "recording")
        log.info("Model %s; verdicts at a false-match rate of %g%% a query.", model, 100 * rate)
    return 1 if errors else 0


def setlist(library: str, recording: str, output: str | None, as_json: bool, **options: Any) -> None:
    rows = csi.Library(library).setlist(recording, output=output, **options)
    if as_json or (rows and not output):
        print_rows(rows, as_json, BRIEF_SETLIST)
    elif output and output.lower().endswith(".cue") and rows[CUE_TRACKS:]:
        print_rows(rows[CUE_TRACKS:], as_json, BRIEF_SETLIST)
    elif not (output or sys.stdout.isatty()):
        stream_csv(sys.stdout, SETLIST, [])
    warn_of_missing(library, rows)
    log.info("Matching passages in %s: %d%s.", recording, len(rows), f", written to {output}" if output else "")


def compare(a: str, b: str, model: str, as_json: bool, **options: Any) -> None:
    result = csi.compare(a, b, model, **options)
    if not as_json:
        result["passages"] = "; ".join("{:g}-{:g} = {:g}-{:g}".format(*each.values()) for each in result["passages"])
    print_rows(result, as_json)


def groups(library: str, output: Path | None, force: bool, as_json: bool, **options: Any) -> None:
    if output and output.suffix.lower() != ".csv":
        raise CsiError(f"{output} must end in .csv.")
    if output:
        check_output(output, force=True)  # that a file can be written there
        check_unedited(output, force)
    rows = csi.Library(library).groups(force=force, **options)
    columns = list(rows[0]) if rows else ["track", "work", "path"]
    if output:
        write_csv(output, columns, rows)
        write_receipt(output)
    if as_json:
        print_rows(rows, as_json)
    elif not output:
        stream_csv(sys.stdout, columns, rows)
    log.info("%d tracks in %d works.", len(rows), len({row["work"] for row in rows}))


def calibrate(model: str, data: str, output: Path, force: bool) -> None:
    csi.calibrate(model, data, output=output, force=force)
    log.info("Wrote %s. Name it with --model.", output)


def print_scores(scores: Record, as_json: bool) -> None:
    print_rows(scores, as_json)
    for note in explanations([scores]):
        log.warning("%s", note)


def evaluate(data: str, model: str, as_json: bool, **options: Any) -> None:
    print_scores(csi.evaluate(data, model, **options), as_json)


def score(embeddings: str, manifest: str, as_json: bool, **options: Any) -> None:
    print_scores(csi.score(embeddings, manifest, **options), as_json)


def audit(estimates: str, references: str, groups: str | None, compare: list[str], as_json: bool) -> None:
    print_rows(csi.audit(estimates, references, groups=groups, compare=compare), as_json)


def embed(audio: list[str], output: Path, force: bool, model: str) -> None:
    csi.embed(audio, model, output=output, force=force)


def transcribe(audio: list[str], output: str | None, format: str | None, as_json: bool, **options: Any) -> int:
    """The rows of several recordings have the column `audio` too. One unreadable file costs the others nothing."""
    into_folder = output and (
        as_path(output).is_dir()
        or output.endswith("/")
        or (format and not as_path(output).suffix.lower().startswith(f".{format}"))
    )
    errors, rows = list[CsiError](), list[Record]()
    if len(audio) > 1 or as_path(audio[0]).is_dir() or into_folder:
        found = csi.transcribe_all(audio, output=output, format=format or "mid", on_error=errors.append, **options)
        rows += [row | {"audio": str(path)} for path, notes in found.items() for row in note_records(notes)]
        subject = f"{len(found)} of {len(found) + len(errors)} recordings"
    else:
        rows += note_records(csi.transcribe(audio[0], output=output, **options))
        subject = audio[0]
    for error in errors:
        log.error("csi: %s", error)
    if as_json or not output:
        print_rows(rows, as_json)
    log.info("%s: %d notes%s.", subject, len(rows), f", written to {output}" if output else "")
    return 1 if errors else 0
