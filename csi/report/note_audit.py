"""Anyone's note files as rows of utility and fairness, by the code that makes the workflow's singing table."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from csi.errors import CsiError
from csi.metrics.intervals import estimate
from csi.metrics.transcription import METRICS, note_scores
from csi.report.captions import TRUSTED_FROM
from csi.report.estimates import keyed
from csi.report.fairness import fairness_samples
from csi.report.frames import frame_of, rows_of
from csi.report.singing_tables import TRAILING, csv_layout
from csi.singing.listing import labelled, read_groups
from csi.singing.note_folders import paired
from csi.storage.tables import Record

log = logging.getLogger(__name__)


def kept_apart(groups: Path) -> set[str]:
    """The clips that a label file keeps out of utility, as the workflow's does for ISMIR2014's children."""
    return {
        name for name, label in read_groups(groups).items() if isinstance(label, dict) and label.get("apart") is True
    }


def audit_notes(estimates: Path, references: Path, groups: Path | None, compare: Sequence[str]) -> list[Record]:
    compare = [group.strip().casefold() for group in compare]
    if compare and not (groups and len(compare) == len(set(compare)) == 2):
        raise CsiError("--compare takes two different groups of the file that --groups names.")
    pairs = paired(estimates, references)
    clips = [clip for clip, _ in pairs]
    clips, apart = (labelled(clips, groups), kept_apart(groups)) if groups else (clips, set())
    present = ", ".join(sorted({clip.group for clip in clips} - {""})) or "none"
    if absent := [group for group in compare if all(clip.group != group for clip in clips)]:
        raise CsiError(f"No clip is in the group {absent[0]!r}. The clips have: {present}.")
    scores = [note_scores(clip.labels.notes, np.zeros((0, 3)) if notes is None else notes) for clip, notes in pairs]
    singers = np.array([clip.singer or f"clip {clip.track}" for clip in clips])
    members, outside = np.array([clip.group for clip in clips]), np.array([clip.track in apart for clip in clips])
    records = []
    for metric in METRICS:
        values = np.array([[each[metric] for each in scores]])
        samples, record = fairness_samples(values, singers, members, outside, compare)
        for key, sample in samples.items():
            record |= keyed(key, estimate(sample))
        records.append(
            record | {"metric": metric, "coverage": sum(notes is not None for _, notes in pairs) / len(pairs)}
        )
    if groups and not record["compared"]:
        log.warning("Fairness needs two groups, or two named in --compare. The clips have: %s.", present)
    if (fewest := record.get("fewest_singers") or record["singers"]) < TRUSTED_FROM:
        log.warning("Singers are too few to trust the intervals: %d.", fewest)
    table = csv_layout(frame_of(records), ["", "_low", "_high"], TRAILING)
    return rows_of(table.loc[:, "metric":"coverage"])
