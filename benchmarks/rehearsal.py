"""The paper's run at the size of SHS100K, and at a tenth of it, from the features on. It needs 30 GB of TMPDIR.

    python -m benchmarks.rehearsal LISTS [--works 10000]   # LISTS holds SHS100K's `list` and three split files

The lists are real. The features are made up: chords that change twice a second, in tracks of about four minutes, so
the scores mean nothing. One training track in a thousand is an excerpt of a test track, and must be found as a leak.
The real workflow then runs, with `cqtnet-dis` at its narrowest, and its one epoch cut short after a few steps.
Each job's CPU seconds and peak memory stand beside what it asks of Slurm. Prints JSON. Linux only.
"""

import contextlib
import json
import re
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml

from benchmarks.rows import arguments, report, row
from benchmarks.scaling import MEASURE, run
from csi.corpus.inventory import listed_entries
from csi.corpus.leaks import read_leaked
from csi.corpus.tracks import write_catalogue
from csi.features.layout import BINS, F0_PER_FRAME, FRAME_SECONDS, TIMBRE_SIZE, open_store
from csi.features.stamps import write_stamp
from csi.planning import places
from csi.planning.costs import TRACK_SECONDS
from csi.planning.plan import load_plan
from csi.settings import stable_hash
from csi.storage.shards import SHARDS

NAME = "shs100k"
RULES = "all collect leaks clusters train embed score scores chart datasets page".split()  # noqa: SIM905
TRAINING = {"epochs": 1, "width": 1 / 32, "threads": 1, "device": "cpu"}
MOST_GROWTH = 15  # for ten times the works. Ranking is exempt, since it compares every pair
CUT_SHORT = """
if sys.orig_argv[-1].startswith("logs/train/"):
    import itertools
    from csi.training.sampling import Sampler

    draws = Sampler.draws
    Sampler.draws = lambda *given: itertools.islice(draws(*given), 6)
"""

CHORDS = (np.random.default_rng(0).random((10_000, BINS)) ** 8).astype(np.float16)


def made_up(feature, key):
    """One track's arrays. The same key gives the same length in every feature."""
    random = np.random.default_rng(int(key, 16))
    frames = round(TRACK_SECONDS * random.lognormal(-0.045, 0.3) / FRAME_SECONDS)
    if feature == "timbre":
        return {"timbre": random.dirichlet(np.ones(TIMBRE_SIZE)).astype(np.float32) ** 0.5}
    if feature == "f0":
        return {"f0": random.choice(np.float16([0, 110, 165, 220, 330]), frames).repeat(F0_PER_FRAME)}
    cqt = CHORDS[random.integers(len(CHORDS), size=frames).repeat(2)[:frames]]
    return {"cqt": cqt, "seconds": np.float32([frames * FRAME_SECONDS])}


def make_up_features(plan):
    """In place of downloading and extracting. Returns the tracks that are planted as leaks, and the number of all."""
    entries = [replace(entry, key=stable_hash(entry.track.track)) for entry in listed_entries(places.manifest(NAME))]
    train, test = ([each for each in entries if each.parts["official"] == part] for part in ("train", "test"))
    planted = dict(zip((entry.key for entry in train[::1000]), (entry.key for entry in test), strict=False))

    def arrays(feature, key):
        if key not in planted or feature == "timbre":
            return made_up(feature, key)
        whole = made_up(feature, planted[key])
        return whole | {feature: whole[feature][21 * (F0_PER_FRAME if feature == "f0" else 1) :]}

    folder, recipe = places.features(plan.config, NAME), plan.config.features.recipe
    needs = {feature: plan.wanted(NAME, feature) for feature in plan.needs[NAME]}
    for feature, selections in needs.items():
        with open_store(folder, feature, recipe) as store:
            keys = store.lacking(entry.key for entry in entries if entry.within(*selections))
            store.fill(keys, (arrays(feature, key) for key in keys))
    write_catalogue(places.inventory(NAME), entries)
    write_stamp(places.stamp(NAME, 0), folder, needs, recipe, range(SHARDS))
    return {entry.track.track for entry in train if entry.key in planted}, len(entries)


def requests():
    """The megabytes and minutes that each rule asked for, from Snakemake's log."""
    log = max(Path(".snakemake/log").iterdir()).read_text()
    jobs = re.findall(r"rule (\w+):\n(?:    .*\n)*?    resources: (.*)", log)
    sizes = {rule: dict(re.findall(r"(mem_mb|runtime)=(\d+)", resources)) for rule, resources in jobs}
    return {
        rule: {"asked_mb": int(each["mem_mb"]), "asked_minutes": int(each["runtime"])}
        for rule, each in sizes.items()
        if "runtime" in each
    }


def rehearse(lists, works):
    dataset = {"kind": NAME, "path": str(lists), "works": works, "jobs": 1}
    config = {"datasets": {NAME: dataset}, "train": NAME, "models": ["cqtnet-dis"], "training": TRAINING}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Path("config.yaml").write_text(yaml.safe_dump(config | {"download": {"enabled": False}}))
        Path("sitecustomize.py").write_text(MEASURE + CUT_SHORT)
        run(Path(scratch), str(places.manifest(NAME)))
        plan = load_plan(None)
        planted, tracks = make_up_features(plan)
        jobs = run(Path(scratch), "--allowed-rules", *RULES)["jobs"]
        asked, costs = requests(), {name.partition("/")[0]: cost for name, cost in jobs.items()}
        found = {each.track for each in read_leaked(plan.leaks_file(NAME), "official")}
        [(name, holdout)] = plan.evaluations
        tested = json.loads(places.scores(name, holdout.name).read_bytes())["tracks"]
    steps = {rule: costs[rule] | asked[rule] for rule in RULES if rule in asked}
    return {
        "tracks": tracks,
        "tested": tested,
        "leaks": len(planted),
        "found_exactly": found == planted,
        "steps": steps,
    }


def within_requests(step):
    return step["peak_mb"] <= step["asked_mb"] and step["seconds"] <= 60 * step["asked_minutes"]


def main():
    parser = arguments(__doc__, works=10_000)
    parser.add_argument("lists", type=Path)
    options = parser.parse_args()
    tenth, whole = (rehearse(options.lists.absolute(), works) for works in (options.works // 10, options.works))
    rows = []
    for rule, large in whole["steps"].items():
        small = tenth["steps"][rule]
        growth = max(large[cost] / small[cost] for cost in ("seconds", "peak_mb"))
        holds = within_requests(small) and within_requests(large) and tenth["found_exactly"] and whole["found_exactly"]
        most, condition = MOST_GROWTH**2 if rule == "score" else MOST_GROWTH, "within its request; the leaks are found"
        rows.append(row(f"`{rule}` on made-up features", "a tenth of the works", growth, None, most, condition, holds))
    report(rows, tenth=tenth, whole=whole)


if __name__ == "__main__":
    main()
