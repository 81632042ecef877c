"""Which of a plan's results a working directory holds, whole and up to date. It takes no lock and changes nothing.

Files are written atomically, and a test set's `scores.json` last, so one that exists is whole.
"""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from csi.corpus.tracks import select
from csi.features.prepared import read_prepared
from csi.models.encoders import OUTSIDE
from csi.planning import places
from csi.planning.bases import is_outdated
from csi.planning.jobs import Jobs
from csi.planning.plan import Holdout, Plan


def made_after(output: Path, inputs: Iterable[Path]) -> bool:
    try:
        return all(output.stat().st_mtime >= each.stat().st_mtime for each in (output, *inputs))
    except FileNotFoundError:
        return False


def prepared_otherwise(plan: Plan) -> list[str]:
    """The data sets whose catalogues were made for other settings of the same name, such as another config's."""
    jobs = Jobs(plan)
    meanings = {name: jobs.collect(SimpleNamespace(dataset=name))["prepared"].meaning for name in plan.needs}
    recorded = [name for name in plan.needs if places.prepared(name).exists()]
    return [name for name in recorded if not read_prepared(places.prepared(name), meanings[name]).shares]


def has_model(plan: Plan, name: str) -> bool:
    """Whether a run is trained, and on the tracks that its set has now."""
    model = places.model(name)
    return model.exists() and not (name in plan.runs and is_outdated(plan, "train", model, run=name))


def _tracks_of(holdout: Holdout) -> int:
    return sum(bool(entry.key) for entry in select(places.catalogue(holdout.dataset), holdout.selection))


def _scored(plan: Plan) -> Iterator[Path]:
    tracks_of, foreign = cache(_tracks_of), prepared_otherwise(plan)
    for name, holdout in plan.evaluations:
        run, scores = plan.runs[name], places.scores(name, holdout.name)
        if holdout.dataset in foreign or run.train in foreign:
            continue
        if is_outdated(plan, "score", scores, holdout=holdout.name):
            continue
        if is_outdated(plan, "train", places.model(name), run=name):
            continue
        needed = [places.queries(name, holdout.name), places.neighbours(name, holdout.name)]
        needed += [places.catalogue(holdout.dataset), *filter(None, [places.trained_on(run)])]
        trained = [] if run.encoder == OUTSIDE else [places.training(name)]
        if not (made_after(scores, trained) and all(map(Path.exists, needed))):
            continue
        try:
            tracks = json.loads(scores.read_bytes()).get("tracks")
        except (FileNotFoundError, ValueError):  # a job has just begun to make it again, or will
            continue
        if tracks in (None, tracks_of(holdout)):  # else tracks have come or gone since
            yield scores
            if made_after(excerpts := places.excerpts(name, holdout.name), trained):
                yield excerpts


def _transcribed(plan: Plan) -> Iterator[Path]:
    singing = plan.singing
    for name, dataset, part in singing.evaluations:
        sets = [places.sung_catalogue(each, singing.rate(name)) for each in (dataset, *singing.runs[name].train)]
        if made_after(scores := places.clip_scores(name, dataset, part), [places.training(name), *sets]):
            yield scores


def finished_results(plan: Plan) -> set[Path]:
    """The files of scores, of excerpts and of clips' scores that need not be made again."""
    return {*_scored(plan), *_transcribed(plan)}
