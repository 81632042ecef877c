"""The works of a library's tracks, where no manifest gives them."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from csi.corpus.albums import TaggedTrack, mixed_folders, own_works
from csi.library.listings import Listing, place


def with_works(named: Mapping[str, Listing], others: Collection[Listing], counts: Counter[str]) -> dict[str, Listing]:
    """By place: the `named` tracks, and the library's `others` that are in their folders. None is a manifest's.

    `counts` gains how many of those folders hold different `songs`, and how many one `work`.
    """
    listings = {**named, **{place(each.track): each for each in others}}
    files = [TaggedTrack(each.track, each.tags or {}, Path(each.source)) for each in listings.values()]
    touched = {each.path.parent for each in named.values()}
    mixed = mixed_folders(files, touched)
    counts.update("songs" if folder in mixed else "work" for folder in touched)
    uses, labelled = Counter(each.track.work for each in others), {}
    for (where, listing), file, own in zip(listings.items(), files, own_works(files), strict=True):
        if file.folder in touched:
            work, name = listing.track.work, listing.track.track  # a folder's name is as typed, and may be a link's
            if file.folder in mixed:
                is_apart = where not in named and own == name and uses[work] == 1  # so an id would say no more
                work = work if is_apart else own
            elif where not in named and work in (own, name):
                work = file.folder.name
            labelled[where] = listing._replace(track=replace(listing.track, work=work))
    return labelled
