# Recordings in, tables out. config.yaml says what to run; the csi package does the work.

from csi.planning import places
from csi.planning.cluster.environments import conda_file, start, step_definition, submitted_plan
from csi.planning.cluster.requests import Requests
from csi.planning.cluster.rules import Directives, complete, copied_names
from csi.planning.jobs import constraints, steps
from csi.planning.jobs.estimates import Need
from csi.planning.jobs.reports import default_targets

plan = submitted_plan() if workflow.remote_exec else start(workflow)
ask = Requests(workflow)
STEP = step_definition(workflow)
shell.prefix("{STEP}")
workflow.register_resource("downloads", 1)  # one stream at a time, over all data sets


rule all:
    input:
        default_targets(plan),
    resources:
        **ask.names,


include: "workflow/rules/steps.smk"
include: "workflow/rules/latest.smk"
