rule scores:
    """One row for each run on each test set."""
    input:
        reports.all_scores,
    output:
        reports.table("scores"),
    log:
        "logs/scores.log",
    conda:
        conda_file(workflow, needs.report)
    resources:
        **ask.resources(needs.report),
    params:
        cells=reports.cells,
        arguments=arguments(reports.destination),
    shell:
        "step scores {params.arguments:q} {log:q}"


rule chart:
    """Every model's MAP in one figure."""
    input:
        reports.all_scores,
    output:
        reports.chart("scores"),
    log:
        "logs/chart.log",
    conda:
        conda_file(workflow, needs.report)
    resources:
        **ask.resources(needs.report),
    params:
        cells=reports.cells,
        arguments=arguments(reports.destination),
    shell:
        "step chart {params.arguments:q} {log:q}"


# Where the plan leaves a table out, a study may have its name.
if "differences" in jobs.plan.tables:

    rule differences:
        """The paired test for each pair of models."""
        input:
            reports.all_scores,
        output:
            reports.table("differences"),
        log:
            "logs/differences.log",
        conda:
            conda_file(workflow, needs.report)
        resources:
            **ask.resources(needs.report),
        params:
            cells=reports.cells,
            arguments=arguments(reports.destination),
        shell:
            "step differences {params.arguments:q} {log:q}"


if "excerpts" in jobs.plan.tables:

    rule excerpt_table:
        """MAP by the length of the query, as a table and a curve."""
        input:
            reports.all_scores,
            reports.all_excerpts,
        output:
            reports.table("excerpts"),
            reports.chart("excerpts"),
        log:
            "logs/excerpt_table.log",
        conda:
            conda_file(workflow, needs.report)
        resources:
            **ask.resources(needs.report),
        params:
            cells=reports.cells,
            arguments=arguments(reports.destination),
        shell:
            "step excerpt_table {params.arguments:q} {log:q}"


rule audit:
    """MAP for each value of a manifest's column."""
    input:
        reports.all_scores,
    output:
        reports.table("audit"),
    log:
        "logs/audit.log",
    conda:
        conda_file(workflow, needs.report)
    resources:
        **ask.resources(needs.report),
    params:
        cells=reports.cells,
        column=jobs.config.evaluation.audit,
        arguments=arguments(reports.destination),
    shell:
        "step audit {params.arguments:q} {log:q}"


rule datasets:
    """Coverage, leaks and title overlap."""
    input:
        reports.all_catalogues,
    output:
        [reports.table(name) for name in ("coverage", "leaks", "overlap")],
    log:
        "logs/datasets.log",
    conda:
        conda_file(workflow, needs.report)
    resources:
        **ask.resources(needs.report),
    params:
        cells=reports.cells,
        arguments=arguments(reports.destination),
    shell:
        "step datasets {params.arguments:q} {log:q}"


rule study:
    """One study's table."""
    input:
        reports.study_inputs,
    output:
        reports.table("{study}"),
    log:
        "logs/study/{study}.log",
    conda:
        conda_file(workflow, needs.report)
    resources:
        **ask.resources(needs.report),
    params:
        planned=reports.planned_study,
        arguments=arguments(reports.study),
    shell:
        "step study {params.arguments:q} {log:q}"


rule figure:
    """One study's figure."""
    input:
        reports.study_inputs,
    output:
        reports.figure("{study}"),
    log:
        "logs/figure/{study}.log",
    conda:
        conda_file(workflow, needs.report)
    resources:
        **ask.resources(needs.report),
    params:
        planned=reports.planned_study,
        arguments=arguments(reports.study),
    shell:
        "step figure {params.arguments:q} {log:q}"


rule page:
    """Every result on one page."""
    input:
        reports.all_results,
    output:
        reports.page,
    log:
        "logs/page.log",
    conda:
        conda_file(workflow, needs.report)
    resources:
        **ask.resources(needs.report),
    params:
        cells=reports.cells,
        arguments=arguments(reports.destination),
    shell:
        "step page {params.arguments:q} {log:q}"


rule latest:
    """For a target or a rule that names a copy in results/. Any run ends by making all the copies."""
    input:
        reports.folder / "{name}",
    output:
        places.RESULTS / "{name}",
    log:
        "logs/latest/{name}.log",
    wildcard_constraints:
        name=reports.any_name,
    localrule: True
    conda:
        conda_file(workflow, needs.report)
    resources:
        **ask.names,
    shell:
        "cp {input:q} {output:q} 2> {log:q}"
