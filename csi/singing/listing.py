"""A singing set's clips with their groups and parts. Parts are drawn by singer, from the list alone."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from csi.corpus.clips import Clip, SungSource
from csi.corpus.sources import kind_of
from csi.corpus.sources.singing.manifest import clip_rows
from csi.corpus.tracks import grouped, refuse_repeats
from csi.corpus.walk import size_and_time, walk
from csi.errors import CsiError
from csi.notes.labels import read_json
from csi.settings import stable_hash
from csi.storage.delimited import named_rows

HELD_OUT = {"test": 0.15, "val": 0.1}  # of each group's singers, and at least two where it can spare them
CLIP_COLUMNS = ("clip", "id", "name")  # of a table of groups

log = logging.getLogger(__name__)


def read_groups(path: Path) -> dict[str, Any]:
    """Each clip's label, from JSON or from a table with a row for each clip."""
    if path.suffix.lower() not in (".csv", ".tsv"):
        return read_json(path)
    labels: dict[str, Any] = {}
    for number, row in named_rows(path, [set(CLIP_COLUMNS), {"group", "gender"}]):
        clip = next((row[column] for column in CLIP_COLUMNS if column in row), "")
        label = {column: row[column] for column in ("group", "gender", "singer") if column in row}
        if not clip or labels.setdefault(clip.casefold(), label) != label:
            raise CsiError(f"{path}, line {number}: the row names no clip, or one that has another label above.")
    return labels


def labelled(clips: list[Clip], path: Path) -> list[Clip]:
    """A file of groups maps an id to its group, or to its `gender`, its `singer` and whether it stays `apart`."""
    labels = {name.strip().casefold(): label for name, label in read_groups(path).items()}
    found = []
    for clip in clips:
        label = labels.get(clip.track.casefold()) or {}
        label = {key.lower(): value for key, value in label.items()} if isinstance(label, dict) else {"group": label}
        group = label.get("gender", label.get("group")) or clip.group
        if not isinstance(group, str):
            raise CsiError(f'{path}, id {clip.track}: a group is text, such as "female", not {group!r}.')
        singer, apart = str(label.get("singer", clip.singer)), label.get("apart") is True
        found.append(replace(clip, group=group.strip().casefold(), singer=singer, apart=apart))
    if not any(clip.track.casefold() in labels for clip in clips):
        raise CsiError(f"{path} labels none of this set's clips, whose ids are like {clips[0].track!r}.")
    if lacking := [clip.track for clip in found if not clip.group]:
        log.warning("%s gives no group for %d clips, such as %s.", path, len(lacking), lacking[0])
    return found


def hold_out(clips: list[Clip], part: str) -> list[Clip]:
    """Move some training singers of each group to `part`."""
    group_of = {clip.singer: clip.group for clip in clips if clip.split == "train"}
    moved = set()
    for members in grouped(group_of, group_of.__getitem__).values():
        count = min(max(2, round(HELD_OUT[part] * len(members))), (len(members) + 1) // 3)
        moved.update(sorted(members, key=lambda singer: stable_hash(part, singer))[:count])
    return [replace(clip, split=part) if clip.split == "train" and clip.singer in moved else clip for clip in clips]


def divided(clips: list[Clip]) -> list[Clip]:
    if not any(clip.split == "test" for clip in clips):
        clips = hold_out([replace(clip, split=clip.split or "train") for clip in clips], "test")
    trained, validated = ({clip.singer for clip in clips if clip.split == part} for part in ("train", "val"))
    if validated and not trained & validated:
        return clips
    if validated:
        log.warning("The val part shares the singer %s with train, so it is drawn afresh.", min(trained & validated))
    return hold_out([replace(clip, split="train") if clip.split in ("val", "") else clip for clip in clips], "val")


def list_clips(source: SungSource, cache: Path) -> tuple[list[Clip], bool]:
    """The clips, each with a singer and a part, and whether the test part is the source's own."""
    clips: list[Clip] = kind_of(source).function("tracks")(source, cache)
    if not clips:
        raise CsiError(
            f"{source.path} holds no clips of a {source.kind} set. docs/reference/singing.md gives its layout."
        )
    refuse_repeats((clip.track for clip in clips), f"{source.path} lists the clip")
    clips = sorted(labelled(clips, source.groups) if source.groups else clips, key=lambda clip: clip.track)
    official = any(clip.split == "test" for clip in clips)
    clips = divided([replace(clip, singer=clip.singer_or_clip) for clip in clips])
    for part, most in source.limit.items():
        over = set(sorted((clip.track for clip in clips if clip.split == part), key=stable_hash)[most:])
        clips = [clip for clip in clips if clip.track not in over]
    return clips, official


def source_state(source: SungSource) -> str:
    """Changes when the settings or any of the set's files do."""
    files = [f"{name} {size_and_time(entry)}" for name, entry in walk(source.path)] if source.path else []
    if source.kind == "manifest" and source.path:
        files = [size_and_time(path) for row in clip_rows(source.path) for path in (row.audio, row.notes)]
    lists = [size_and_time(path) for path in (source.path, source.groups) if path and path.is_file()]
    return stable_hash(replace(source, path=None, groups=None), files, lists)
