"""An estimate as columns: `key`, `key_sd`, `key_low` and `key_high`. A difference has `key_p`, and no `key_sd`."""

from dataclasses import fields

from csi.metrics.intervals import Difference, Estimate
from csi.storage.tables import Record


def keys_of(key: str, kind: type[Estimate | Difference]) -> list[str]:
    return [key if each.name == "mean" else f"{key}_{each.name}" for each in fields(kind)]


def keyed(key: str, found: Estimate | Difference) -> Record:
    return dict(zip(keys_of(key, type(found)), vars(found).values(), strict=True))
