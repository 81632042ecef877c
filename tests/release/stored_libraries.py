"""The specimens in `libraries/`, and the questions that their releases answered. Neither is ever edited.

A library's copy of `starter` takes 31 MB. So the archive has zeros for each array that csi ships, and `unpack` puts the
shipped ones back. A digest shows that the result is, byte for byte, what the release wrote.
"""

import hashlib
import json
from pathlib import Path

from commands import as_json
from release import specimens
from safetensors.numpy import load_file

from csi.models.headers import model_file

LIBRARIES = Path(__file__).parent / "libraries"
COVER, HUM, CONCERT = "inbox/cover.wav", "inbox/hum.wav", "inbox/concert.wav"


def arrays_in(model):
    """Where each array lies in the bytes of a safetensors file."""
    start = 8 + int.from_bytes(model[:8], "little")
    offsets = {name: each["data_offsets"] for name, each in json.loads(model[8:start]).items() if "shape" in each}
    return {name: slice(start + first, start + last) for name, (first, last) in offsets.items()}


def digest(data):
    return hashlib.sha256(data).hexdigest()


def shipped_arrays():
    """By their digests. Half precision is widened, as it is in a copy."""
    arrays = list(load_file(model_file("starter-v1")).values())
    arrays += [array.astype("<f4") for array in arrays]
    return {digest(array.tobytes()): array.tobytes() for array in arrays}


def unpack(folder):
    specimens.unpack(LIBRARIES / "libraries.tar.xz", folder)
    shipped = shipped_arrays()
    for name, blanked in json.loads((folder / "blanked.json").read_text()).items():
        model = bytearray((folder / name).read_bytes())
        places = arrays_in(model)
        for array, wanted in blanked["arrays"].items():
            model[places[array]] = shipped[wanted]
        assert digest(model) == blanked["digest"]
        (folder / name).write_bytes(model)


def portable(rows):
    """A library names the folder in which it was made, which is gone."""
    return [
        {key: Path(cell).name if key in ("path", "a", "b") else cell for key, cell in row.items() if key != "missing"}
        for row in rows
    ]


def answers_of(library):
    lines = {
        "list": f"list {library}",
        "decisions": f"list {library} --decisions",
        "query": f"query {library} {COVER}",
        "setlist": f"setlist {library} {CONCERT}",
        "groups": f"groups {library}",
    }
    return {name: portable(as_json(line)) for name, line in lines.items()}


def hum_answers():
    return portable(as_json(f"query 9a281c2 {HUM} --hum -k 1"))


def calibrated_answers():
    pairs = [f"music/{name}.wav" for name in ("a/0", "b/0")]
    return [as_json(f"compare {COVER} {other} --model calibrated.safetensors") for other in pairs]


def saved_file_answers():
    counts = as_json("decide 9a281c2 review-decisions.csv")
    return {"counts": counts, "decisions": portable(as_json("list 9a281c2 --decisions"))}
