# A rule for each step in csi/planning/jobs/, under the step's name. `snakemake --list-rules` lists them.

allowed = constraints(plan)  # given to each rule, since global ones would bind a user's own wildcards too

for step in steps(plan):
    directives = Directives(step, plan, ask)

    rule:
        name:
            step.name
        input:
            directives.inputs,
        output:
            directives.outputs,
        log:
            step.log_file,
        benchmark:
            directives.benchmark
        wildcard_constraints:
            **allowed,
        priority: directives.priority
        retries: directives.retries
        localrule: step.is_local
        conda:
            directives.conda
        threads: directives.threads
        resources:
            **directives.resources,
        params:
            watched=directives.watched,
            call=directives.call,
        shell:
            "step {params.call:q} {log:q}"

    complete(workflow.get_rule(step.name), step, plan)
