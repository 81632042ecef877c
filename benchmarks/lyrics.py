"""How fast words are heard and searched.

    python -m benchmarks.lyrics [--songs FOLDER] [--model base] [--count 6] [--tracks 100000]

Hearing is held against transformers' pipeline with its own defaults, in CPU time on one thread. `--songs` has
recordings with their words in a .txt file of the same name, and its first `--count` are heard. Without it, only the
text query is timed: a whole `csi query --text` among synthetic lyrics, beside `python -c "import torch"`.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.rows import arguments, report, row, timed
from csi import audio
from csi.channels.channel import Descriptors
from csi.channels.lyrics.channel import Lyrics
from csi.channels.lyrics.hearing import RATE, model_folder, model_name
from csi.channels.lyrics.phrases import edit_distances
from csi.channels.lyrics.scores import Words
from csi.channels.lyrics.words import Line, Transcript, words_of
from csi.corpus.tracks import Track
from csi.library.folder import Folder
from csi.library.indexing import add_tracks
from csi.library.library import FolderLibrary
from csi.library.listings import Listing

CSI = str(Path(sys.executable).with_name("csi"))
VOCABULARY, LINES, WORDS = 30_000, 25, 7


def letter_errors(text, truth):
    """The edits that make the true words a part of the transcript, and their letters. Both are without spaces."""
    heard, true = ("".join(words_of(each)) for each in (text, truth))
    return int(edit_distances(true, heard).min()), len(true)


def hearing(options):
    import torch
    from transformers import pipeline

    from csi.channels.lyrics.transcriber import Transcriber

    torch.set_num_threads(1)
    folder = model_folder(name := model_name(options.model))
    ours, theirs = Transcriber(folder, name), pipeline("automatic-speech-recognition", name)
    plain = Transcriber(folder, name, torch.float32)
    ways = {
        "csi": lambda samples: " ".join(line.text for line in ours([samples]).lines),
        "csi in float32": lambda samples: " ".join(line.text for line in plain([samples]).lines),
        "pipeline": lambda samples: theirs(samples, return_timestamps=True)["text"],
    }
    songs = sorted(path for path in options.songs.iterdir() if path.suffix in audio.EXTENSIONS)[: options.count]
    totals, seconds = {way: np.zeros(3) for way in ways}, 0
    for song in songs:
        samples = np.concatenate(list(audio.resampled(song, RATE)))
        seconds += len(samples) / RATE
        for way, hear in ways.items():
            begun = time.process_time()
            text = hear(samples)
            totals[way] += time.process_time() - begun, *letter_errors(text, song.with_suffix(".txt").read_text())
            print(song.name, way, totals[way], file=sys.stderr, flush=True)
    cpu, errors = ({way: each[0] for way, each in totals.items()}, {way: a / b for way, (_, a, b) in totals.items()})
    return [
        row(
            f"hearing songs with {name}, by {way}",
            "transformers' pipeline",
            cpu["pipeline"] / cpu[way],
            least=3,
            condition=f"{seconds / cpu[way]:.0f} times real time; errors {errors[way]:.1%} to {errors['pipeline']:.1%}",
            holds=errors[way] <= errors["pipeline"],
        )
        for way in ("csi", "csi in float32")
    ]


def fill(library, tracks):
    """With lyrics alone, whose words follow Zipf's law. Returns ten words of the last track."""
    random, letters = np.random.default_rng(0), list("abcdefghijklmnoprstuvwy")
    vocabulary = np.array(
        ["".join(random.choice(letters, 2 + int(np.log10(rank + 1) * 1.3))) for rank in range(VOCABULARY)]
    )
    shares = np.cumsum(1 / np.arange(2, VOCABULARY + 2))
    with (folder := Folder(library)).writing(may_create=True) as store, store.writing():
        store.note(lyrics="synthetic")
        channels = [Lyrics(store.facts(), lambda: folder.model)]
        for number in range(tracks):
            rows = vocabulary[np.searchsorted(shares, random.random((LINES, WORDS)) * shares[-1])].tolist()
            lines = tuple(Line(8 * at, 8 * at + 8, " ".join(words)) for at, words in enumerate(rows))
            listing = Listing(Track(str(number), "", Path(f"/synthetic/{number}.mp3")), 0, "", "")
            add_tracks(store, channels, [(listing, Descriptors(200, {"lyrics": Words(Transcript(lines, "lrc"))}))])
    return " ".join([*rows[3], *rows[4]][2:12])


def text_query(options):
    with tempfile.TemporaryDirectory() as scratch:
        text = fill(library := Path(scratch, "library"), options.tracks)
        found = FolderLibrary(library).query_text(text)[0]["track"] == str(options.tracks - 1)
        commands = [sys.executable, "-c", "import torch"], [CSI, "query", library, "--text", text]
        importing, query = np.median([[timed(*each) for each in commands] for _ in range(options.repeats)], axis=0)
    work, condition = f"a whole `csi query --text` on {options.tracks:,} tracks", f"{query[1]:.1f} s of CPU time"
    return [row(work, "importing torch", query[1] / importing[1], most=1, condition=condition, holds=found)]


if __name__ == "__main__":
    parser = arguments(__doc__, model="base", count=6, tracks=100_000, repeats=3)
    parser.add_argument("--songs", type=Path)
    options = parser.parse_args()
    report([*(hearing(options) if options.songs else []), *(text_query(options) if options.tracks else [])])
