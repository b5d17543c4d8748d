import json

import pytest

from fieldsense.errors import LimitError
from fieldsense.media import nesting
from fieldsense.media.nesting import MAX_JSON_DEPTH, check_nesting


def test_depth_counts_brackets_outside_strings_only():
    document = ['"[' * 100, "\\", [[1]] * 100]
    for _ in range(MAX_JSON_DEPTH - 3):
        document = {"[[": document}
    check_nesting(json.dumps(document).encode())
    with pytest.raises(LimitError, match=f"{MAX_JSON_DEPTH} levels"):
        check_nesting(json.dumps([document]).encode())


@pytest.mark.parametrize("step", [1, 2, 3, 7, 1000])
def test_the_counts_do_not_depend_on_where_the_text_is_cut(monkeypatch, step):
    monkeypatch.setattr(nesting, "_STEP", step)
    rows = [{"note": 'a,"[{' + "\\" * count, "ph": 7} for count in range(40)]
    assert check_nesting(json.dumps(rows).encode()) == (41, 79)
