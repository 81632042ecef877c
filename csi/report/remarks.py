"""The words that mark a failed run, and the notes that say what each mark means and what to do.

A record is one run's scores, or a study's cell, which also counts its `seeds`. One without scores has no marks.
"""

from collections.abc import Iterable
from typing import Any

from csi.corpus.tracks import grouped
from csi.metrics.chance import FEWEST_WORKS

COLLAPSED = "collapsed"
NOT_ABOVE_CHANCE = "does not beat chance"
TOO_FEW_WORKS = "too few works to tell from chance"
NOT_FITTED = "did not fit its training set"
NOT_FINISHED = "not finished"
MEANINGS = {
    COLLAPSED: (
        "nearly all tracks get the same embedding, so the scores mean nothing. Train for longer or with a lower "
        "learning rate, and check that the recordings differ."
    ),
    NOT_ABOVE_CHANCE: (
        "the MAP's 95% interval does not show it to be above that of a random ranking. If the test set is small, "
        "add works to it. If the model was trained, it has learnt nothing: use more works, or start from `starter`."
    ),
    TOO_FEW_WORKS: (
        f"with queries from fewer than {FEWEST_WORKS} works, even a perfect MAP may be luck. Test on more works."
    ),
    NOT_FITTED: (
        "the last epoch's task loss is still above half the loss of guessing, so the scores do not show what the "
        "method can do. Train for more epochs."
    ),
    NOT_FINISHED: "some runs of the model or of its base are still to come, so the numbers may change.",
}


def marks(record: dict[str, Any]) -> list[str]:
    found = []
    if record.get("collapsed"):
        found.append(COLLAPSED)
    if record.get("beats_chance") is False:
        found.append(TOO_FEW_WORKS if record["query_works"] < FEWEST_WORKS else NOT_ABOVE_CHANCE)
    if record.get("fitted") is False:
        found.append(NOT_FITTED)
    if record.get("finished") is False:
        found.append(NOT_FINISHED)
    return found


def failed(record: dict[str, Any]) -> bool:
    """Whether the scores cannot be told from luck. Such a row is never the best, and no base for a comparison."""
    return any(mark not in (NOT_FITTED, NOT_FINISHED) for mark in marks(record))


def remarks(record: dict[str, Any]) -> str:
    """A row's marks as one cell. With several seeds, it says how many of them a mark is about."""
    seeds = record.get("seeds") or 1
    affected = {COLLAPSED: record.get("collapsed_seeds"), NOT_FITTED: record.get("unfitted_seeds")}
    counts = {mark: f" ({count} of {seeds} seeds)" for mark, count in affected.items() if seeds > 1}
    if record.get("seeds") and seeds < (record.get("planned_seeds") or 0):
        counts[NOT_FINISHED] = f" ({seeds} of {record['planned_seeds']} seeds done)"
    return "; ".join(mark + counts.get(mark, "") for mark in marks(record))


def explanations(records: Iterable[dict[str, Any]]) -> list[str]:
    """A note for each mark that some record has."""
    used = {mark for record in records for mark in marks(record)}
    return [f"{mark.capitalize()}: {meaning}" for mark, meaning in MEANINGS.items() if mark in used]


def who_is_marked(records: Iterable[dict[str, Any]]) -> list[str]:
    """For a figure, which has no column of remarks: each remark with its models."""
    marked = grouped(filter(marks, records), remarks)
    names = {remark: dict.fromkeys(record["model"] for record in own) for remark, own in marked.items()}
    return [f"{remark.capitalize()}: {', '.join(models)}." for remark, models in names.items()]
