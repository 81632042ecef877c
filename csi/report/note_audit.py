"""Anyone's note files as rows of utility and fairness, by the code that makes the workflow's singing table."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from csi.errors import CsiError
from csi.metrics.transcription import METRICS, note_scores
from csi.report.captions import TRUSTED_FROM
from csi.report.fairness import estimates_of, fairness_samples
from csi.report.frames import frame_of, rows_of
from csi.report.singing_tables import TRAILING, csv_layout
from csi.singing.listing import labelled
from csi.singing.note_folders import paired
from csi.storage.tables import Record

log = logging.getLogger(__name__)


def audit_notes(estimates: Path, references: Path, groups: Path | None, compare: Sequence[str]) -> list[Record]:
    compare = [group.strip().casefold() for group in compare]
    if compare and not (groups and len(compare) == len(set(compare)) == 2):
        raise CsiError("--compare takes two different groups of the file that --groups names.")
    pairs = paired(estimates, references)
    clips = [clip for clip, _ in pairs]
    clips = labelled(clips, groups) if groups else clips
    present = ", ".join(sorted({clip.group for clip in clips} - {""})) or "none"
    if absent := [group for group in compare if all(clip.group != group for clip in clips)]:
        raise CsiError(f"No clip is in the group {absent[0]!r}. The clips have: {present}.")
    scores = [note_scores(clip.labels.notes, np.zeros((0, 3)) if notes is None else notes) for clip, notes in pairs]
    listed = frame_of({"singer": clip.singer_or_clip, "group": clip.group, "apart": clip.apart} for clip in clips)
    coverage, records = sum(notes is not None for _, notes in pairs) / len(pairs), []
    for metric in METRICS:
        samples, facts = fairness_samples(np.array([[each[metric] for each in scores]]), listed, compare)
        records.append(facts | estimates_of(samples) | {"metric": metric, "coverage": coverage})
    if groups and not facts["compared"]:
        log.warning("Fairness needs two groups, or two named in --compare. The clips have: %s.", present)
    if (fewest := facts.get("fewest_singers") or facts["singers"]) < TRUSTED_FROM:
        where = "in the smaller group" if facts["compared"] else "in all"
        log.warning("Singers are too few to trust the intervals: %d %s.", fewest, where)
    table = csv_layout(frame_of(records), ["", "_low", "_high"], TRAILING)
    return rows_of(table.loc[:, "metric":"coverage"])
