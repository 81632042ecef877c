"""How long the user waits before any work begins.

    python -m benchmarks.starting [--repeats 3]

The dry runs are each in a new folder, so nothing is cached. SHS100K is a made-up list of the real one's size.
Figures are medians of wall-clock time, with the contenders taken in turn.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import yaml

from benchmarks.rows import arguments, report, row, timed
from csi.planning.config import workflow_root

CSI = Path(sys.executable).with_name("csi")
PARTS = {"TRAIN": 87_000, "VAL": 10_900, "TEST": 10_600}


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


def main():
    repeats = arguments(__doc__, repeats=3).parse_args().repeats
    demo, paper = (
        yaml.safe_load((workflow_root() / name).read_bytes()) for name in ("config.yaml", "workflow/configs/paper.yaml")
    )
    with tempfile.TemporaryDirectory() as lists:
        write_list(Path(lists))
        sets = {"shs100k": {"kind": "shs100k", "path": lists}, "covers80": {"kind": "covers80"}}
        configs = demo, demo | {"datasets": sets, "train": "shs100k", "test": list(sets)}, paper | {"datasets": sets}
        small, large, whole = np.median([[dry_run(each) for each in configs] for _ in range(repeats)], axis=0)
    commands = [sys.executable, "-c", "import numpy"], [CSI, "--help"]
    numpy, usage = np.median([[timed(*each)[0] for each in commands] for _ in range(5 * repeats)], axis=0)
    seconds = {"demo": small, "shs100k": large, "paper.yaml": whole, "import numpy": numpy, "csi --help": usage}
    rows = [
        row(f"dry run, {sum(PARTS.values()):,} tracks", "the demo's dry run", large / small, most=3),
        row("the same, with all of paper.yaml's studies", "the demo's dry run", whole / small, most=3),
        row("csi --help", "importing numpy", usage / numpy, most=3),
    ]
    report(rows, seconds={name: round(value, 3) for name, value in seconds.items()})


if __name__ == "__main__":
    main()
