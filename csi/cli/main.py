"""The `csi` command. Each subcommand is a function that loads only when it is called."""

import argparse
import importlib
import sys
from pathlib import Path
from typing import get_args

from csi.cli.exits import run_and_exit
from csi.settings import RATE, TEMPO, Matching, ResultKind, Tuning

MODEL = "a built-in name, a run's folder, a model file, or a model's name in ./config.yaml"
DATA = "a folder of <work>/<track>.<ext>, Covers80, or a manifest"


class Lyrics(argparse.Action):
    """A flag that leaves a model which was named before it."""

    def __call__(self, parser: object, namespace: argparse.Namespace, *_: object) -> None:
        namespace.lyrics = namespace.lyrics or True


def add_model(command: argparse.ArgumentParser, default: str = "starter") -> None:
    command.add_argument(
        "--model", type=lambda name: name or default, default=default, help=f"{MODEL} (default: {default})"
    )


def add_force(command: argparse.ArgumentParser, what: str = "let the output replace a file of yours") -> None:
    command.add_argument("--force", action="store_true", help=what)


def add_dry_run(command: argparse.ArgumentParser) -> None:
    command.add_argument("--dry-run", action="store_true", help="say what would be done, and change nothing")


def add_rate(command: argparse.ArgumentParser, of: str) -> None:
    help = f"the share of {of} that may get a false match (default: {RATE})"
    command.add_argument("--rate", type=float, default=RATE, help=help)


def add_page(command: argparse.ArgumentParser, kept: str = "") -> None:
    command.add_argument("--html", metavar="FILE", help="write a page on which to check each pair by ear")
    if kept:
        help = f"the most pairs in that page, which keeps the {kept} (default: 200)"
        command.add_argument("--limit", type=int, metavar="N", help=help)


def add_lyrics(command: argparse.ArgumentParser, unset: bool | None = False) -> None:
    help = "use the words too: from tags or .lrc files, or else heard by Whisper, which is downloaded and is slow"
    command.add_argument("--lyrics", action=Lyrics, nargs=0, default=unset, help=help)
    help = "as --lyrics, with this Whisper: a size, a name on Hugging Face, or a folder (default: base)"
    command.add_argument("--lyrics-model", dest="lyrics", default=unset, metavar="NAME", help=help)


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

    sub = command("commands", "index", "create or extend a searchable library")
    sub.add_argument("library", metavar="LIBRARY", help="its folder")
    sub.add_argument("audio", metavar="AUDIO", nargs="*", help="recordings, MIDI files, folders or manifests")
    help = "each recording is one voice or instrument, so index its melody even if it does not sound so"
    sub.add_argument("--solo", action="store_true", help=help)
    help = "keep the line of each recording's lead singer, so that --hum finds it; the library remembers the choice"
    sub.add_argument("--melody", action="store_true", default=None, help=help)
    help = "stop hearing the singers of new recordings; the lines that the library has stay, and --hum still finds them"
    sub.add_argument("--no-melody", action="store_false", dest="melody", default=None, help=help)
    add_lyrics(sub, None)
    help = "stop using the words, which the library remembers to do; those that it has stay"
    sub.add_argument("--no-lyrics", action="store_false", dest="lyrics", default=None, help=help)
    sub.add_argument("--prune", action="store_true", help="drop tracks that are gone")
    add_force(sub, "with --prune: even if a whole indexed folder is missing")
    add_dry_run(sub)
    sub.add_argument("--model", help=f"for a new library: {MODEL} (default: starter)")

    sub = command("commands", "list", "list a library's tracks, with their tags")
    sub.set_defaults(function=("commands", "list_tracks"))
    sub.add_argument("library", metavar="LIBRARY", help="made by `csi index`")
    sub.add_argument("--decisions", action="store_true", help="list what `csi decide` has stored instead")

    sub = command("commands", "remove", "drop tracks from a library; their files stay")
    sub.add_argument("library", metavar="LIBRARY", help="made by `csi index`")
    sub.add_argument("tracks", metavar="TRACK", nargs="+", help="ids or paths, as `csi list` gives them")
    add_dry_run(sub)

    sub = command("commands", "query", "find a song's versions in a library, or the tune that you hum")
    sub.add_argument("library", metavar="LIBRARY", help="made by `csi index`")
    sub.add_argument(
        "audio", metavar="AUDIO", nargs="*", help="recordings or excerpts, MIDI files, folders or manifests"
    )
    help = "each query is a few seconds of singing, humming or whistling, to find among the library's melodies"
    sub.add_argument("--hum", action="store_true", help=help)
    sub.add_argument("--text", metavar="WORDS", help="in place of audio: some of a song's words, to find in the lyrics")
    sub.add_argument("-k", type=int, default=10, metavar="N", help="tracks to list for each query (default: 10)")
    sub.add_argument("--exclude-self", action="store_true", help="leave out a query's own file, if it is indexed")
    add_page(sub, "matches and the best ranks")
    add_force(sub)
    add_rate(sub, "songs outside the library")

    sub = command("commands", "setlist", "say what is played when in a concert, a broadcast or a mix")
    sub.add_argument("library", metavar="LIBRARY", help="made by `csi index`")
    sub.add_argument("recording", metavar="AUDIO", help="one recording, of any length")
    help = ".csv, .cue for a cue sheet, or .txt for Audacity's labels (default: print the rows)"
    sub.add_argument("-o", "--output", metavar="FILE", help=help)
    add_page(sub, "first")
    add_force(sub)
    add_rate(sub, "minutes of talk and unknown songs")

    sub = command("commands", "compare", "say whether two recordings are one song, and how they differ")
    sub.add_argument("a", metavar="A", help="a recording, a MIDI file, or a cue sheet's song as Album.flac#2")
    sub.add_argument("b", metavar="B", help="another; key and tempo are B's, relative to A's")
    sub.add_argument("--plot", metavar="FILE", help="draw the matching passages as .png, .pdf or .svg")
    add_page(sub)
    add_force(sub)
    add_rate(sub, "unrelated pairs")
    add_lyrics(sub)
    add_model(sub)

    sub = command("commands", "groups", "gather a library's tracks into works, as a manifest")
    sub.add_argument("library", metavar="LIBRARY", help="made by `csi index`")
    sub.add_argument("-o", "--output", metavar="FILE.csv", type=Path, help="default: standard output")
    add_page(sub, "most doubtful")
    add_force(sub)
    add_rate(sub, "tracks")
    sub.add_argument("--decided", action="store_true", help="only what people have decided, to calibrate or train on")

    sub = command("commands", "decide", "store which pairs are one song and which are not")
    sub.add_argument("library", metavar="LIBRARY", help="made by `csi index`")
    sub.add_argument("file", metavar="FILE", help="a table of a, b and decision: same, different, or empty to undo")
    add_force(sub, "also store rows that undo a newer decision")

    sub = command("commands", "calibrate", "make a model whose verdicts suit a labelled collection", prints=False)
    sub.add_argument("model", metavar="MODEL", help=MODEL)
    sub.add_argument("data", metavar="DATA", help=DATA)
    sub.add_argument("-o", "--output", metavar="OUT", type=Path, required=True, help="the model file to write")
    add_force(sub)

    sub = command("commands", "transcribe", "turn a recording's lead singer into notes")
    sub.add_argument("audio", metavar="AUDIO", nargs="+", help="files or folders of singing, alone or with a band")
    help = ".mid, .csv, a piano roll as .png, or a folder for several recordings (default: print the notes)"
    sub.add_argument("-o", "--output", metavar="OUT", help=help)
    sub.add_argument(
        "--format", type=str.lower, choices=["mid", "csv", "png"], help="of the files in a folder (default: mid)"
    )
    help = f"the MIDI file's quarter notes a minute; the notes keep their seconds (default: {TEMPO:g})"
    sub.add_argument("--tempo", type=float, default=TEMPO, metavar="BPM", help=help)
    help = "of the MIDI file's keys: the singer's own, or standard with A at 440 Hz (default: singer)"
    sub.add_argument("--tuning", type=str.lower, choices=get_args(Tuning), default="singer", help=help)
    add_force(sub)
    add_model(sub, "voice")

    sub = command("project", "init", "write a commented config.yaml, and a Snakefile that runs it", prints=False)
    sub.add_argument("folder", metavar="DIR", type=Path, nargs="?", default=Path())

    for name, summary in (
        ("check", "validate the config and its data; say what a run will download, compute and store"),
        ("status", "what is downloaded, extracted, trained and failed, and why"),
        ("report", "write the tables and the page from whatever has finished, also during a run"),
    ):
        sub = command("project", name, summary)
        sub.add_argument("--configfile", type=Path, metavar="FILE", help="default: config.yaml")
        sub.add_argument("-d", "--directory", type=Path, metavar="DIR", help="the run's working directory")

    command("project", "run", "run the workflow; all options go to Snakemake", prints=False)

    sub = command("commands", "evaluate", "one row of scores for a folder or manifest")
    sub.add_argument("data", metavar="DATA", help=DATA)
    add_model(sub)
    sub.add_argument("--part", choices=["train", "val", "test", "all"], help="default: test if there is one, else all")
    sub.add_argument("--matching", choices=get_args(Matching), help="default: its config's, else the model's own")
    add_lyrics(sub)

    sub = command("commands", "embed", "write embeddings, with a manifest beside them", prints=False)
    sub.add_argument("audio", metavar="AUDIO", nargs="+", help="files, folders or manifests")
    sub.add_argument("-o", "--output", metavar="OUT.npy", type=Path, required=True, help="OUT.csv names its rows")
    add_force(sub)
    add_model(sub)

    sub = command("commands", "score", "one row of scores for anyone's embeddings, distances or similarities")
    sub.add_argument("embeddings", metavar="RESULTS", help=".npy, .npz or text; rows named, or in the manifest's order")
    sub.add_argument("manifest", metavar="MANIFEST", help="needs only the column `work`")
    sub.add_argument("--kind", choices=get_args(ResultKind), help="what RESULTS holds (default: vectors)")
    sub.add_argument("--against", metavar="OTHER", help="other results for the same tracks; adds a paired test")
    sub.add_argument("--against-kind", choices=get_args(ResultKind), help="what OTHER holds (default: as --kind)")
    sub.add_argument("-o", "--output", metavar="QUERIES.csv", help="write each query's AP and first rank")
    add_force(sub)

    sub = command("commands", "audit", "score anyone's note files, and their gap between groups of singers")
    sub.add_argument("estimates", metavar="ESTIMATES", help="a folder of MIDI, text or JSON files of notes")
    sub.add_argument("references", metavar="REFERENCES", help="the true notes, in files of the same names")
    sub.add_argument("--groups", metavar="FILE", help="each clip's group, or gender and singer: JSON, .csv or .tsv")
    help = "fairness is SECOND's score less FIRST's (default: female and male, or the only two groups)"
    sub.add_argument("--compare", nargs=2, metavar=("FIRST", "SECOND"), default=[], help=help)
    return parser


def parse(parser: argparse.ArgumentParser) -> argparse.Namespace:
    """As `parse_args`, but AUDIO may go on after an option, as in `csi index LIBRARY --prune AUDIO`."""
    options, rest = parser.parse_known_args()
    if rest and (not hasattr(options, "audio") or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:
        options.audio += rest
    return options


def main() -> None:
    parser = build_parser()
    if sys.argv[1:2] == ["run"]:
        options = {"function": ("project", "run"), "options": sys.argv[2:]}
    else:
        options = vars(parse(parser))
    if options.pop("version", False):
        print("csi", importlib.import_module("importlib.metadata").version("csi"))
    elif "function" not in options:
        parser.print_help()
    else:
        module, name = options.pop("function")
        sys.path.append(str(Path.cwd()))  # for a user's own encoder
        run_and_exit(lambda: getattr(importlib.import_module(f"csi.cli.{module}"), name)(**options))
