rule manifest:
    """List a data set's tracks."""
    input:
        exclude=jobs.excluded,
    output:
        output=places.manifest("{dataset}"),
    log:
        "logs/manifest/{dataset}.log",
    localrule: True  # it may need the network
    conda:
        conda_file(workflow, needs.listing)
    resources:
        **ask.names,
    params:
        listing=jobs.listing,
        arguments=arguments(jobs.dataset),
    shell:
        "step manifest {params.arguments:q} {log:q}"


rule download:
    """Fetch the videos that are missing. The audio and the ledger are side files, which outlive a failure."""
    input:
        manifest=places.manifest("{dataset}"),
    output:
        touch(places.data("{dataset}", "downloaded")),
    log:
        "logs/download/{dataset}.log",
    benchmark:
        "logs/benchmarks/download/{dataset}.tsv"
    retries: 0  # the step has its own, and stops when it is blocked
    localrule: True
    conda:
        conda_file(workflow, needs.listing)
    resources:
        **ask.names,
        downloads=1,
    params:
        wanted=jobs.downloaded,
        retry=jobs.config.download.retry,
        arguments=arguments(jobs.download),
    shell:
        "step download {params.arguments:q} {log:q}"


rule render:
    """Play a synthetic set's notes."""
    input:
        manifest=places.manifest("{dataset}"),
    output:
        touch(places.data("{dataset}", "rendered")),
    log:
        "logs/render/{dataset}.log",
    benchmark:
        "logs/benchmarks/render/{dataset}.tsv"
    conda:
        conda_file(workflow, needs.render)
    threads: ask.threads(needs.render)
    resources:
        **ask.resources(needs.render),
    params:
        wanted=jobs.wanted,
        arguments=arguments(jobs.dataset),
    shell:
        "step render {params.arguments:q} {log:q}"


rule inventory:
    """Find each track's audio, and name it by its content."""
    input:
        manifest=places.manifest("{dataset}"),
        obtained=jobs.obtained,
    output:
        output=places.inventory("{dataset}"),
    log:
        "logs/inventory/{dataset}.log",
    benchmark:
        "logs/benchmarks/inventory/{dataset}.tsv"
    conda:
        conda_file(workflow, needs.inventory)
    resources:
        **ask.resources(needs.inventory),
    params:
        wanted=jobs.wanted,
        audio=jobs.audio_state,
        arguments=arguments(jobs.dataset),
    shell:
        "step inventory {params.arguments:q} {log:q}"
