import pytest

from csi.corpus.titles import normalise_title, title_overlap
from csi.corpus.tracks import Track


@pytest.mark.parametrize(
    "spellings",
    [
        ("All_Tomorrow_s_Parties", "All Tomorrow\u2019s Parties (Live 1969)"),
        ("I_Can_t_Get_No_Satisfaction", "(I Can't Get No) Satisfaction"),
        ("Downtown_Lights", "The Downtown Lights", "Downtown Lights, The"),
        ("Déjà Vu & Me", "DEJA VU and me"),
    ],
)
def test_spellings_of_one_title_agree(spellings):
    assert len(set(map(normalise_title, spellings))) == 1


def test_different_titles_stay_apart_in_any_script():
    titles = ["夜", "朝", "दिल", "दाल", "???", "!!!", "Theme", "Me", "The", "(Live)", "Part 1", "Part 2"]
    assert len(set(map(normalise_title, titles)) - {""}) == len(titles)


def test_overlap_uses_the_title_column_else_the_work():
    train = [Track("1", "17", columns={"title": "Let It Be"})]
    assert title_overlap(train, [Track("a", "Let_It_Be"), Track("b", "17")]) == ["Let_It_Be"]
