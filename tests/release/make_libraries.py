"""How `libraries/` was made. It is kept for the record: the specimens are never regenerated.

    PYTHONPATH=tests RELEASE/.venv/bin/python -P -m release.make_libraries OLDER/.venv/bin/python

RELEASE is a checkout of commit 9a281c2, and OLDER one of c9c5966. All data here is synthetic.
"""

import contextlib
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from browser import chromium
from commands import command
from release import stored_libraries as stored
from release.make_v1 import melody, play, write_lines
from release.stored_libraries import CONCERT, COVER, HUM, LIBRARIES
from songs import RATE, song
from tunes import midi, sung, tune

import csi

SECONDS = 14
OLDER = """
import json, pathlib
from release import stored_libraries as stored
from commands import command
from csi.library.store import FORMAT

assert FORMAT == 2
command("index c9c5966 music")
command("decide c9c5966 typed.csv")
pathlib.Path("older.json").write_text(json.dumps(stored.answers_of("c9c5966")))
"""


def record(path, samples, rate=RATE, **tags):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with soundfile.SoundFile(path, "w", rate, 1, "PCM_U8") as file:
        for name, value in tags.items():
            setattr(file, name, value)
        file.write(samples)


def write_inputs():
    for name, work, semitones in ("a/0", 0, 0), ("a/1", 0, 3), ("b/0", 1, 0), ("c/0", 4, 0):
        record(f"music/{name}.wav", song(work, SECONDS, semitones), title=f"Song {name}", artist="Band")
    record(COVER, song(0, SECONDS, -2))
    record(CONCERT, np.concatenate([song(1, SECONDS), np.zeros(2 * RATE), song(4, SECONDS)]))
    for seed in 0, 1:
        midi(Path(f"scores/{seed}.mid"), (tune(seed), 0, "Lead"))
    record("solos/whistler.wav", sung(tune(2), 0, 12, harmonics=3)[::2])
    record(HUM, sung(tune(2), 2, 7, -3, harmonics=3)[::2])
    rows = "music/b/0.wav,music/c/0.wav,different", f"{COVER},music/a/1.wav,same", f"{CONCERT}@0-14,music/b/0.wav,same"
    write_lines("typed.csv", ["a,b,decision", *rows])


def calibrate():
    for work in range(9):
        for version in 0, 1:
            play(f"labelled/{work}/{version}.wav", melody(work, 24) + 2 * version)
    command("calibrate starter labelled -o calibrated.safetensors")
    shutil.rmtree("labelled")


def save_from_the_page():
    """The reader calls the first pair different, takes the stored decision back, and saves."""
    command("groups 9a281c2 --html review.html")
    with chromium(Path.cwd()) as browser:
        browser.get(Path("review.html").absolute().as_uri())
        [stored_one] = browser.find_elements("css selector", ".decision [aria-pressed=true]")
        browser.find_element("css selector", "#pair-1 [value=different]").click()
        stored_one.click()
        browser.find_element("css selector", "#save").click()
        time.sleep(3)
    Path("review.html").unlink()


def blank_shipped_arrays():
    shipped, blanked = stored.shipped_arrays(), {}
    for path in Path().rglob("*.safetensors"):
        model = bytearray(path.read_bytes())
        blanked[str(path)] = {"digest": stored.digest(model), "arrays": (arrays := {})}
        for name, place in stored.arrays_in(model).items():
            if len(model[place]) > 4096 and stored.digest(model[place]) in shipped:
                arrays[name], model[place] = stored.digest(model[place]), bytes(len(model[place]))
        path.write_bytes(model)
    Path("blanked.json").write_text(json.dumps(blanked))


def pack():
    def anonymous(member):
        seconds, nanoseconds = divmod(Path(member.name).stat().st_mtime_ns, 10**9)
        member.pax_headers = {"mtime": f"{seconds}.{nanoseconds:09d}"}
        member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
        return member

    with tarfile.open(LIBRARIES / "libraries.tar.xz", "w:xz", preset=1) as archive:
        archive.add(".", filter=anonymous)


def make(older):
    write_inputs()
    for line in "index 9a281c2 music scores", "index 9a281c2 solos --solo", "decide 9a281c2 typed.csv":
        command(line)
    subprocess.run([older, "-P", "-c", OLDER], check=True)
    answers = {"c9c5966": json.loads(Path("older.json").read_text()), "9a281c2": stored.answers_of("9a281c2")}
    Path("older.json").unlink()
    calibrate()
    save_from_the_page()
    Path("listed.csv").write_text(command("list 9a281c2 --decisions"))
    answers |= {"hum": stored.hum_answers(), "calibrated": stored.calibrated_answers()}
    shutil.copytree("9a281c2", "untouched")
    answers["saved_file"] = stored.saved_file_answers()
    shutil.rmtree("9a281c2")
    Path("untouched").rename("9a281c2")
    blank_shipped_arrays()
    pack()
    (LIBRARIES / "answers.json").write_text(json.dumps(answers, indent=1) + "\n")


if __name__ == "__main__":
    assert Path(csi.__file__).is_relative_to(Path(sys.prefix).parent)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        make(sys.argv[1])
