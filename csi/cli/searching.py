"""`csi index`, `csi query`, `csi compare` and `csi groups`."""

import logging
import sys
from pathlib import Path

from csi import api
from csi.cli.printing import print_rows
from csi.errors import CsiError
from csi.library.library import model_name
from csi.storage.tables import stream_csv, write_csv

log = logging.getLogger(__name__)


def index(library: str, audio: list[str], prune: bool, model: str | None, as_json: bool) -> int:
    if not audio and not prune:
        raise CsiError("Name the library's folder, then the audio: `csi index LIBRARY AUDIO...`.")
    opened = api.Library(library, model)
    counts = opened.index(audio, prune=prune)
    print_rows({"model": model_name(opened.model), **counts}, as_json)
    return int(counts["skipped"] > 0 and not counts["added"] + counts["refreshed"] + counts["unchanged"])


def query(library: str, audio: list[str], k: int, rate: float, as_json: bool) -> int:
    """One unreadable query costs the others nothing."""
    opened, rows, status = api.Library(library), [], 0
    for answer in opened._answers(audio, k, rate):
        if isinstance(answer, CsiError):
            log.error("csi: %s", answer)
            status = 1
            continue
        rows += answer
        if all(row["match"] is False for row in answer):
            log.info("%s: no match", answer[0]["query"])
    if rows:
        print_rows(rows, as_json)
    if sys.stderr.isatty() and any(row["match"] is not None for row in rows):
        log.info("Model %s; verdicts at a false-match rate of %g%% a query.", model_name(opened.model), 100 * rate)
    return status


def compare(a: str, b: str, plot: str | None, rate: float, model: str | None, as_json: bool) -> None:
    result = api.compare(a, b, model or api.DEFAULT_MODEL, rate=rate, plot=plot)
    if not as_json:
        result["passages"] = "; ".join("{:g}-{:g} = {:g}-{:g}".format(*each.values()) for each in result["passages"])
    print_rows(result, as_json)


def groups(library: str, output: Path | None, rate: float, as_json: bool) -> None:
    if output and output.suffix.lower() != ".csv":
        raise CsiError(f"{output} must end in .csv.")
    if output and output.exists():
        raise CsiError(f"{output} already exists. Delete it, or choose another name for -o.")
    rows = api.Library(library).groups(rate=rate)
    columns = list(rows[0]) if rows else ["track", "work", "path"]
    if output:
        write_csv(output, columns, rows)
    if as_json:
        print_rows(rows, as_json)
    elif not output:
        stream_csv(sys.stdout, columns, rows)
    log.info("%d tracks in %d works.", len(rows), len({row["work"] for row in rows}))
