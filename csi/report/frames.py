"""A table's data is a pandas frame at full precision, with a row for each thing measured.

Columns keep their kind where values are missing, so that a count of 3 never becomes 3.0.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd
from pandas.api.types import infer_dtype

from csi.storage.tables import Record, unguarded

NULLABLE = {"integer": "Int64", "floating": "Float64", "mixed-integer-float": "Float64", "boolean": "boolean"}
TEXTS = "track", "work", "query", "clip", "singer", "group"  # columns of names, in which 001 and NA stay as they are


def read_frame(path: Path) -> pd.DataFrame:
    """A table that a job wrote, with a row for each query, neighbour or clip."""
    return pd.read_csv(path, converters=dict.fromkeys(TEXTS, unguarded), keep_default_na=False)


def frame_of(records: Iterable[Record], columns: Sequence[str] = ()) -> pd.DataFrame:
    """It has the `columns` even if no record does. Text stays Python's, since a file's name need not be UTF-8."""
    frame = pd.DataFrame(list(records), dtype=object)
    frame = frame.reindex(columns=list(dict.fromkeys([*columns, *frame]))).astype(object)
    kinds = {name: infer_dtype(cells[pd.notna(cells)]) for name, cells in zip(frame, frame.to_numpy().T, strict=True)}
    return frame.astype({name: NULLABLE[kind] for name, kind in kinds.items() if kind in NULLABLE})


def rows_of(frame: pd.DataFrame) -> list[Record]:
    """Each row in Python's own types, with None for what is missing."""
    cells, names = frame.to_numpy(object, copy=True), list(frame)
    cells[pd.isna(cells)] = None
    return [dict(zip(names, row, strict=True)) for row in cells.tolist()]


def has_values(frame: pd.DataFrame, column: str) -> bool:
    return column in frame and bool(frame[column].notna().any())
