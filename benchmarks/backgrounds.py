"""Real hums and real singing over synthetic steady backgrounds, with and without taking those out. It prints JSON.

    python -m benchmarks.backgrounds --hums FOLDER --ssvd FOLDER [--every 4]

`--hums` is as for `benchmarks.humming`, and its tunes alone are the library. Of its queries and of SSVD's test clips,
one in `--every` is used. Each gets `AROUND` seconds of the background before and after it.
"""

import json
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import numpy as np
import soundfile

import csi
from benchmarks.rows import arguments
from csi.audio import resampled
from csi.channels.melody.contours import RATE
from csi.corpus.sources.singing import files_under
from csi.metrics.transcription import note_scores
from csi.notes.labels import read_labels

AROUND = 2
CASES = [("mains", 20), ("mains", 10), ("fan", 10)]  # with the decibels by which it lies under the voice
USERS = "csi.channels.melody.contours", "csi.singing.inference"


def background(kind, count, random):
    time = np.arange(count) / RATE
    straying = np.interp(time, knots := np.arange(time[-1] + 2), random.standard_normal(len(knots)))
    if kind == "mains":
        hertz, harmonics, hiss = random.choice([50, 60]) * (1 + 0.0005 * straying), random.integers(5, 30), 0
    else:
        hertz, harmonics, hiss = random.uniform(90, 400) * (1 + 0.004 * straying), random.integers(1, 6), 0.15
    phase = 2 * np.pi * hertz.cumsum() / RATE
    tone = sum(random.uniform(0.3, 1) / k * np.sin(k * phase + random.uniform(0, 7)) for k in range(1, harmonics + 1))
    return tone / tone.std() + hiss * random.standard_normal(count)


def measured(files, score, noisy):
    """The mean of `score`, which takes a recording, its clean file, and the seconds before the voice."""
    random, scores = np.random.default_rng(0), defaultdict(list)
    for file in files:
        voice = np.concatenate(list(resampled(file, RATE)))
        for kind, decibels in [("clean", 0), *CASES]:
            samples, name = voice, kind
            if decibels:
                samples, name = np.pad(voice, AROUND * RATE), f"{kind} at -{decibels} dB"
                samples = samples + background(kind, len(samples), random) * voice.std() / 10 ** (decibels / 20)
            soundfile.write(noisy, samples, RATE, "FLOAT")
            for way in "left in", "taken out":
                with ExitStack() as stack:
                    for module in USERS if way == "left in" else ():
                        stack.enter_context(patch(f"{module}.without_background", lambda read, _: read()))
                    scores[f"{name}, {way}"].append(score(noisy, file, AROUND * bool(decibels)))
    return {"files": len(files)} | {name: round(float(np.mean(values)), 1) for name, values in scores.items()}


def main():
    parser = arguments(__doc__, every=4)
    for name in "hums", "ssvd":
        parser.add_argument(f"--{name}", type=Path, required=True)
    options = parser.parse_args()

    def matched(recording, clean, _):
        rows = library.query(recording, hum=True)
        return 100 * any(row["match"] and Path(row["path"]).stem == clean.stem for row in rows)

    def transcribed(recording, clean, lead):
        notes = read_labels(clean.with_suffix(".txt")).notes + np.array([lead, lead, 0])
        return note_scores(notes, csi.transcribe(recording))["COnPOff"]

    with tempfile.TemporaryDirectory() as folder:
        (library := csi.Library(Path(folder, "library"))).index(options.hums / "tunes")
        hums, clips = sorted(options.hums.glob("queries/*/*.wav")), files_under(options.ssvd / "test")
        for name, files, score in ("recall of hums", hums, matched), ("COnPOff of singing", clips, transcribed):
            print(json.dumps({name: measured(files[:: options.every], score, Path(folder, "noisy.wav"))}), flush=True)


if __name__ == "__main__":
    main()
