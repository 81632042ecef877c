rule latest:
    """For a target or a rule that names a copy in results/. Any run ends by making all the copies."""
    input:
        plan.folder / "{name}",
    output:
        places.RESULTS / "{name}",
    log:
        "logs/latest/{name}.log",
    wildcard_constraints:
        name=copied_names(plan),
    localrule: True
    conda:
        conda_file(workflow, lambda wildcards: Need())
    resources:
        **ask.names,
    shell:
        "cp {input:q} {output:q} 2> {log:q}"
