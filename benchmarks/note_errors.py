"""Where a transcriber goes wrong on real singers, by register. It prints JSON.

    python -m benchmarks.note_errors --ssvd FOLDER --singreal FOLDER [--models voice-v2,voice]

`--singreal` is any folder of recordings, each beside a MIDI file of its name. Of SSVD, the test part is used.
A clip is low if its median note is under A3. Each true note is given the first fault that it has, of `FAULTS`.

Up to `MOVED` clips of each register are also moved into the other by Praat, an octave in pitch and with their formants.
Each is compared with its own resynthesis in place. The gap is the mean of the two directions, so that what a move
costs in sound quality cancels.
"""

import json
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import soxr
from tqdm import tqdm

from benchmarks.rows import arguments
from csi.audio import decode
from csi.audio.level import level_of, standardised
from csi.corpus.clips import Simulation, SungSource
from csi.corpus.sources.singing import files_under
from csi.errors import UnusableAudio
from csi.metrics.transcription import METRICS, note_scores
from csi.notes import read_line
from csi.singing import praat
from csi.singing.inference import notes_of
from csi.singing.listing import list_clips
from csi.singing.transcriber import load_transcriber
from csi.singing.tuning import keys
from csi.storage.atomic import file_digest

RATE, A3, MOVED = 16_000, 57, 20
MOVES = {"low": Simulation(12, 1.18), "high": Simulation(-12, 1 / 1.18)}
FAULTS = "merged", "onset", "pitch", "split", "offset"


def fault(note, estimate):
    """Merged: a note that began well before runs on through its first half. Split: another begins well within it."""
    onset, offset, pitch = note
    near = estimate[np.abs(estimate[:, 0] - onset).round(4) <= 0.05]
    if not len(near):
        return (
            "merged" if ((estimate[:, 0] < onset - 0.15) & (estimate[:, 1] > (onset + offset) / 2)).any() else "onset"
        )
    if abs(near[0, 2] - pitch) > 0.5:
        return "pitch"
    tolerance = max(0.05, 0.2 * (offset - onset))
    if round(abs(near[0, 1] - offset), 4) <= tolerance:
        return "none"
    return "split" if ((estimate[:, 0] > near[0, 0]) & (estimate[:, 0] < offset - tolerance)).any() else "offset"


def breakdown(pairs):
    """Of (true notes, estimate) pairs: the mean scores, and the percentage of true notes with each fault."""
    faults = Counter(fault(note, estimate) for notes, estimate in pairs for note in notes)
    scores = [note_scores(*pair) for pair in pairs]
    found = {"clips": len(pairs)} | {name: round(np.mean([each[name] for each in scores]), 1) for name in METRICS}
    return found | {name: round(100 * faults[name] / faults.total(), 1) for name in FAULTS}


def transcribed(model, samples):
    mean, spread = level_of(lambda: [samples], RATE)
    return notes_of(model, [standardised(samples, mean, spread)], spread)


def by_key(pairs, chosen):
    return round(np.mean([note_scores(notes, np.c_[each[:, :2], chosen(each)])["COnP"] for notes, each in pairs]), 1)


def measure(clips, models):
    pairs, sharp, moved = defaultdict(list), defaultdict(list), Counter()
    for path, notes in tqdm(clips, disable=None):
        samples, register = soxr.resample(*decode(path), RATE), "low" if np.median(notes[:, 2]) < A3 else "high"
        forms = {register: (samples, notes)}
        sharp[register] += praat.label_errors(samples, RATE, notes).tolist()
        if moved[register] < MOVED:
            try:
                changes = {f"{register}, in place": Simulation(0, 1), f"{register}, moved": MOVES[register]}
                forms |= {name: praat.changed_voice(samples, RATE, notes, change) for name, change in changes.items()}
                moved[register] += 1
            except UnusableAudio:
                pass
        for name, model in models.items():
            for form, (heard, true) in forms.items():
                pairs[name, form].append((true, transcribed(model, heard)))
    result = {"labels above Praat's pitch, in cents": {name: round(100 * np.median(sharp[name])) for name in sharp}}
    for name in models:
        both = pairs[name, "low"] + pairs[name, "high"]
        found = {"all": breakdown(both)} | {
            form: breakdown(pairs[own, form]) for own, form in sorted(pairs) if own == name
        }
        up, down = (found[f"{each}, moved"]["COnPOff"] - found[f"{each}, in place"]["COnPOff"] for each in MOVES)
        result[name] = found | {
            "gap, high less low": round((up - down) / 2, 1),
            "COnP by the nearest key": by_key(both, lambda notes: notes[:, 2].round()),
            "COnP by the singer's tuning": by_key(both, keys),
        }
    return result


def main():
    parser = arguments(__doc__, models="voice-v2,voice")
    for name in "--ssvd", "--singreal":
        parser.add_argument(name, type=Path, required=True)
    options = parser.parse_args()
    ssvd = list_clips(SungSource("ssvd", options.ssvd), Path())[0]
    trained = {file_digest(clip.path) for clip in ssvd if clip.split != "test"}
    sets = {
        "singreal": [(path, read_line(path.with_suffix(".mid"))) for path in files_under(options.singreal)],
        "ssvd": [(clip.path, clip.labels.notes) for clip in ssvd if file_digest(clip.path) not in trained],
    }
    models = {name: load_transcriber(name) for name in options.models.split(",")}
    print(json.dumps({name: measure(clips, models) for name, clips in sets.items()}, indent=1))


if __name__ == "__main__":
    main()
