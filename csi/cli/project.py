"""`csi init`, `csi check`, `csi status`, `csi report` and `csi run`."""

import json
import os
import sys
from pathlib import Path

from csi.cli.printing import print_sections
from csi.cli.status import print_status
from csi.errors import CsiError
from csi.planning.config import workflow_root
from csi.planning.documents import read_yaml
from csi.planning.forecast import forecast
from csi.planning.plan import Plan, load_plan
from csi.planning.progress import progress
from csi.storage.atomic import write_text

CORE_OPTIONS = ("-c", "--cores", "-j", "--jobs", "--profile")
DEFAULT_PROFILE = ("--nolock", "--rerun-incomplete")  # as options, since a folder may lack profiles/default
TEMPLATES = {  # a new project's files, and where the package keeps them
    "config.yaml": "config.yaml",
    "Snakefile": "workflow/project.smk",
    "profiles/default/config.yaml": "workflow/profiles/default/config.yaml",
    "profiles/slurm/config.yaml": "workflow/profiles/slurm/config.yaml",
}


def init(folder: Path) -> None:
    path = folder / "config.yaml"
    if path.exists():
        raise CsiError(f"{path} already exists. Edit it, or name another folder.")
    for name, template in TEMPLATES.items():
        if (folder / name).exists():
            print(f"Kept {folder / name}, which was there already.")
        else:
            write_text(folder / name, (workflow_root() / template).read_text(encoding="utf-8"))
    print(f"Wrote {path}; edit it to use your own recordings.")
    print("In that folder, `csi run` or `snakemake --cores all` runs the demo.")
    print("On Slurm, set your account and partitions in profiles/slurm, and add `--profile profiles/slurm`.")


def project_plan(configfile: Path | None, directory: Path | None) -> Plan:
    """Find the config and the working directory as Snakemake does."""
    given = configfile and configfile.absolute()
    if directory and directory.exists():
        os.chdir(directory)
    elif directory:
        raise CsiError(f"{directory} does not exist.")
    if not given and not Path("config.yaml").exists() and not directory:
        raise CsiError("There is no config.yaml here. Write one with `csi init`, or name one with --configfile.")
    return load_plan(given)


def check(configfile: Path | None, directory: Path | None, as_json: bool) -> int:
    sections = forecast(project_plan(configfile, directory))
    print_sections(sections, as_json)
    return int(any(problem["stops_the_run"] for problem in sections["problems"]))


def status(configfile: Path | None, directory: Path | None, as_json: bool) -> None:
    print_status(progress(project_plan(configfile, directory)), as_json)


def report(configfile: Path | None, directory: Path | None, as_json: bool) -> None:
    plan = project_plan(configfile, directory)

    from csi.report.so_far import report_so_far  # it loads pandas and matplotlib

    made = report_so_far(plan)
    if as_json:
        print(json.dumps(made, indent=1))
        return
    print(f"Wrote {made['page']} and {made['tables']}.")
    rest = "" if made["finished"] else " The rest is marked as not finished."
    print(f"Evaluations done: {made['evaluations_done']:,} of {made['evaluations']:,}.{rest}")


def run(options: list[str]) -> None:
    words = [word for option in options for word in option.split("=", 1)]
    flag = ""
    for word in words:
        if word.startswith("-"):
            flag = word
        elif flag in ("--configfile", "--configfiles") and Path(word).is_file():
            read_yaml(Path(word))  # Snakemake reads it before the workflow can, and with no limits
    cores = [] if any(option.startswith(CORE_OPTIONS) for option in options) else ["--cores", "all"]
    snakefile = ["--snakefile", str(workflow_root() / "Snakefile")]
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *cores, *DEFAULT_PROFILE, *snakefile, *options])
