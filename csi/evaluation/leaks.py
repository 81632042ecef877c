"""The step before any training: check that each test set can be scored, and find its recordings in training."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from csi.channels.copies.recording_index import RecordingIndex, sound_of
from csi.corpus.leaks import LeakedTrack, StoredSet, Trial, write_leaked
from csi.corpus.tracks import Entry, grouped, read_catalogue
from csi.errors import CsiError
from csi.evaluation.scores import nothing_to_rank
from csi.features.layout import open_store
from csi.settings import Leaks, Recipe, Selection, Split
from csi.storage.shards import ShardStore, shard_of

SHORTEST_SHARE = 0.01  # of the training tracks may be shorter than those that the index is made for

log = logging.getLogger(__name__)


class Held(NamedTuple):
    """A track to keep out of these `parts` of a split."""

    split: Split
    parts: tuple[str, ...]
    dataset: str
    part: str
    entry: Entry


def check_scorable(trial: Trial, entries: Sequence[Entry]) -> None:
    listed = [entry for entry in entries if entry.within(trial.selection)]
    if not (why := nothing_to_rank(listed)):
        return
    part, split = trial.selection.part, trial.selection.split
    where = trial.dataset if part == "all" else f"the {part} part of {trial.dataset} ({split} split)"
    problem = next((f" For {entry.track.track}: {entry.problem}." for entry in listed if entry.problem), "")
    raise CsiError(
        f"Nothing is trained, since no model could be scored on {where}: {why}.{problem}\n"
        "Give it two works, one with two recordings, or take it out of `test`. `csi status` says what is missing."
    )


def held_tracks(train: str, trials: Sequence[Trial], entries: dict[str, list[Entry]]) -> list[Held]:
    """Validation is kept from training, and test sets from both. A set that is scored on its own train part is not."""
    held = []
    for split in sorted({trial.split for trial in trials}):
        validation = (entry for entry in entries[train] if entry.key and entry.parts.get(split) == "val")
        held += [Held(split, ("train",), train, "val", entry) for entry in validation]
    for trial in trials:
        for entry in entries[trial.dataset]:
            is_used = trial.dataset == train and entry.parts.get(trial.split) in ("train", "val")
            if entry.key and entry.within(trial.selection) and not is_used:
                held.append(Held(trial.split, ("train", "val"), trial.dataset, trial.selection.part, entry))
    return held


def leaked_tracks(
    used: Sequence[Entry], held: Sequence[Held], train: str, stores: dict[str, ShardStore]
) -> list[LeakedTrack]:
    """Files with the same bytes count too, since the shortest clips cannot be compared by sound."""
    by_key = grouped(held, lambda each: each.entry.key)
    keys = sorted(by_key, key=shard_of)
    lengths = [stores[train].length(entry.key, "cqt") for entry in used]
    shortest = int(np.quantile(lengths or [0], SHORTEST_SHARE))
    index = RecordingIndex((sound_of(stores[by_key[key][0].dataset].read(key, "cqt")) for key in keys), shortest)
    leaked = []
    for entry in tqdm(sorted(used, key=lambda entry: shard_of(entry.key)), desc="leaks", unit="track", disable=None):
        sound = sound_of(stores[train].read(entry.key, "cqt"))
        copies = {entry.key, *(keys[row] for row in index.copies_of(sound))}
        for other in (each for key in copies for each in by_key.get(key, ())):
            if (part := entry.parts.get(other.split, "")) in other.parts:
                own, its = entry.track, other.entry.track
                held_as = other.dataset, other.part, its.track, its.work
                leaked.append(LeakedTrack(other.split, part, own.track, own.work, entry.key, *held_as))
    return sorted(set(leaked), key=repr)


def check_enough_is_left(train: str, used: Sequence[Entry], leaked: Sequence[LeakedTrack], split: str) -> None:
    left_out = {each.track for each in leaked}
    kept = (entry.track for entry in used if entry.parts.get(split) == "train" and entry.track.track not in left_out)
    if len({track.work for track in kept}) < 2:
        raise CsiError(
            f"Nothing is trained: {len(left_out)} tracks of {train} ({split} split) are held-out recordings, such as "
            f"{leaked[0].track}, which is {leaked[0].held_track}. Without them, under two works are left.\n"
            f"Test on other recordings, or set datasets.{train}.leaks to keep."
        )


def find_leaks(
    train: str,
    trials: list[Trial],
    sets: dict[str, StoredSet],
    recipe: Recipe,
    leaks: Leaks,
    must_score: bool,
    output: Path,
) -> None:
    entries = {name: list(read_catalogue(each.catalogue)) for name, each in sets.items()}
    for trial in trials if must_score else ():
        check_scorable(trial, entries[trial.dataset])
    trials = [trial for trial in trials if trial.from_audio]
    splits = sorted({trial.split for trial in trials})
    parts = [Selection(split, part) for split in splits for part in ("train", "val")]
    used = [entry for entry in entries.get(train, ()) if entry.key and entry.within(*parts)]
    with ExitStack() as stack, threadpool_limits(1):
        stores = {name: stack.enter_context(open_store(each.features, "cqt", recipe)) for name, each in sets.items()}
        leaked = leaked_tracks(used, held_tracks(train, trials, entries), train, stores)
    for split, found in grouped(leaked, lambda each: each.split).items():
        if leaks == "drop":
            check_enough_is_left(train, used, found, split)
        fate = "They are left out of training" if leaks == "drop" else "They stay in training, as `leaks: keep` asks"
        count, example = len({each.track for each in found}), f"{found[0].track} is {found[0].held_track}"
        log.warning("%d tracks of %s (%s split) are held-out recordings: %s. %s.", count, train, split, example, fate)
    write_leaked(output, leaked)
