rule scores:
    """One row for each run on each test set."""
    input:
        jobs.all_scores,
    output:
        places.table("scores"),
    log:
        "logs/scores.log",
    params:
        cells=jobs.cells,
        arguments=arguments(),
    shell:
        "{STEP} scores {params.arguments:q} {log:q}"


rule datasets:
    """Coverage, leaks and title overlap."""
    input:
        jobs.all_catalogues,
    output:
        [places.table(name) for name in ("coverage", "leaks", "overlap")],
    log:
        "logs/datasets.log",
    params:
        cells=jobs.cells,
        arguments=arguments(),
    shell:
        "{STEP} datasets {params.arguments:q} {log:q}"


rule study:
    """One study's table."""
    input:
        jobs.study_inputs,
    output:
        places.table("{study}"),
    log:
        "logs/study/{study}.log",
    params:
        planned=jobs.planned_study,
        arguments=arguments(jobs.study),
    shell:
        "{STEP} study {params.arguments:q} {log:q}"


rule figure:
    """One study's figure."""
    input:
        jobs.study_inputs,
    output:
        places.figure("{study}"),
    log:
        "logs/figure/{study}.log",
    params:
        planned=jobs.planned_study,
        arguments=arguments(jobs.study),
    shell:
        "{STEP} figure {params.arguments:q} {log:q}"


rule page:
    """Every result on one page."""
    input:
        jobs.all_results,
    output:
        places.REPORT,
    log:
        "logs/page.log",
    params:
        cells=jobs.cells,
        arguments=arguments(),
    shell:
        "{STEP} page {params.arguments:q} {log:q}"
