"""Recordings in, tables out. config.yaml says what to run; the csi package does the work."""

from csi.studies import places
from csi.studies.jobs import arguments, start, step_command

jobs = start(workflow)
STEP = step_command()


wildcard_constraints:
    dataset=r"[\w-]+",
    run=r"[^/]+",
    holdout=r"[^/]+",
    job=r"\d+",


rule all:
    input:
        [places.table(name) for name in ("scores", "coverage", "leaks", "overlap")],


include: "workflow/rules/corpus.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/models.smk"
include: "workflow/rules/report.smk"
