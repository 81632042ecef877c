rule singing_download:
    """Fetch the mixes of the clips that have no local audio."""
    output:
        touch(places.data(places.sung("{dataset}"), "downloaded")),
    log:
        "logs/download/singing.{dataset}.log",
    retries: 0
    localrule: True
    conda:
        conda_file(workflow, needs.report)
    resources:
        **ask.names,
        downloads=1,
    params:
        state=jobs.singing.state,
        retry=jobs.config.download.retry,
        arguments=arguments(jobs.singing.download),
    shell:
        "step singing_download {params.arguments:q} {log:q}"


rule singing_prepare:
    """List a singing set's clips, and store their samples and notes. The shards are side files."""
    input:
        obtained=jobs.singing.obtained,
    output:
        output=places.sung_catalogue("{dataset}", "{rate}"),
    log:
        "logs/singing_prepare/{dataset}.{rate}.log",
    benchmark:
        "logs/benchmarks/singing_prepare/{dataset}.{rate}.tsv"
    conda:
        conda_file(workflow, needs.singing_prepare)
    threads: ask.threads(needs.singing_prepare)
    resources:
        **ask.resources(needs.singing_prepare),
    params:
        state=jobs.singing.state,
        downloads=jobs.singing.downloads,
        arguments=arguments(jobs.singing.prepare),
    shell:
        "step singing_prepare {params.arguments:q} {log:q}"


rule singing_train:
    """Train one transcriber, whose name holds its settings. Its state is a side file, from which it continues."""
    input:
        jobs.singing.trained_on,
    output:
        places.model("{transcriber}"),
        places.training("{transcriber}"),
    log:
        "logs/train/{transcriber}.log",
    benchmark:
        "logs/benchmarks/singing_train/{transcriber}.tsv"
    priority: lambda wildcards: jobs.seed_priority(jobs.plan.singing.runs[wildcards.transcriber].seed)
    conda:
        conda_file(workflow, needs.singing_train)
    threads: ask.threads(needs.singing_train)
    resources:
        **ask.resources(needs.singing_train),
    params:
        arguments=arguments(jobs.singing.train),
    shell:
        "step singing_train {params.arguments:q} {log:q}"


rule singing_score:
    """Transcribe one part of a set, save the notes, and score each clip."""
    input:
        model=places.model("{transcriber}"),
        catalogue=jobs.singing.tested,
    output:
        output=places.clip_scores("{transcriber}", "{dataset}", "{part}"),
        notes=directory(places.clip_notes("{transcriber}", "{dataset}", "{part}")),
    log:
        "logs/singing_score/{transcriber}.{dataset}.{part}.log",
    benchmark:
        "logs/benchmarks/singing_score/{transcriber}.{dataset}.{part}.tsv"
    priority: SOONER
    conda:
        conda_file(workflow, needs.singing_score)
    threads: ask.threads(needs.singing_score)
    resources:
        **ask.resources(needs.singing_score),
    params:
        arguments=arguments(jobs.singing.score),
    shell:
        "step singing_score {params.arguments:q} {log:q}"


rule singing_table:
    """Utility and fairness of each transcriber on each test set."""
    input:
        jobs.singing.all_scores,
    output:
        reports.table("singing"),
    log:
        "logs/singing.log",
    conda:
        conda_file(workflow, needs.report)
    resources:
        **ask.resources(needs.report),
    params:
        cells=jobs.singing.cells,
        arguments=arguments(reports.destination),
    shell:
        "step singing_table {params.arguments:q} {log:q}"


rule singing_study:
    """One singing study's table."""
    input:
        jobs.singing.study_inputs,
    output:
        reports.table("{sung_study}"),
    log:
        "logs/study/{sung_study}.log",
    conda:
        conda_file(workflow, needs.report)
    resources:
        **ask.resources(needs.report),
    params:
        cells=jobs.singing.cells,
        arguments=arguments(reports.sung_study),
    shell:
        "step singing_study {params.arguments:q} {log:q}"


rule singing_figure:
    """One singing study's figure."""
    input:
        jobs.singing.study_inputs,
    output:
        reports.figure("{sung_study}"),
    log:
        "logs/figure/{sung_study}.log",
    conda:
        conda_file(workflow, needs.report)
    resources:
        **ask.resources(needs.report),
    params:
        cells=jobs.singing.cells,
        arguments=arguments(reports.sung_study),
    shell:
        "step singing_figure {params.arguments:q} {log:q}"
