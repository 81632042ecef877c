"""How long the user waits before any work begins.

    python -m benchmarks.starting [--repeats 3]

The dry runs are each in a new folder, so nothing is cached. SHS100K is a made-up list of the real one's size.
For a run with nothing to do, the outputs of paper.yaml's plan are empty files that Snakemake is told are finished.
Figures are medians of wall-clock time, with the contenders taken in turn.
"""

import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import yaml

from benchmarks.rows import arguments, report, row, stopwatch, timed
from csi.corpus.leaks import write_leaked
from csi.corpus.tracks import write_catalogue
from csi.features.stamps import write_stamp
from csi.planning import places
from csi.planning.config import workflow_root
from csi.planning.jobs.sets import cover_set
from csi.planning.plan import load_plan

CSI = Path(sys.executable).with_name("csi")
PARTS = {"TRAIN": 87_000, "VAL": 10_900, "TEST": 10_600}

# `--touch` sleeps for a tenth of a second at each of the thousands of jobs.
TOUCHING = "import time; time.sleep = lambda _: None; from snakemake.cli import main; main()"


def write_list(folder):
    rows = []
    for part, count in PARTS.items():
        tracks = [divmod(number, 10) for number in range(len(rows), len(rows) + count)]
        (folder / f"SHS100K-{part}").write_text("".join(f"{work}\t{version}\n" for work, version in tracks))
        rows += [f"{w}\t{v}\tSong {w}\tSinger {v}\thttps://example.invalid/{w}_{v}\tTrue\n" for w, v in tracks]
    (folder / "list").write_text("".join(rows))


def dry_run(config):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.yaml").write_text(yaml.safe_dump(config))
        return timed(CSI, "run", "--dry-run", folder=folder)[0]


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True)


def finished_run(config, repeats):
    """The trainings of a plan, and the seconds that `csi run` takes to find that all is done."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("config.yaml").write_text(yaml.safe_dump(config | {"download": {"enabled": False}}))
        for line in output_of(CSI, "run", "--summary").stdout.splitlines()[1:]:
            (output := Path(line.partition("\t")[0])).parent.mkdir(parents=True, exist_ok=True)
            output.touch()
        plan = load_plan(None)
        for file in plan.leaks_files:
            write_leaked(file, [])
        for name in plan.needs:
            write_catalogue(places.catalogue(name), [])
            (data := cover_set(plan, name)).audio.mkdir(parents=True, exist_ok=True)
            for stamp in data.stamps:
                write_stamp(stamp, data.features, data.needs, data.recipe, range(0))
        options = "--touch", "--forceall", "--quiet", "--cores", "64", "--scheduler", "greedy", "--nolock"
        output_of(sys.executable, "-c", TOUCHING, *options, "--snakefile", workflow_root() / "Snakefile")
        runs = [stopwatch(output_of, CSI, "run") for _ in range(repeats)]
        if not all("Nothing to be done" in done.stdout + done.stderr for done, _ in runs):
            raise SystemExit("The finished project had work to do.")
        return len(plan.runs), np.median([seconds for _, seconds in runs])


def main():
    options = arguments(__doc__, repeats=3, seeds=3).parse_args()
    repeats = options.repeats
    demo, paper = (
        yaml.safe_load((workflow_root() / name).read_bytes()) for name in ("config.yaml", "workflow/configs/paper.yaml")
    )
    with tempfile.TemporaryDirectory() as lists:
        write_list(Path(lists))
        sets = {"shs100k": {"kind": "shs100k", "path": lists}, "covers80": {"kind": "covers80"}}
        configs = demo, demo | {"datasets": sets, "train": "shs100k", "test": list(sets)}, paper | {"datasets": sets}
        small, large, whole = np.median([[dry_run(each) for each in configs] for _ in range(repeats)], axis=0)
        (few, soon), (many, late) = (
            finished_run(configs[2] | {"seeds": list(range(each * options.seeds))}, repeats) for each in (1, 10)
        )
    commands = [sys.executable, "-c", "import numpy"], [CSI, "--help"]
    numpy, usage = np.median([[timed(*each)[0] for each in commands] for _ in range(5 * repeats)], axis=0)
    seconds = {"demo": small, "shs100k": large, "paper.yaml": whole, "import numpy": numpy, "csi --help": usage}
    seconds |= {f"{few} finished runs": soon, f"{many} finished runs": late}
    rows = [
        row(f"dry run, {sum(PARTS.values()):,} tracks", "the demo's dry run", large / small, most=3),
        row("the same, with all of paper.yaml's studies", "the demo's dry run", whole / small, most=3),
        row(f"a run with nothing to do, {many:,} trainings", f"the same with {few}", late / soon, most=10),
        row("csi --help", "importing numpy", usage / numpy, most=3),
    ]
    report(rows, seconds={name: round(value, 3) for name, value in seconds.items()})


if __name__ == "__main__":
    main()
