"""A plan's jobs, each said once. Snakemake's rules and `csi.planning.runner` are both made from `steps`."""

from collections.abc import Container, Mapping

from csi.planning.jobs import features, reports, scoring, sources, training  # noqa: F401 (they fill STEPS)
from csi.planning.jobs.job import STEPS, Step
from csi.planning.plan import Plan


def steps(plan: Plan) -> list[Step]:
    return [step for step in STEPS.values() if step.applies(plan)]


def constraints(plan: Plan) -> dict[str, str]:
    """What a wildcard may match, so that each file has one step that makes it. Any other matches any text."""
    return {
        "dataset": r"[\w-]+",
        "run": r"(?!singing\.|outside\.|lyrics\.|fused\.)[^/]+",
        "lyrics": r"lyrics\.[^/]+",
        "fused": r"fused\.[^/]+",
        "outside": r"outside\.[^/]+",
        "transcriber": r"singing\.[^/]+",
        "part": r"[a-z]+",
        "rate": r"\d+",
        "holdout": r"[^/]+",
        "job": r"\d+",
        "degradation": r"[a-z]+-\d+",
        "study": "|".join(plan.all_studies) or "(?!)",
    }


def is_planned(plan: Plan, wildcards: Mapping[str, str]) -> bool:
    """Whether the plan knows these names. No job makes the files of another config's run, or of a misspelt one."""
    known: dict[str, tuple[Container[str], ...]] = {
        "dataset": (plan.config.datasets, plan.config.singing.datasets),
        "run": (plan.runs, plan.contours),
        "outside": (plan.runs,),
        "lyrics": (plan.runs,),
        "fused": (plan.fusions,),
        "transcriber": (plan.singing.runs,),
        "holdout": (plan.holdouts,),
        "degradation": (plan.degradations,),
    }
    return all(any(wildcards[key] in names for names in known[key]) for key in known.keys() & wildcards.keys())
