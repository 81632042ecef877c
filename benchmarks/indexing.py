"""Whole commands: `index` beside decoding alone, and `index`, `evaluate` and `groups` beside the release 9a281c2.

    python -m benchmarks.indexing AUDIO_FOLDER [--midi FOLDER] [--tracks 80]

AUDIO_FOLDER is a labelled set, such as Covers80. Without `--midi`, the MIDI row is left out. The release is taken from
this checkout's history, and runs on the same libraries. Indexing counts CPU time, less that of indexing one file, so
it is what one more file costs. The other rows count wall-clock time.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.recordings import midi_files, spread
from benchmarks.rows import arguments, report, row, timed
from csi import audio

RELEASE, ROOT = "9a281c2", Path(__file__).parents[1]


def command_of(checkout):
    script = f"import sys; sys.path.insert(0, {str(checkout)!r}); from csi.cli.main import main; main()"
    return sys.executable, "-c", script


def released(scratch):
    archive = subprocess.check_output(["git", "archive", "--prefix", "release/", RELEASE, "csi"], cwd=ROOT)
    subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", scratch / "release"], check=True)
    return command_of(scratch / "release")


def indexing(command, library, paths):
    """The CPU seconds of one more file."""
    one = min(timed(*command, "index", f"{library}-{turn}", paths[0])[1] for turn in range(2))  # the first may compile
    return (timed(*command, "index", library, *paths)[1] - one) / (len(paths) - 1)


def decoding(paths):
    begun = time.process_time()
    for path in paths:
        audio.decode(path)
    return (time.process_time() - begun) / len(paths)


def main():
    parser = arguments(__doc__, tracks=80)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--midi", type=Path, help="a folder of MIDI files")
    options, seconds = parser.parse_args(), {}
    paths = spread(options.folder, options.tracks)
    files = midi_files(options.midi, options.tracks) if options.midi else []
    with tempfile.TemporaryDirectory() as scratch:
        for name, command in (RELEASE, released(Path(scratch))), ("ours", command_of(ROOT)):
            library = Path(scratch, name)
            seconds[name] = {
                "recording": indexing(command, library, paths),
                "`csi groups`": timed(*command, "groups", library)[0],
                "`csi evaluate`": timed(*command, "evaluate", options.folder)[0],
            }
            if files:
                seconds[name]["indexing a MIDI file"] = indexing(command, f"{library}-midi", files)
    ours, theirs, decoded = seconds["ours"], seconds[RELEASE], decoding(paths)
    targets = {"indexing a MIDI file": 4, "`csi evaluate`": 2, "`csi groups`": 2}
    rows = [row("indexing a recording", "decoding it alone", ours["recording"] / decoded, most=4)]
    rows += [row(work, RELEASE, theirs[work] / ours[work], least=targets[work]) for work in targets if work in ours]
    mean = sum(map(audio.measure, paths)) / len(paths)
    report(rows, seconds=seconds, decoding=decoded, times_real_time_on_a_core=round(mean / ours["recording"]))


if __name__ == "__main__":
    main()
