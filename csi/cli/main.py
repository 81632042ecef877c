"""The `csi` command. Each subcommand is a function that loads only when it is called."""

import argparse
import importlib
import sys
from pathlib import Path

from csi.cli.exits import run_and_exit

MODEL_HELP = "a built-in name, a run's folder or a model file (default: 2dfm)"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="csi", description="Find cover songs, and measure how well that works.")
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(metavar="COMMAND")

    def command(module: str, name: str, summary: str, *, prints: bool = True) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(function=(module, name))
        if prints:
            sub.add_argument("--json", action="store_true", dest="as_json", help="print JSON, with the same keys")
        return sub

    sub = command("project", "init", "write a commented config.yaml", prints=False)
    sub.add_argument("folder", metavar="DIR", type=Path, nargs="?", default=Path())

    for name, summary in (
        ("check", "validate the config and its data; say what a run will download, compute and store"),
        ("status", "what is downloaded, extracted, trained and failed, and why"),
    ):
        sub = command("project", name, summary)
        sub.add_argument("--configfile", type=Path, metavar="FILE", help="default: config.yaml")
        sub.add_argument("-d", "--directory", type=Path, metavar="DIR", help="the run's working directory")

    command("project", "run", "run the workflow; all options go to Snakemake", prints=False)

    sub = command("scoring", "evaluate", "one row of scores for a folder or manifest")
    sub.add_argument("data", metavar="DATA", help="a folder of <work>/<track>.<ext>, Covers80, or a manifest")
    sub.add_argument("--model", help=MODEL_HELP)
    sub.add_argument("--part", choices=["train", "val", "test", "all"], help="default: test if there is one, else all")

    sub = command("scoring", "embed", "write embeddings, with a manifest beside them", prints=False)
    sub.add_argument("audio", metavar="AUDIO", nargs="+", help="files, folders or manifests")
    sub.add_argument("-o", "--output", metavar="OUT.npy", type=Path, required=True, help="OUT.csv names its rows")
    sub.add_argument("--model", help=MODEL_HELP)

    sub = command("scoring", "score", "one row of scores for anyone's embeddings")
    sub.add_argument("embeddings", metavar="EMBEDDINGS.npy", help="one vector for each row of the manifest")
    sub.add_argument("manifest", metavar="MANIFEST", help="needs only the column `work`")
    return parser


def main() -> None:
    parser = build_parser()
    if sys.argv[1:2] == ["run"]:
        options = {"function": ("project", "run"), "options": sys.argv[2:]}
    else:
        options = vars(parser.parse_args())
    if options.pop("version", False):
        print("csi", importlib.import_module("importlib.metadata").version("csi"))
    elif "function" not in options:
        parser.print_help()
    else:
        module, name = options.pop("function")
        sys.path.append(str(Path.cwd()))  # for a user's own encoder
        run_and_exit(lambda: getattr(importlib.import_module(f"csi.cli.{module}"), name)(**options))
