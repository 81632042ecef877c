rule scores:
    """One row for each run on each test set."""
    input:
        jobs.all_scores,
    output:
        places.table("scores"),
    log:
        "logs/scores.log",
    conda:
        conda_file(workflow, needs.report)
    resources:
        **ask.resources(needs.report),
    params:
        cells=jobs.cells,
        arguments=arguments(),
    shell:
        "step scores {params.arguments:q} {log:q}"


rule chart:
    """Every model's MAP in one figure."""
    input:
        jobs.all_scores,
    output:
        places.chart("scores"),
    log:
        "logs/chart.log",
    conda:
        conda_file(workflow, needs.report)
    resources:
        **ask.resources(needs.report),
    params:
        cells=jobs.cells,
        arguments=arguments(),
    shell:
        "step chart {params.arguments:q} {log:q}"


# Where the plan leaves a table out, a study may have its name.
if "differences" in jobs.plan.tables:

    rule differences:
        """The paired test for each pair of models."""
        input:
            jobs.all_scores,
        output:
            places.table("differences"),
        log:
            "logs/differences.log",
        conda:
            conda_file(workflow, needs.report)
        resources:
            **ask.resources(needs.report),
        params:
            cells=jobs.cells,
            arguments=arguments(),
        shell:
            "step differences {params.arguments:q} {log:q}"


if "excerpts" in jobs.plan.tables:

    rule excerpt_table:
        """MAP by the length of the query, as a table and a curve."""
        input:
            jobs.all_scores,
            jobs.all_excerpts,
        output:
            places.table("excerpts"),
            places.chart("excerpts"),
        log:
            "logs/excerpt_table.log",
        conda:
            conda_file(workflow, needs.report)
        resources:
            **ask.resources(needs.report),
        params:
            cells=jobs.cells,
            arguments=arguments(),
        shell:
            "step excerpt_table {params.arguments:q} {log:q}"


rule audit:
    """MAP for each value of a manifest's column."""
    input:
        jobs.all_scores,
    output:
        places.table("audit"),
    log:
        "logs/audit.log",
    conda:
        conda_file(workflow, needs.report)
    resources:
        **ask.resources(needs.report),
    params:
        cells=jobs.cells,
        column=jobs.config.evaluation.audit,
        arguments=arguments(),
    shell:
        "step audit {params.arguments:q} {log:q}"


rule datasets:
    """Coverage, leaks and title overlap."""
    input:
        jobs.all_catalogues,
    output:
        [places.table(name) for name in ("coverage", "leaks", "overlap")],
    log:
        "logs/datasets.log",
    conda:
        conda_file(workflow, needs.report)
    resources:
        **ask.resources(needs.report),
    params:
        cells=jobs.cells,
        arguments=arguments(),
    shell:
        "step datasets {params.arguments:q} {log:q}"


rule study:
    """One study's table."""
    input:
        jobs.study_inputs,
    output:
        places.table("{study}"),
    log:
        "logs/study/{study}.log",
    conda:
        conda_file(workflow, needs.report)
    resources:
        **ask.resources(needs.report),
    params:
        planned=jobs.planned_study,
        arguments=arguments(jobs.study),
    shell:
        "step study {params.arguments:q} {log:q}"


rule figure:
    """One study's figure."""
    input:
        jobs.study_inputs,
    output:
        places.figure("{study}"),
    log:
        "logs/figure/{study}.log",
    conda:
        conda_file(workflow, needs.report)
    resources:
        **ask.resources(needs.report),
    params:
        planned=jobs.planned_study,
        arguments=arguments(jobs.study),
    shell:
        "step figure {params.arguments:q} {log:q}"


rule page:
    """Every result on one page."""
    input:
        jobs.all_results,
    output:
        places.REPORT,
    log:
        "logs/page.log",
    conda:
        conda_file(workflow, needs.report)
    resources:
        **ask.resources(needs.report),
    params:
        cells=jobs.cells,
        arguments=arguments(),
    shell:
        "step page {params.arguments:q} {log:q}"
