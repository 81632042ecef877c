"""What the words add to a search. Each command prints JSON, and keeps its transcripts in WORK.

    python -m benchmarks.lyrics_search words WORK --covers FOLDER [--model base] [--works 40]
    python -m benchmarks.lyrics_search text  WORK --covers FOLDER --songs FOLDER
    python -m benchmarks.lyrics_search find  WORK --covers FOLDER --others FOLDER --lakh ARCHIVE --manifest MANIFEST

`words` ranks covers by their words alone. `text` seeks ten words from each place in the `--songs`, which have their
words in a .txt file of the same name. `find` is `benchmarks.search find` with lyrics; the rendered works have no voice,
and are taken to have no words.
"""

import json
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.rows import arguments
from benchmarks.search_data import cached, distractors, library_of, real_sets, share, songs
from csi import Library, audio, load_model
from csi.channels.channel import Descriptors
from csi.channels.fusion import Match
from csi.channels.lyrics.channel import Lyrics
from csi.channels.lyrics.hearing import cqt_of, model_name, transcribe
from csi.channels.lyrics.scores import Words, words_chance
from csi.corpus.inputs import labelled_tracks, named_tracks
from csi.corpus.tracks import grouped
from csi.library.folder import Folder
from csi.library.indexing import add_tracks
from csi.library.listings import Listing
from csi.library.search import Search
from csi.metrics.ranking import rank
from csi.settings import RATE, stable_hash


def heard(options, track):
    """Its transcript, and the CPU seconds that it took."""

    def make():
        begun = time.process_time()
        return transcribe(track, model_name(options.model)), time.process_time() - begun

    return cached(options.work / "transcripts" / options.model / stable_hash([track.path.name, track.start]), make)


def words(options):
    works = list(grouped(labelled_tracks(options.covers), lambda track: track.work).values())[: options.works]
    tracks = [track for versions in works for track in versions]
    transcripts, seconds = zip(*(heard(options, track) for track in tracks), strict=True)
    described = [*map(Words, transcripts)]
    chances = np.array([[words_chance(one, other) for other in described] for one in described])
    labels = np.array([track.work for track in tracks])
    unrelated = chances[labels[:, None] < labels]
    return {
        "map": rank(lambda rows: -np.log(chances[rows]), labels.tolist(), ["both"] * len(tracks)).means()["map"],
        "times real time": sum(audio.measure(track.path) for track in tracks) / sum(seconds),
        "tracks with words": share([bool(each.sung) for each in described]),
        **{f"unrelated pairs under {chance}": share(unrelated < chance) for chance in (0.1, 0.01, 0.001)},
    }


def text(options):
    songs, first = named_tracks([options.songs], endings=audio.EXTENSIONS), defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        with (folder := Folder(Path(scratch))).writing(may_create=True) as store, store.writing():
            tracks = [*songs, *labelled_tracks(options.covers)]
            described = [Descriptors(0, {"lyrics": Words(heard(options, track)[0])}) for track in tracks]
            listings = [Listing(track, 0, "", "") for track in tracks]
            add_tracks(store, [Lyrics({}, lambda: folder.model)], list(zip(listings, described, strict=True)))
        for song in songs:
            true = song.path.with_suffix(".txt").read_text().split()
            for at in range(0, len(true) - 9, 10):
                best = Library(scratch).query_text(" ".join(true[at : at + 10]), 1)
                first[song.path.stem].append([row["track"] for row in best] == [song.track])
    return {name: share(each) for name, each in first.items()} | {"all": share(np.concatenate([*first.values()]))}


def with_lyrics(options, search):
    """The search of that library, once its recordings have their words."""
    store = search.store
    with store.writing():
        store.note(lyrics=model_name(options.model))
        channel = Lyrics(store.facts(), lambda: search.channels[0].model)
        for number, listing in store.listings().items():
            if listing.path.exists():
                store.describe(number, channel, own := Words(heard(options, listing.track)[0]))
                channel.index(store).add({number: own})
    return Search(store, [*search.channels, channel], held=True)


def count(options, search, song, counts, name):
    """One search gives both answers, since each match keeps the music's own evidence."""
    own = {**song.descriptors.channels, "lyrics": Words(heard(options, song.track)[0])}
    answer = search.answer(
        song._replace(descriptors=song.descriptors._replace(channels=own)).as_query(search.channels), 20
    )
    offered = {number for channel, found in answer.found.items() if channel != "lyrics" for number in found.candidates}
    both = [(hit.listing.track.work == song.track.work, hit.match) for hit in answer.hits]
    music = [
        (is_right, Match(each for each in match.parts if each.kind == "music"))
        for hit, (is_right, match) in zip(answer.hits, both, strict=True)
        if hit.id in offered
    ]
    for kind, hits in ("music", sorted(music, key=lambda each: -each[1].score)), ("with words", both):
        verdicts = [(is_right, match.verdict(RATE, answer.tracks)) for is_right, match in hits]
        counts[f"{name}, {kind}: first"].append([is_right for is_right, _ in verdicts[:1]] == [True])
        counts[f"{name}, {kind}: first, and a match"].append(verdicts[:1] == [(True, True)])
        counts[f"{name}, {kind}: false match"].append((False, True) in verdicts)


def find(options):
    model, counts = load_model(), defaultdict(list)
    (first, second, inside, outside), rendered = real_sets(model, options), distractors(model, options)
    for indexed, asked in (second, first), (first, second):
        search = with_lyrics(options, library_of(options.work / "library", model, [*indexed, *inside, *rendered]))
        for song in asked:
            middle = round(song.descriptors.seconds / 2)
            span = replace(song.track, start=middle - 10, end=middle + 10)
            [cut] = songs(model, options.work, [(span, cqt_of(span))])
            count(options, search, song, counts, "whole covers")
            count(options, search, cut, counts, "20 s")
    for song in outside:
        count(options, search, song, counts, "strangers")
    return {name: share(each) for name, each in counts.items()}


if __name__ == "__main__":
    parser = arguments(__doc__, model="base", works=80)
    commands = {each.__name__: each for each in (words, text, find)}
    parser.add_argument("command", choices=commands)
    parser.add_argument("work", type=Path)
    for name in "lakh", "manifest", "covers", "others", "songs":
        parser.add_argument(f"--{name}", type=Path)
    options = parser.parse_args()
    print(json.dumps(commands[options.command](options), indent=1))
