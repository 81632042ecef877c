"""A model whose encoder is `contour`, to its runs. It matches hums, so no cover test set scores it."""

from csi.errors import CsiError
from csi.models.encoders import CONTOUR
from csi.planning.documents import checked
from csi.planning.names import run_name
from csi.planning.schema import Config, ModelChoice
from csi.settings import Run, Training

SETTINGS = ("epochs", "batch_size", "learning_rate", "weight_decay", "width", "precision", "threads")  # that it reads
FIXED = {"input": "notes", "schedule": "cosine", "device": "cpu"}


def contour_runs(config: Config, choice: ModelChoice, key: str) -> dict[str, Run]:
    """One for each seed, by its name."""
    if not config.train or config.datasets[config.train].kind != "midi":
        raise CsiError(f"{key}: {CONTOUR} learns from melodies, so `train` must name a data set of kind midi.")
    usual = ModelChoice(CONTOUR, choice.name, training=choice.training)
    unread = [name for name, value in vars(choice).items() if value != getattr(usual, name)]
    unread += [f"training.{name}" for name in choice.training if name not in SETTINGS]
    if unread:
        raise CsiError(f"{key}.{unread[0]} means nothing for {CONTOUR}, whose training has {', '.join(SETTINGS)}.")
    given = config.training | config.datasets[config.train].training | choice.training
    training = checked(Training, {name: given[name] for name in SETTINGS if name in given} | FIXED, f"{key}.training")
    data = config.marks.get(config.train, "")
    runs = (Run(CONTOUR, "contrastive", config.train, "unseen", seed, training, data=data) for seed in config.seeds)
    return {run_name(run): run for run in runs}
