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
    study=r"(?!(scores|coverage|leaks|overlap)\.)[\w-]+",


rule all:
    input:
        jobs.all_results,


include: "workflow/rules/corpus.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/models.smk"
include: "workflow/rules/report.smk"
