"""Bringing a library's store up to date with the files that were named."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from contextlib import closing
from dataclasses import asdict
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from csi.channels.embedded import Kept
from csi.channels.melody.indexed import read_melodies
from csi.channels.segments.scores import length
from csi.channels.verdicts import ENOUGH_TRACKS, fit_calibration
from csi.cores import cores
from csi.corpus.tracks import grouped
from csi.corpus.walk import size_and_time
from csi.errors import UnusableAudio
from csi.features.compute import MOST_TIMEOUT, compute_many
from csi.features.fingerprints import ACCOMPANIED, one_note_share
from csi.library.candidates import encode
from csi.library.changes import Arrival, Changes, continued
from csi.library.decisions import Decisions
from csi.library.following import Originals, sign_decided
from csi.library.store import BLOCK, Listing, Store
from csi.settings import Recipe
from csi.workers import Job, isolated

if TYPE_CHECKING:
    from csi.models.model import Model

SETTLED = 1_000  # tracks; until then, what is fitted to a library is fitted again whenever it has doubled
COUNTS = "added", "refreshed", "unchanged", "dropped", "skipped", "upgraded", "moved", "relabelled", "copied"
ROUNDING = 0.01  # of a segment's largest value; storing it as int8 loses 0.004
MOST_STRAYS = 50  # of one length, that a new track is held against

log = logging.getLogger(__name__)


def _begin(changes: Changes, dropping: str) -> Counter[str]:
    """Says how folders were read and what is dropped. Returns the counts so far."""
    if mixed := changes.folders["songs"]:
        log.info("Albums and other folders of different songs: %d. Each of their tracks is its own work.", mixed)
    if works := changes.folders["work"]:
        log.info(
            "Folders taken for one song's versions: %d. Their names fill the column `work`, a label for the song.",
            works,
        )
    for number in changes.dropped:
        log.info("%s %s", dropping, changes.old[number].path)
    counts = Counter(dict.fromkeys(COUNTS, 0))
    counts.update(changes.counts, dropped=len(changes.dropped))
    return counts


def _skip(store: Store | None, arrival: Arrival, reason: UnusableAudio, prune: bool) -> list[str]:
    """Returns the counts that this adds to. A dry run has no `store`."""
    new, earlier, _ = arrival
    kept = ". Its earlier entry stays until pruned." if earlier and not prune else ""
    log.warning("Skipped %s: %s%s", new.path, reason, kept)
    if not (earlier and prune):
        return ["skipped"]
    log.info("%s %s", "Dropped" if store else "Would drop", new.path)
    if store:
        store.drop([earlier])
    return ["skipped", "dropped"]


def _enter(store: Store, new: Listing, earlier: int | None, kept: Kept, decided: Originals | None = None) -> None:
    """Put one track in place of its earlier entry."""
    if decided and kept.fingerprint:
        decided.follow(store, new.audio, kept.fingerprint.bits, str(new.path))
    if earlier:
        store.drop([earlier])
    store.recode({store.add(new, kept, earlier): encode(kept.embedded.vectors, store.centre())})


def _originals(changes: Changes, outdated: Collection[int]) -> dict[str, int]:
    """For each audio that need not be embedded again, an entry that has it."""
    replaced = {*changes.dropped, *outdated, *(each.earlier for each in changes.arrivals)}
    replaced |= {each.earlier for each, _ in changes.unusable}
    return {listing.audio: number for number, listing in changes.old.items() if number not in replaced}


class Strays:
    """Entries of the first release whose files are gone. They have no digest, so only their segments show a move."""

    def __init__(self, listings: Mapping[int, Listing]) -> None:
        self.listings = {number: each for number, each in listings.items() if not each.audio and each.missing}
        self._by_length = grouped(self.listings, lambda number: round(listings[number].seconds, 2))

    def claim(self, store: Store, new: Listing, kept: Kept) -> int | None:
        """The one that was made from this audio, if any."""
        ids, vectors = self._by_length.get(round(kept.seconds, 2), []), kept.embedded.vectors
        likeliest = sorted(ids, key=lambda number: self.listings[number].path.name != new.path.name)
        likeliest.sort(key=lambda number: self.listings[number].stamp != new.stamp)
        for number in likeliest[:MOST_STRAYS]:
            rows = store.segments([number])[number]
            if rows.shape == vectors.shape and np.abs(rows - vectors).max() < ROUNDING * np.abs(vectors).max():
                ids.remove(number)
                return number
        return None


def refit(store: Store) -> None:
    """Centre the codes, and calibrate on the library's own tracks if need be, when it has grown enough."""
    facts, count = store.facts(), store.count()
    doubled = facts["fitted_on"] < SETTLED and count >= max(1, 2 * facts["fitted_on"])
    can_calibrate = not facts["calibration"] and count >= ENOUGH_TRACKS
    if not (doubled or can_calibrate):
        return
    sample = {number: rows for number, rows in store.segments(store.sample(SETTLED)).items() if rows.any()}
    if not sample:
        return
    centre = np.mean([rows.sum(0) / length(rows) for rows in sample.values()], axis=0)
    ids = sorted(store.sample(-1))
    for first in range(0, count, BLOCK):
        store.recode({each: encode(rows, centre) for each, rows in store.segments(ids[first : first + BLOCK]).items()})
    store.note(centre=centre.tolist(), fitted_on=count)
    if facts["own_calibration"] and len(sample) >= ENOUGH_TRACKS:
        listings = store.listings(list(sample))
        works = [listings[number].track.work for number in sample]
        if max(Counter(works).values()) > len(works) / 20:  # folders of albums or artists, not of works
            works = list(map(str, sample))
        store.note(calibration=asdict(fit_calibration(list(sample.values()), works)))


def _embed(store: Store, model: "Model", copies: list[list[Arrival]], strays: Strays, prune: bool) -> Counter[str]:
    """The first of each list of `copies` is heard for all of them."""
    from csi.channels.comparison import is_strange, warn_of_solo
    from csi.channels.recordings import hear

    counts, solos = Counter[str](), []
    with store.reading():
        decided = Originals(Decisions.of_store(store))
    with closing(hear(model, [alike[0].listing.track for alike in copies], model.search_matching)) as results:
        for alike, heard in zip(copies, results, strict=True):
            if isinstance(heard, UnusableAudio):
                with store.writing():
                    counts.update(count for each in alike for count in _skip(store, each, heard, prune))
                continue
            kept = heard.kept()
            with store.writing():
                for new, earlier, count in alike:
                    if not earlier and (earlier := strays.claim(store, new, kept)):
                        new, count = continued(strays.listings[earlier], new), "moved"
                    _enter(store, new, earlier, kept, decided)
                    counts[count] += 1
            counts["copied"] += len(alike) - 1
            if new.solo and one_note_share(heard.cqt) < ACCOMPANIED:
                log.warning(
                    "%s is named as a solo, but seems to have accompaniment. Its melody may be wrong.", new.path
                )
            solos += [alike[0].listing.track.track] if is_strange(model, kept) and not new.has_melodies else []
    if solos:
        warn_of_solo(*solos)
    return counts


def _add_melodies(store: Store, listings: Mapping[int, Listing]) -> int:
    """Of these tracks, where they are not stored yet. Returns how many have a melody that can be found."""
    with store.reading():
        done, encoder = set(store.with_melodies()), store.facts()["contour_encoder"]
    wanted = {
        number: each
        for number, each in listings.items()
        if each.has_melodies and number not in done and size_and_time(each.path) == each.stamp
    }
    jobs = (Job(str(each.path), read_melodies, (each.track, encoder), MOST_TIMEOUT) for each in wanted.values())
    added = 0
    with closing(isolated(jobs, cores())) as results:
        for number, found in zip(
            tqdm(wanted, "melodies", unit="track", disable=None, leave=False), results, strict=True
        ):
            if isinstance(found, UnusableAudio):
                log.warning("No melody was read from %s: %s", wanted[number].path, found)
                continue
            with store.writing():
                store.add_melodies(number, *found)
            if len(found[1].windows):
                added += 1
            else:
                log.warning("No tune was found in %s, so `csi query --hum` cannot find it.", wanted[number].path)
    return added


def _meets_melodies(changes: Changes) -> bool:
    """Whether the counts have `melodies`. Those of a library of plain recordings do not."""
    listings = chain(changes.old.values(), changes.relisted.values(), (each.listing for each in changes.arrivals))
    return any(listing.has_melodies for listing in listings)


def update(store: Store, model: Callable[[], "Model"], changes: Changes, prune: bool) -> dict[str, int]:
    """Moves, labels and pruning are one transaction, and each new track is another. Returns counts.

    The `model` is asked for only if there is audio that the library does not know.
    """
    with store.writing():
        store.upgrade(indexing=True)
        sign_decided(store)
        store.drop(changes.dropped)
        store.relist(changes.relisted)
        counts = _begin(changes, "Dropped")
        counts.update(count for each in changes.unusable for count in _skip(store, *each, prune))
        outdated = store.without_details()
        originals, strays = _originals(changes, outdated), Strays(store.listings(outdated))
    unknown = []
    for arrival in changes.arrivals:
        if original := originals.get(arrival.listing.audio):
            with store.writing():
                _enter(store, arrival.listing, arrival.earlier, store.kept(store.listings([original]))[original])
            counts.update([arrival.outcome, "copied"])
        else:
            unknown.append(arrival)
    if copies := list(grouped(unknown, lambda arrival: arrival.listing.audio).values()):
        counts.update(_embed(store, model(), copies, strays, prune))
    with store.writing():
        refit(store)
        sign_decided(store)
        decisions = Decisions.of_store(store)
        for new, earlier, _ in changes.arrivals:
            old = changes.old[earlier].audio if earlier else ""
            if decisions.of(old) and new.audio not in decisions.copies(old):
                log.warning("%s holds another recording now. What was decided stays with the earlier one.", new.path)
        if gone := sum(listing.missing for listing in store.listings(store.without_details()).values()):
            log.warning(
                "Tracks that an earlier csi indexed, and whose files are gone: %d. They are found less well, and get "
                "no `relation`, until you index their files again.",
                gone,
            )
        result = {"tracks": store.count(), **counts}
        listings = store.listings() if _meets_melodies(changes) else {}
    return result | ({"melodies": _add_melodies(store, listings)} if listings else {})


def rehearse(changes: Changes, outdated: Collection[int], recipe: Recipe | None, prune: bool) -> dict[str, int]:
    """The counts that `update` would return. Only files whose entries could be dropped are decoded."""
    counts, known = _begin(changes, "Would drop"), set(_originals(changes, outdated))
    doubtful = [each for each in changes.arrivals if prune and each.earlier]
    results = compute_many(((each.listing.track, ["cqt"]) for each in doubtful), recipe, cores()) if recipe else []
    failed = [(each, why) for each, why in zip(doubtful, results, strict=True) if isinstance(why, UnusableAudio)]
    counts.update(count for each in changes.unusable + failed for count in _skip(None, *each, prune))
    skipped = {each.earlier for each, _ in failed}
    for new, earlier, count in changes.arrivals:
        if earlier not in skipped:
            counts.update([count, "copied"] if new.audio in known else [count])
            known.add(new.audio)
    if _meets_melodies(changes):
        counts["melodies"] = sum(each.listing.has_melodies for each in changes.arrivals if each.earlier not in skipped)
        counts["melodies"] += sum(new.solo and not changes.old[number].solo for number, new in changes.relisted.items())
    return {"tracks": len(changes.old) + counts["added"] - counts["dropped"], **counts}
