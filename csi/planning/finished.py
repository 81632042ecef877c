"""Which of a plan's results a working directory holds, whole and up to date. It takes no lock and changes nothing.

Files are written atomically, and a test set's `scores.json` last, so one that exists is whole.
"""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from csi.corpus.tracks import select
from csi.features.prepared import read_prepared
from csi.models.encoders import FUSED, LYRICS, OUTSIDE
from csi.planning import places
from csi.planning.jobs.bases import is_outdated
from csi.planning.jobs.job import Job
from csi.planning.jobs.scoring import score, score_fused, score_lyrics, score_outside, singing_score
from csi.planning.jobs.sets import cover_set
from csi.planning.jobs.training import singing_train, train
from csi.planning.plan import Plan
from csi.planning.splits import Holdout


def made_after(output: Path, inputs: Iterable[Path]) -> bool:
    try:
        return all(output.stat().st_mtime >= each.stat().st_mtime for each in (output, *inputs))
    except FileNotFoundError:
        return False


def prepared_otherwise(plan: Plan) -> list[str]:
    """The data sets whose catalogues were made for other settings of the same name, such as another config's."""
    meanings = {name: cover_set(plan, name).prepared.meaning for name in plan.needs}
    recorded = [name for name in plan.needs if places.prepared(name).exists()]
    return [name for name in recorded if not read_prepared(places.prepared(name), meanings[name]).shares]


def _training(plan: Plan, run: str) -> Job:
    return (singing_train if run in plan.singing.runs else train)(plan, run)


def has_model(plan: Plan, run: str) -> bool:
    """Whether a run is trained, and on the tracks that its set has now."""
    return places.model(run).exists() and not is_outdated(_training(plan, run))


def _stands(plan: Plan, run: str, scoring: Job) -> bool:
    is_latest = made_after(scoring.outputs[0], [places.training(run)])
    return is_latest and not is_outdated(_training(plan, run)) and not is_outdated(scoring)


def is_scored(plan: Plan, run: str, holdout: str) -> bool:
    """Whether a run's scores are of the tracks that the test set has now, and of its present training."""
    step = {OUTSIDE: score_outside, LYRICS: score_lyrics, FUSED: score_fused}.get(plan.runs[run].encoder)
    if not step:
        return _stands(plan, run, score(plan, run, holdout))
    job, joined = step(plan, run, holdout), plan.fusions[run].runs if run in plan.fusions else ()
    is_latest = made_after(job.outputs[0], [places.scores(each, holdout) for each in joined])
    return is_latest and not is_outdated(job) and all(is_scored(plan, each, holdout) for each in joined)


def _tracks_of(holdout: Holdout) -> int:
    return sum(bool(entry.key) for entry in select(places.catalogue(holdout.dataset), holdout.selection))


def _scored(plan: Plan) -> Iterator[Path]:
    tracks_of, foreign = cache(_tracks_of), prepared_otherwise(plan)
    for name, holdout in plan.evaluations:
        run, scores = plan.runs[name], places.scores(name, holdout.name)
        if holdout.dataset in foreign or run.train in foreign:
            continue
        if not is_scored(plan, name, holdout.name):
            continue
        needed = [places.queries(name, holdout.name), places.neighbours(name, holdout.name)]
        needed += [places.catalogue(holdout.dataset), *filter(None, [places.trained_on(run)])]
        if not all(map(Path.exists, needed)):
            continue
        try:
            tracks = json.loads(scores.read_bytes()).get("tracks")
        except (FileNotFoundError, ValueError):  # a job has just begun to make it again, or will
            continue
        if tracks in (None, tracks_of(holdout)):  # else tracks have come or gone since
            yield scores
            altered = [places.excerpts(name, holdout.name)]
            altered += [places.degraded(name, holdout.name, each) for each in plan.degradations]
            sources = [places.training(name), *filter(Path.exists, [places.vectors(name, holdout.name)])]
            yield from (path for path in altered if made_after(path, sources))


def transcribed(plan: Plan) -> Iterator[Path]:
    """The files of clips' scores that need not be made again."""
    for name, dataset, part in plan.singing.evaluations:
        job = singing_score(plan, name, dataset, part)
        if all(map(Path.exists, job.awaited)) and _stands(plan, name, job):
            yield job.outputs[0]


def finished_results(plan: Plan) -> set[Path]:
    """The files of scores, of altered queries and of clips' scores that need not be made again."""
    return {*_scored(plan), *transcribed(plan)}
