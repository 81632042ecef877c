"""From records to the subtable that a reader sees. An estimate is `key`, `key_sd`, `key_low` and `key_high`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields

from csi.metrics.intervals import Difference, Estimate
from csi.report.remarks import failed, marks, remarks
from csi.report.tables import Bold, Record, Subtable


def keys_of(key: str, kind: type[Estimate | Difference]) -> list[str]:
    return [key if each.name == "mean" else f"{key}_{each.name}" for each in fields(kind)]


def keyed(key: str, found: Estimate | Difference) -> Record:
    return dict(zip(keys_of(key, type(found)), vars(found).values(), strict=True))


@dataclass(frozen=True)
class Column:
    heading: str
    key: str
    form: str = ""  # as `format` takes it
    best: Callable | None = None  # max or min, to set the best value in bold
    write: Callable[[Record], str] | None = None  # for text that is more than the one value
    missing: str = ""  # stands where a record has no value

    def text(self, record: Record, rivals: list[Record]) -> str | Bold:
        """In bold if the record's runs worked and none of several rivals prints better."""
        if record.get(self.key) is None:
            return self.missing
        value = format(record[self.key], self.form)
        text = self.write(record) if self.write else value
        if self.best and not failed(record):
            printed = [float(format(rival[self.key], self.form)) for rival in rivals if rival.get(self.key) is not None]
            if len(printed) > 1 and float(value) == self.best(printed):
                return Bold(text)
        return text


def mean_column(heading: str, key: str, form: str, best: Callable | None = None) -> Column:
    def write(record: Record) -> str:
        return " ± ".join(format(each, form) for each in (record[key], record[f"{key}_sd"]) if each is not None)

    return Column(heading, key, form, best, write)


def interval_column(key: str, form: str, missing: str = "") -> Column:
    low, high = f"{key}_low", f"{key}_high"
    return Column("95%", low, write=lambda record: f"({record[low]:{form}}, {record[high]:{form}})", missing=missing)


def change_columns(heading: str, key: str, form: str) -> list[Column]:
    return [Column(heading, key, f"+{form}"), interval_column(key, f"+{form}")]


def p_column(key: str) -> Column:
    p = f"{key}_p"
    return Column("p", p, write=lambda record: "<0.001" if record[p] < 0.001 else f"{record[p]:.3f}")


def paper_columns(heading: str, key: str, form: str, difference_form: str = "") -> list[Column]:
    difference = Column("Diff.", f"{key}_minus_published", f"+{difference_form or form}")
    return [Column(f"Paper {heading}", f"published_{key}", form), difference]


def filled(columns: list[Column], records: list[Record]) -> list[Column]:
    return [column for column in columns if any(record.get(column.key) is not None for record in records)]


def subtable(
    caption: str,
    labels: list[Column],
    numbers: list[Column],
    records: list[Record],
    notes: Sequence[str] = (),
    fold_at: Sequence[str] = (),
    best_of_each: str | None = None,
) -> Subtable:
    """A row for each record. Remarks stand before the numbers, if any record has one.

    So does each record's `training`, if some were not trained here: the caption then names no training set.
    On paper, it folds at the first column whose key is in `fold_at`. With `best_of_each`, only records that agree in
    that key compete for bold.
    """
    if any(record.get("training") and not record["train"] for record in records):
        labels = [*labels, Column("Training", "training")]
    if any(map(marks, records)):
        labels = [*labels, Column("Remarks", "model", write=remarks)]
    columns, rows = labels + numbers, []
    for record in records:
        rivals = [each for each in records if each[best_of_each] == record[best_of_each]] if best_of_each else records
        rows.append([column.text(record, rivals) for column in columns])
    fold = next((at for at, column in enumerate(columns) if column.key in fold_at), None)
    return Subtable(caption, [column.heading for column in columns], rows, notes, len(labels), fold)
