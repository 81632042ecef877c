"""Run every comparison in turn, and write results/benchmarks/bench.json and bench.md. Leave the machine idle.

    python -m benchmarks [--audio FOLDER] [--midi FOLDER] [--ssvd FOLDER] [--keep FOLDER] [--only NAME ...]
    python -m benchmarks --gpu   # those on a GPU alone. It needs only torch, numpy and h5py, and ends in ten minutes

Without `--audio` it renders synthetic tunes. What cannot run here is listed as not measured. `--only` repeats some,
and keeps the others' earlier results. With `--keep`, the two large libraries stay in that folder for the next run.
"""

import importlib.util
import json
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

from benchmarks.rows import arguments
from csi.storage.atomic import write_json, write_text

NAMES = ["extraction", "flac", "cores", "cpu_training", "training", "embedding", "metrics", "qmax", "retrieval"]
NAMES += ["large_library", "copies", "indexing", "lyrics", "starting", "transcription", "reader"]
VARIANTS = {"flac": ["extraction", "--flac"], "cpu_training": ["training", "--cpu"]}
GPU_SECONDS = 290  # for each of the two
COLUMNS = "work baseline ratio target condition met".split()  # noqa: SIM905
ON_A_LIBRARY = "retrieval", "large_library", "copies"
ON_AUDIO, ON_GPU = ("extraction", "flac", "cores", "qmax", "indexing", *ON_A_LIBRARY), ("training", "embedding")


def folder_named(text):
    if not (path := Path(text).expanduser()).is_dir():
        raise SystemExit(f"{path} is no folder.")
    return path


def hardware():
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{len(os.sched_getaffinity(0))} cores of {name[1] if name else platform.machine()}"


def obstacle(name, options):
    if name in ON_GPU and subprocess.call([sys.executable, "-c", "import torch; exit(not torch.cuda.is_available())"]):
        return "there is no GPU"
    if name == "indexing" and not options.audio:
        return "it needs a labelled set of recordings"
    if name == "transcription" and not (options.ssvd and importlib.util.find_spec("basic_pitch")):
        return "it needs SSVD and basic-pitch; see benchmarks/transcription.py"
    return ""


def measure(name, options):
    if why := obstacle(name, options):
        return {"not_measured": why}
    given = [options.ssvd] if name == "transcription" else []
    facts = {"hardware": hardware(), "load": os.getloadavg()[0]}
    if name in ON_AUDIO:
        from benchmarks.recordings import render_tunes

        given, facts["synthetic_audio"] = [options.audio or render_tunes(options.output / "tunes")], not options.audio
    if options.keep and name in ON_A_LIBRARY:
        given += ["--keep", options.keep]
    if options.midi and name in ("indexing", "large_library"):
        given += ["--midi", options.midi]
    module, *flags = VARIANTS.get(name, [name])
    command, limit = (
        [sys.executable, "-m", f"benchmarks.{module}", *flags, *given],
        GPU_SECONDS if options.gpu else None,
    )
    try:
        done = subprocess.run(command, stdout=subprocess.PIPE, check=False, timeout=limit)
    except subprocess.TimeoutExpired:
        return {"not_measured": f"it took over {limit} s; run `python -m benchmarks.{name}` alone", "failed": True}
    return {"not_measured": "it failed", "failed": True} if done.returncode else json.loads(done.stdout) | facts


def table(results):
    lines, notes = [COLUMNS, ["---"] * len(COLUMNS)], []
    for name, result in results.items():
        for row in result.get("rows", []):
            work = f"{row['work']} (on synthetic audio)" if result.get("synthetic_audio") else row["work"]
            lines.append([str((row | {"work": work, "met": "yes" if row["met"] else "no"})[each]) for each in COLUMNS])
        if "not_measured" in result:
            notes.append(f"`{name}` is not measured: {result['not_measured']}.")
    notes += [f"On {each}." for each in sorted({each["hardware"] for each in results.values() if "hardware" in each})]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + "".join(f"\n{note}\n" for note in notes)


def main():
    parser = arguments(__doc__, output=Path("results", "benchmarks"))
    parser.add_argument("--audio", type=folder_named, help="a folder of recordings")
    parser.add_argument("--midi", type=folder_named, help="a folder of MIDI files")
    parser.add_argument("--ssvd", type=folder_named, help="SSVD v2.0")
    parser.add_argument("--keep", type=folder_named, help="a folder with 30 GB free")
    parser.add_argument("--only", nargs="+", choices=NAMES)
    parser.add_argument("--gpu", action="store_true")
    options = parser.parse_args()
    options.only = ON_GPU if options.gpu else options.only
    path = options.output / "bench.json"
    results = json.loads(path.read_bytes()) if options.only and path.exists() else {}
    for name in options.only or NAMES:
        print(f"Measuring {name}.", file=sys.stderr)
        results[name] = measure(name, options)
        write_json(path, results)
        write_text(path.with_suffix(".md"), table(results))
    print(table(results))
    return any(each.get("failed") for each in results.values()) or (options.gpu and "rows" not in results["training"])


if __name__ == "__main__":
    sys.exit(main())
