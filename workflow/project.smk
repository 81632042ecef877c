# The workflow of the installed csi, for `snakemake --cores all`. config.yaml says what to run.

from csi.planning.config import workflow_root


include: workflow_root() / "Snakefile"


# Snakemake's default target is the first rule of this file. Rules of your own may follow; `csi run` skips them.
use rule all as everything
