"""A run's settings as the releases up to 9a281c2 stored and hashed them.

Those filed an objective's settings under its name, and always had the key `discover`. DisCover without the key
`reading` was `literal`. `init` was a digest for shipped weights too, and `code` was one digest of all a user's files.

A hash cannot be read back. To recognise one, the functions below work it out again from today's settings, which they
take as their changes from the defaults (`csi.objectives.changed_settings`).
"""

from typing import Any

from csi.settings import stable_hash

Plain = dict[str, Any]

STARTER, STARTER_DIGEST = "starter-v1", "4a0d00b51a0369a31e4ff5cc0ea4a42c"

# The keys that were always written, with their defaults. Any other was written only if it was set.
RUN: Plain = {"objective": "classification", "seed": 0, "synthetic": False}
RUN |= dict.fromkeys(["train", "split", "init", "release", "code", "discover"])
RECIPE = {"cqt": "fast", "f0": "fast", "timbre": "fast"}
PLACEMENT = {"device": "auto", "threads": 1}  # stood in a hash for any
TRAINING = {"epochs": 100, "batch_size": 32, "learning_rate": 4e-4, "weight_decay": 1e-5, "schedule": "plateau"}
TRAINING |= {"width": 1.0, "crops": [200, 300, 400], "augment": False, "input": "audio", "precision": "auto"}
DISCOVER = {"factors": ["f0", "timbre"], "tradeoff": True, "clusters": 100, "information_weight": 0.05}
DISCOVER |= {"knowledge": "fixed", "f0_register": True, "gadm": True, "distance": "euclidean", "mask_ratio": 0.01}
DISCOVER |= {"alignment_weight": 1.0, "transition_weight": 1.0, "warm_up": 0.0}
OBJECTIVES: dict[str, Plain] = {
    "discover": DISCOVER,
    "triplet": {"versions": 4, "margin": 1.0},
    "clews": {"versions": 4, "gamma": 5.0, "epsilon": 1e-6, "pairs": 5},
}
SUNG_RUN: Plain = {"method": "erm", "train": [], "seed": 0, "lambda_": None, "eta3": None, "pitch_shift": 0}
SUNG_RUN |= {"compare": [], "synthetic": False}
SUNG_TRAINING: Plain = {"probe_epochs": 2, "epochs": 8, "steps": None, "batch_size": 8, "seconds": 5.0}
SUNG_TRAINING |= {"head_rate": 3e-4, "optimiser": "adadelta", "schedule": "constant", "augment": False, "width": 1.0}
SUNG_TRAINING |= {"learning_rate": 5e-5, "layers": None}


def todays_run(stored: Plain) -> Plain:
    """The JSON of a cover model's run, in today's shape. A transcriber's has kept its shape."""
    objective, args = stored["objective"], stored.get(stored["objective"])
    return {key: value for key, value in stored.items() if key not in ("discover", objective)} | {
        "objective_args": {"reading": "literal"} | (args or {}) if objective == "discover" else args,
        "init": STARTER if stored["init"] == STARTER_DIGEST else stored["init"],
        "code": stored["code"] and {"all": {"all": stored["code"]}},
    }


def _changed_args(run: Plain) -> Plain:
    """`balanced` counted as the change, and `literal` as the default."""
    args = dict(run.get("objective_args", {}))
    if run.get("objective") == "discover" and args.pop("reading", "balanced") == "balanced":
        args["reading"] = "balanced"
    return args


def _code(run: Plain) -> str | None:
    objective = run["task"]["name"] if "task" in run else run.get("objective", "")
    digests = []
    for name in (run["encoder"], objective, run.get("augmentation", {}).get("name", "")):
        if imported := dict(run.get("code", {}).get(name, {})):
            own = imported.pop(name.partition(":")[0])
            digests.append(stable_hash(own, imported) if imported else own)
    return stable_hash(digests) if len(digests) > 1 else next(iter(digests), None)


def released_run(run: Plain) -> Plain:
    stored = RUN | {key: value for key, value in run.items() if key not in ("objective_args", "fixed_crops")}
    stored["training"] = TRAINING | PLACEMENT | run.get("training", {})
    stored["recipe"] = RECIPE | run.get("recipe", {})
    stored["init"] = STARTER_DIGEST if stored["init"] == STARTER else stored["init"]
    stored["code"] = _code(run)
    if args := OBJECTIVES.get(stored["objective"], {}) | _changed_args(run):
        stored[stored["objective"]] = args
    for part in stored.keys() & {"task", "augmentation"}:
        name = run[part]["name"]
        stored[part] = {"name": name, "args": OBJECTIVES.get(name, {}) | run[part].get("args", {}) or None}
    return stored


def released_sung_run(run: Plain) -> Plain:
    return SUNG_RUN | run | {"training": SUNG_TRAINING | PLACEMENT | run.get("training", {})}


def hash_in_name(run: Plain) -> str | None:
    """How the name of the run's folder ended: "" if it had no hash, and None if no release could make this run."""
    stored = released_run(run)
    objective, parts = stored["objective"], ("task", "encoder_args", "augmentation")
    if stored.keys() - {*RUN, *parts, "encoder", "training", "recipe", objective}:
        return None
    is_own = ":" in objective
    changed = ({} if is_own else _changed_args(run)) | run.get("training", {}) | run.get("recipe", {})
    given = [(objective, stored.get(objective))] if is_own else []
    given += [stored[part] for part in parts if part in stored]
    if not (changed or stored["init"] or stored["code"] or given):
        return ""
    return stable_hash(changed, stored["init"], stored["code"], stored["encoder"], *given)[:6]
