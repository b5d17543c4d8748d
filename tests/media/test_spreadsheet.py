from hypothesis import given
from hypothesis import strategies as st

from fieldsense.media.spreadsheet import as_text, from_text


@given(st.text("=+-@'\" \ta1", max_size=4))
def test_no_cell_begins_like_a_formula_and_every_text_comes_back(text):
    assert not as_text(text).lstrip().startswith(("=", "+", "-", "@", '"'))
    assert from_text(as_text(text)) == text


def test_ordinary_text_is_left_alone():
    assert as_text("'I'iwi") == from_text("'I'iwi") == "'I'iwi"
