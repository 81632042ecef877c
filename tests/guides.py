"""Follows a guide of the manual as a reader would: it saves each file that is shown, and runs each command."""

import re
import subprocess
from pathlib import Path

import yaml

GUIDES = Path(__file__).parents[1] / "docs" / "guides"


def follow(guide, home, environment, smaller=lambda config: config):
    """Starts in `home`, and returns the folder that the reader ends in and all that was printed.

    A block whose first line is `# NAME` is that file. Other Python is run, and other YAML is added to config.yaml.
    Each config is saved as `smaller` changes it, so that the test stays quick.
    """
    folder, printed, texts = home, "", {}
    for language, text in re.findall(r"(?s)```(\w+)\n(.*?)```", (GUIDES / f"{guide}.md").read_text()):
        named = re.match(r"# (\S+)\n", text)
        if language == "yaml":
            name = named[1] if named else "config.yaml"
            texts[name] = text if named else texts[name] + text
            (folder / name).write_text(yaml.safe_dump(smaller(yaml.safe_load(texts[name])), sort_keys=False))
        elif named:
            (folder / named[1]).write_text(text)
        else:
            command = {"sh": ["sh", "-ec"], "python": ["python", "-X", "warm", "-c"]}[language]
            options = {"cwd": folder, "env": environment | {"HOME": str(home)}, "capture_output": True, "text": True}
            done = subprocess.run([*command, text], **options)
            assert not done.returncode, text + done.stdout + done.stderr
            printed += done.stdout
            folder = folder.joinpath(*re.findall(r"&& cd (\w+)", text))
    return folder, printed


def with_a_small_demo(config):
    demo = {"kind": "demo", "works": 20, "seconds": 30, "training": {"epochs": 1}}
    return config | {"datasets": {"demo": demo}} if config["train"] == "demo" else config
