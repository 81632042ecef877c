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
