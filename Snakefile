# Recordings in, tables out. config.yaml says what to run; the csi package does the work.

from csi.planning import places
from csi.planning.cluster.environments import arguments, conda_file, fetch_for_singing, start
from csi.planning.cluster.environments import step_definition, submitted_jobs
from csi.planning.cluster.patch import around_run
from csi.planning.cluster.requests import Requests
from csi.planning.cluster.resources import Needs
from csi.planning.cluster.sparing import by_basis
from csi.planning.jobs import SOONER
from csi.planning.report_jobs import ReportJobs, running_config

jobs = submitted_jobs() if workflow.remote_exec else start(workflow)
reports = ReportJobs(jobs.plan, running_config())
if workflow.is_main_process:
    around_run(workflow, reports.show)
needs, ask = Needs(jobs), Requests(workflow)
STEP = step_definition(workflow)
shell.prefix("{STEP}")
workflow.register_resource("downloads", 1)  # one stream at a time, over all data sets


wildcard_constraints:
    dataset=r"[\w-]+",
    run=r"(?!singing\.|outside\.)[^/]+",
    outside=r"outside\.[^/]+",
    transcriber=r"singing\.[^/]+",
    part=r"[a-z]+",
    rate=r"\d+",
    holdout=r"[^/]+",
    job=r"\d+",
    study="|".join(jobs.plan.studies) or "(?!)",
    sung_study="|".join(jobs.plan.singing.studies) or "(?!)",


onstart:
    fetch_for_singing(jobs)


rule all:
    input:
        reports.all_results,
        reports.page,
    resources:
        **ask.names,


include: "workflow/rules/corpus.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/models.smk"
include: "workflow/rules/report.smk"
include: "workflow/rules/singing.smk"
