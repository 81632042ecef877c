rule extract:
    """Add what is lacking to this job's share of the shards, which are side files behind the stamp."""
    input:
        catalogue=places.inventory("{dataset}"),
    output:
        stamp=places.stamp("{dataset}", "{job}"),
    log:
        "logs/extract/{dataset}.{job}.log",
    benchmark:
        "logs/benchmarks/extract/{dataset}.{job}.tsv"
    conda:
        conda_file(workflow, needs.extract)
    threads: ask.threads(needs.extract)
    resources:
        **ask.resources(needs.extract),
    params:
        arguments=arguments(jobs.extract),
    shell:
        "step extract {params.arguments:q} {log:q}"


rule collect:
    """List the tracks that can be used and those that are lost."""
    input:
        catalogue=places.inventory("{dataset}"),
        stamps=jobs.stamps,
    output:
        output=places.catalogue("{dataset}"),
    log:
        "logs/collect/{dataset}.log",
    conda:
        conda_file(workflow, needs.collect)
    resources:
        **ask.resources(needs.collect),
    params:
        needs=jobs.needs,
        arguments=arguments(jobs.collect),
    shell:
        "step collect {params.arguments:q} {log:q}"


rule clusters:
    """Label the training tracks' timbre by k-means."""
    input:
        by_basis(jobs.clustered),
    output:
        output=places.clusters("{dataset}", "{split}", "{method}", "{clusters}"),
    log:
        "logs/clusters/{dataset}.{split}.{method}.{clusters}.log",
    benchmark:
        "logs/benchmarks/clusters/{dataset}.{split}.{method}.{clusters}.tsv"
    conda:
        conda_file(workflow, needs.clusters)
    resources:
        **ask.resources(needs.clusters),
    params:
        arguments=arguments(jobs.clusters),
    shell:
        "step clusters {params.arguments:q} {log:q}"


rule notes:
    """Sketch a midi set's works, for training that renders them itself. The shards are side files."""
    input:
        manifest=places.manifest("{dataset}"),
    output:
        output=places.notes("{dataset}"),
    log:
        "logs/notes/{dataset}.log",
    benchmark:
        "logs/benchmarks/notes/{dataset}.tsv"
    conda:
        conda_file(workflow, needs.notes)
    threads: ask.threads(needs.notes)
    resources:
        **ask.resources(needs.notes),
    params:
        arguments=arguments(jobs.dataset),
    shell:
        "step notes {params.arguments:q} {log:q}"
