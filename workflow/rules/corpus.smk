rule manifest:
    """List a data set's tracks."""
    input:
        exclude=jobs.excluded,
    output:
        output=places.manifest("{dataset}"),
    log:
        "logs/manifest/{dataset}.log",
    params:
        listing=jobs.listing,
        arguments=arguments(jobs.manifest),
    shell:
        "{STEP} manifest {params.arguments:q} {log:q}"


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
    params:
        wanted=jobs.wanted,
        retry=jobs.config.download.retry,
        arguments=arguments(jobs.audio),
    shell:
        "{STEP} download {params.arguments:q} {log:q}"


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
    threads: 8
    params:
        wanted=jobs.wanted,
        arguments=arguments(jobs.audio),
    shell:
        "{STEP} render {params.arguments:q} {log:q}"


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
    params:
        wanted=jobs.wanted,
        audio=jobs.audio_state,
        arguments=arguments(jobs.inventory),
    shell:
        "{STEP} inventory {params.arguments:q} {log:q}"
