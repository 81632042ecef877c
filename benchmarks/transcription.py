"""`csi transcribe` against basic-pitch on SSVD's test clips: speed on the same cores, and the scores of their MIDI.

    pip install --no-deps basic-pitch "resampy<0.4.3"   # without it, TensorFlow comes too
    python -m benchmarks.transcription SSVD_FOLDER [--model NAME] [--clips N] [--scores-only]

Each clip goes from its file to a MIDI file through both in turn, with models loaded and after a warm-up.
"""

import contextlib
import io
import os
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import pretty_midi
from tqdm import tqdm

from benchmarks.rows import arguments, report, row
from csi.audio import measure
from csi.corpus.clips import SungSource
from csi.metrics.transcription import METRICS, note_scores
from csi.singing.files import transcriber
from csi.singing.listing import list_clips
from csi.singing.outputs import write_notes


def ours(name):
    notes_in = transcriber(name)
    return lambda audio, output: write_notes(output, notes_in(audio), audio)


def basic_pitch():
    from basic_pitch import ICASSP_2022_MODEL_PATH
    from basic_pitch.inference import Model, predict

    model = Model(ICASSP_2022_MODEL_PATH)

    def transcribe(audio, output):
        with contextlib.redirect_stdout(io.StringIO()):
            predict(audio, model)[1].write(str(output))

    return transcribe


def played(path, bent):
    """A MIDI file's notes as pretty_midi reads them, by key alone or with the bend that holds at each onset."""
    notes = []
    for track in pretty_midi.PrettyMIDI(str(path)).instruments:
        bends = {bend.time: pretty_midi.pitch_bend_to_semitones(bend.pitch) for bend in track.pitch_bends}
        notes += [(note.start, note.end, note.pitch + (bends[note.start] if bent else 0)) for note in track.notes]
    return np.array(notes).reshape(-1, 3)


def main():
    parser = arguments(__doc__, model="voice")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--clips", type=int)
    parser.add_argument("--scores-only", action="store_true", help="leave basic-pitch out")
    options = parser.parse_args()
    listed = list_clips(SungSource("ssvd", options.folder), Path())[0]
    clips = [clip for clip in listed if clip.split == "test"][: options.clips]
    systems = {"csi": ours(options.model)} | ({} if options.scores_only else {"basic-pitch": basic_pitch()})
    wall, cpu, scores = Counter(), Counter(), defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "notes.mid")
        for transcribe in systems.values():
            transcribe(clips[0].path, output)
        for clip in tqdm(clips, disable=None):
            for name, transcribe in systems.items():
                started = time.perf_counter(), time.process_time()
                transcribe(clip.path, output)
                wall[name] += time.perf_counter() - started[0]
                cpu[name] += time.process_time() - started[1]
                for reading in ["keys", "bends"] if name == "csi" else ["keys"]:
                    scores[f"{name}, {reading}"].append(
                        note_scores(clip.labels.notes, played(output, reading == "bends"))
                    )
    seconds = sum(measure(clip.path) for clip in clips)
    report(
        [row("transcription", name, wall[name] / wall["csi"], least=1) for name in systems if name != "csi"],
        clips=len(clips),
        seconds=round(seconds),
        cores=len(os.sched_getaffinity(0)),
        scores={name: {m: round(np.mean([s[m] for s in each]), 1) for m in METRICS} for name, each in scores.items()},
        times_real_time={name: round(seconds / wall[name], 1) for name in systems},
        for_each_cpu_second={name: round(seconds / cpu[name], 1) for name in systems},
    )


if __name__ == "__main__":
    main()
