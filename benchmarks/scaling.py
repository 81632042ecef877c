"""How the workflow's time and memory grow with the number of tracks, a track's length and a manifest's rows.

    python -m benchmarks.scaling tracks [--count 200]   # that many synthetic tunes of 10 s, and ten times as many
    python -m benchmarks.scaling hour                   # one hour of stereo at 48 kHz, through each full-width encoder
    python -m benchmarks.scaling manifest [--count 2000000]

Prints JSON. Times are CPU seconds, so other work on the machine matters little. A job's memory is the peak resident
size of its process plus that of its worker, as the kernel reports them when the job ends. Linux only.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile
import yaml

from benchmarks.rows import arguments

SMALL = {"epochs": 1, "width": 0.125, "crops": [32], "threads": 1, "device": "cpu"}
LEARNER = {"encoder": "pickinet", "objective": "discover", "training": SMALL}  # needs every feature
MEASURE = """
import atexit, json, os, resource, sys

def measure():
    own, workers = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    peak = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
    name = sys.argv[-1].removeprefix("logs/").removesuffix(".log") if "csi.cli.step" in sys.orig_argv else "snakemake"
    seconds = own.ru_utime + own.ru_stime
    if name.startswith("extract"):
        peak, seconds = peak + workers.ru_maxrss, seconds + workers.ru_utime + workers.ru_stime
    with open("measured.jsonl", "a") as file:
        print(json.dumps({name: {"seconds": round(seconds, 1), "peak_mb": round(peak * 1.024e-3)}}), file=file)

if {"csi.cli.step", "snakemake"} & set(sys.orig_argv):
    atexit.register(measure)
"""


def tune(seed, seconds, rate):
    pitches = np.random.default_rng(seed).uniform(50, 75, seconds).repeat(rate)
    return 0.3 * np.sin(2 * np.pi * np.cumsum(440 * 2 ** ((pitches - 69) / 12)) / rate)


def write_tunes(folder, count):
    """Returns their rows of a manifest: four tracks a work, and a tenth of the works each for val and test."""
    rows = []
    for number in range(count):
        soundfile.write(folder / f"{number}.wav", tune(number, 10, 8000), 8000)
        rows.append(f"{number // 4},{number}.wav,{['train', 'train', 'val', 'test', *['train'] * 6][number // 4 % 10]}")
    return rows


def write_project(folder, rows, **config):
    (folder / "tracks.csv").write_text("\n".join(["work,path,split", *rows]))
    config = {"datasets": {"set": {"kind": "manifest", "path": "tracks.csv"}}, "train": "set", **config}
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    (folder / "sitecustomize.py").write_text(MEASURE)


def run(folder, *options):
    """The whole run's seconds, and each job's."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [Path(sys.executable).with_name("csi"), "run", "--cores", "1", *options]
    environment = os.environ | {"PYTHONPATH": str(folder)}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    lines = (folder / "measured.jsonl").read_text().splitlines()
    (folder / "measured.jsonl").unlink()
    jobs = {name: cost for line in lines for name, cost in json.loads(line).items()}
    return {"seconds": round(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, 1), "jobs": jobs}


def tracks(scratch, count=200):
    """The least project that runs shows the cost of starting, which would otherwise flatter the ratio."""
    runs = {}
    for size in (16, count, 10 * count):
        (folder := scratch / str(size)).mkdir()
        write_project(folder, write_tunes(folder, size), test="set:all", models=[LEARNER])
        runs[size] = run(folder)
    least, small, large = (each["seconds"] for each in runs.values())
    marginal = (large - least) / (10 * count - 16) / ((small - least) / (count - 16))
    return {"ratio": round(large / small, 1), "ratio_without_starting": round(10 * marginal, 1), "runs": runs}


def hour(scratch):
    with soundfile.SoundFile(scratch / "hour.flac", "w", 48_000, 2) as file:
        for minute in range(60):
            file.write(tune(minute, 60, 48_000)[:, None].repeat(2, axis=1))
    untrained = {"epochs": 0, "threads": 1, "device": "cpu"}
    models = [
        {"encoder": name, "training": untrained} for name in ("cqtnet", "tppnet", "ki-cnn", "pickinet", "ringnet")
    ]
    rows = ["0,hour.flac,train", *write_tunes(scratch, 16)]
    write_project(scratch, rows, test="set:all", models=["2dfm", LEARNER, *models])
    return {name: cost for name, cost in run(scratch)["jobs"].items() if name.startswith(("extract", "embed"))}


def manifest(scratch, count=2_000_000):
    """Planning twice, then listing. The files need not exist."""
    rows = (f"{number // 4},audio/{number // 4000}/{number}.mp3," for number in range(count))
    write_project(scratch, rows, test="set:all", models=["2dfm"])
    first, again = run(scratch, "--dry-run"), run(scratch, "--dry-run")
    return {"first_plan": first, "later_plan": again, "listing": run(scratch, "results/data/set/manifest.csv")}


def main():
    parser = arguments(__doc__)
    parser.add_argument("what", choices=["tracks", "hour", "manifest"])
    parser.add_argument("--count", type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(globals()[options.what](Path(scratch), *filter(None, [options.count])), indent=1))


if __name__ == "__main__":
    main()
