"""Cover song identification. The names in `__all__` are the public surface; they load when first used."""

from typing import TYPE_CHECKING, Any

from csi.errors import CsiError

if TYPE_CHECKING:
    from csi.api import (
        Library,
        audit,
        calibrate,
        compare,
        difference,
        embed,
        evaluate,
        load_model,
        read_features,
        score,
        transcribe,
        transcribe_all,
    )

__all__ = [
    "CsiError",
    "Library",
    "audit",
    "calibrate",
    "compare",
    "difference",
    "embed",
    "evaluate",
    "load_model",
    "read_features",
    "score",
    "transcribe",
    "transcribe_all",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'csi' has no attribute {name!r}")
    from csi import api

    return getattr(api, name)
