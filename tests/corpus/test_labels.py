import pytest

from csi.corpus.labels import read_labels, tidy_label
from csi.corpus.tracks import Track
from csi.errors import CsiError


def read(label, *cells):
    column = label.partition(":")[0]
    return read_labels([Track(f"t{row}", "w", columns={column: cell}) for row, cell in enumerate(cells)], label)


@pytest.mark.parametrize(
    ("label", "cells", "values"),
    [
        ("singer", ["Ann  Lee", "ANN LEE", "", "None"], ["ann lee", "ann lee", None, "none"]),
        ("singer", ["7", "7.0", "12"], ["7", "7", "12"]),
        ("room_id", ["1", "2"], ["1", "2"]),
        ("room", ["01", "12"], ["01", "12"]),
        ("band", ["U2", "10cc", "Abba"], ["u2", "10cc", "abba"]),
        ("year", ["1969", "N/A", "", "2001.0"], [1969, None, None, 2001]),
        ("year:category", ["1969", "c. 1970"], ["1969", "c. 1970"]),
        ("singer:number", ["01", "2"], [1, 2]),
        ("level", ["1,5", "1,250", "\u22122", "1e-3"], [1.5, 1.25, -2, 0.001]),
        ("plays", ["1,100.5", "2,000", "1.250"], [1100.5, 2000, 1.25]),
        ("plays", ["1.100,5", "2.000", "1\xa0100,25"], [1100.5, 2000, 1100.25]),
    ],
)
def test_a_column_is_read_as_people_mean_it(label, cells, values):
    found = read(label, *cells)
    assert list(found.values) == values and found.are_numbers != isinstance(values[0], str)


@pytest.mark.parametrize(
    ("cells", "said"),
    [(["1969", "1970", "c. 1971"], "'c. 1971' for the track t2.*year:category"), (["1,969", "980"], "1969 or 1.969")],
)
def test_an_ambiguous_cell_is_named(cells, said):
    with pytest.raises(CsiError, match=said):
        read("year", *cells)


def test_an_id_is_one_category_with_or_without_its_zeros_and_a_gap_is_none():
    assert read("singer", "007", "7", "70", "NA", "#N/A").values == ["007", "007", "70", None, None]


def test_a_label_may_be_typed_in_any_case():
    assert [tidy_label(each) for each in (" Singer", "Year : Number", "a:b")] == ["singer", "year:number", "a:b"]
