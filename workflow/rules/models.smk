rule leaks:
    """Stop if a test set cannot be scored, and list the training tracks that are held-out recordings."""
    input:
        by_basis(jobs.compared),
    output:
        output=places.leaks("{dataset}", "{tests}"),
    log:
        "logs/leaks/{dataset}.{tests}.log",
    benchmark:
        "logs/benchmarks/leaks/{dataset}.{tests}.tsv"
    priority: SOONER
    conda:
        conda_file(workflow, needs.leaks)
    resources:
        **ask.resources(needs.leaks),
    params:
        arguments=arguments(jobs.leaks),
    shell:
        "step leaks {params.arguments:q} {log:q}"


rule train:
    """Train and finish one run, whose name holds its settings. Its state is a side file, from which it continues."""
    input:
        by_basis(jobs.training_data),
    output:
        places.model("{run}"),
        places.training("{run}"),
    log:
        "logs/train/{run}.log",
    benchmark:
        "logs/benchmarks/train/{run}.tsv"
    priority: jobs.training_priority
    conda:
        conda_file(workflow, needs.train)
    threads: ask.threads(needs.train)
    resources:
        **ask.resources(needs.train),
    params:
        arguments=arguments(jobs.train),
    shell:
        "step train {params.arguments:q} {log:q}"


rule embed:
    """Embed a test set's whole tracks, and whatever else the matching compares."""
    input:
        model=places.model("{run}"),
        catalogue=by_basis(jobs.tested),
    output:
        embeddings=places.embeddings("{run}", "{holdout}"),
        vectors=places.vectors("{run}", "{holdout}"),
    log:
        "logs/embed/{run}.{holdout}.log",
    benchmark:
        "logs/benchmarks/embed/{run}.{holdout}.tsv"
    priority: SOONER
    conda:
        conda_file(workflow, needs.embed)
    threads: ask.threads(needs.embed)
    resources:
        **ask.resources(needs.embed),
    params:
        arguments=arguments(jobs.holdout),
        matching=jobs.config.evaluation.matching or "own",
    shell:
        "step embed {params.arguments:q} {log:q}"


rule score:
    """Rank a test set for each of its queries."""
    input:
        vectors=places.vectors("{run}", "{holdout}"),
        catalogue=by_basis(jobs.tested),
        leaks=by_basis(jobs.trained_with),
    output:
        scores=places.scores("{run}", "{holdout}"),
        queries=places.queries("{run}", "{holdout}"),
        neighbours=places.neighbours("{run}", "{holdout}"),
    log:
        "logs/score/{run}.{holdout}.log",
    benchmark:
        "logs/benchmarks/score/{run}.{holdout}.tsv"
    priority: SOONER
    conda:
        conda_file(workflow, needs.score)
    threads: ask.threads(needs.score)
    resources:
        **ask.resources(needs.score),
    params:
        arguments=arguments(jobs.holdout),
        format=3,  # raise it when scores.json gains a key, so that older projects score again
    shell:
        "step score {params.arguments:q} {log:q}"


rule score_outside:
    """Rank a test set by what another system wrote."""
    input:
        catalogue=by_basis(jobs.tested),
    output:
        scores=places.scores("{outside}", "{holdout}"),
        queries=places.queries("{outside}", "{holdout}"),
        neighbours=places.neighbours("{outside}", "{holdout}"),
    log:
        "logs/score/{outside}.{holdout}.log",
    priority: SOONER
    conda:
        conda_file(workflow, needs.score_outside)
    resources:
        **ask.resources(needs.score_outside),
    params:
        arguments=arguments(jobs.outside),
        files=jobs.outside_state,
    shell:
        "step score_outside {params.arguments:q} {log:q}"


rule excerpts:
    """Rank a test set's whole tracks for an excerpt of each of its queries, at each length."""
    input:
        model=places.model("{run}"),
        vectors=places.vectors("{run}", "{holdout}"),
        catalogue=by_basis(jobs.tested),
    output:
        excerpts=places.excerpts("{run}", "{holdout}"),
    log:
        "logs/excerpts/{run}.{holdout}.log",
    benchmark:
        "logs/benchmarks/excerpts/{run}.{holdout}.tsv"
    priority: SOONER
    conda:
        conda_file(workflow, needs.excerpts)
    threads: ask.threads(needs.excerpts)
    resources:
        **ask.resources(needs.excerpts),
    params:
        arguments=arguments(jobs.excerpts),
        lengths=jobs.config.evaluation.query_seconds,
    shell:
        "step excerpts {params.arguments:q} {log:q}"
